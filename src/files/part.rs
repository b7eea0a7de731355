//! A task's output file.

use std::io::{self, Write};

use flate2::Compression;
use flate2::write::{GzEncoder, ZlibEncoder};

use super::codec::Codec;
use super::{FileWriter, Location};
use crate::conf::{Conf, keys};
use crate::error::{Error, IoContext, Result};

/// `part-NNNNN` in the attempt's own folder, where Hadoop's committer finds it.
pub struct PartFile {
    location: Location,
    codec: Option<Codec>,
    /// Under `-lazyOutput` there is no file until the first write.
    sink: Option<Sink>,
}

enum Sink {
    Plain(Box<dyn FileWriter>),
    Gzip(GzEncoder<Box<dyn FileWriter>>),
    Deflate(ZlibEncoder<Box<dyn FileWriter>>),
}

/// Whether the job's output needs a codec or file system that only Java's writer has.
pub fn needs_java_writer(conf: &Conf) -> Result<bool> {
    let folder = conf.text(keys::OUTPUT_DIR)?.map(|folder| Location::resolve(&folder, conf));
    Ok(matches!(folder, Some(Err(Error::Unsupported(_)))) || matches!(Codec::for_output(conf)?, Some(Err(_))))
}

impl PartFile {
    /// Starts the file of `partition`, compressed as the job asks. A job with no output folder has none.
    pub fn create(conf: &Conf, partition: u32) -> Result<Option<Self>> {
        let Some(folder) = conf.get(keys::TASK_OUTPUT_DIR)?.filter(|folder| !folder.is_empty()) else {
            return Ok(None);
        };
        let codec = Codec::for_output(conf)?.transpose().map_err(|class| {
            Error::Unsupported(format!(
                "{} is {class}, but the native writer has only GzipCodec and DefaultCodec; on Hadoop, set {}=true",
                keys::OUTPUT_CODEC,
                keys::JAVA_WRITER
            ))
        })?;
        let name = format!("part-{partition:05}{}", codec.map_or("", Codec::ending));
        let mut part = Self { location: Location::resolve(&folder, conf)?.join(&name), codec, sink: None };
        if conf.raw(keys::LAZY_OUTPUT_FORMAT).is_none() {
            part.sink = Some(part.open()?);
        }
        Ok(Some(part))
    }

    fn open(&self) -> Result<Sink> {
        let file = self.location.create()?;
        Ok(match self.codec {
            None => Sink::Plain(file),
            Some(Codec::Gzip) => Sink::Gzip(GzEncoder::new(file, Compression::default())),
            Some(Codec::Deflate) => Sink::Deflate(ZlibEncoder::new(file, Compression::default())),
        })
    }

    /// Appends `bytes`. Nothing is buffered, so write large pieces.
    pub fn write(&mut self, bytes: &[u8]) -> Result {
        if self.sink.is_none() && !bytes.is_empty() {
            self.sink = Some(self.open()?);
        }
        let written = match &mut self.sink {
            None => Ok(()),
            Some(Sink::Plain(file)) => file.write_all(bytes),
            Some(Sink::Gzip(encoder)) => encoder.write_all(bytes),
            Some(Sink::Deflate(encoder)) => encoder.write_all(bytes),
        };
        written.context(format_args!("cannot write {}", self.location))
    }

    /// Completes the file. Like Hadoop's own writer, it does not wait for a local disk.
    pub fn finish(self) -> Result {
        let file: io::Result<_> = match self.sink {
            None => return Ok(()),
            Some(Sink::Plain(file)) => Ok(file),
            Some(Sink::Gzip(encoder)) => encoder.finish(),
            Some(Sink::Deflate(encoder)) => encoder.finish(),
        };
        file.and_then(|file| file.close()).context(format_args!("cannot write {}", self.location))
    }
}
