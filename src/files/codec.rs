//! Hadoop's compression codecs, and which of them have a native form.

use std::io::{self, BufRead, BufReader, Read};

use flate2::bufread::{MultiGzDecoder, ZlibDecoder};

use crate::conf::{Conf, keys};
use crate::error::Result;

const PACKAGE: &str = "org.apache.hadoop.io.compress.";

/// The file endings of Hadoop's other codecs, and of the LZO add-on.
const JAVA_ONLY_ENDINGS: &[&str] = &[".bz2", ".snappy", ".lz4", ".zst", ".lzo", ".lzo_deflate"];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Codec {
    Gzip,
    /// A zlib stream.
    Deflate,
}

/// How a file's bytes are stored. Hadoop goes by the name alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Storage {
    Plain,
    Compressed(Codec),
    /// Compressed with the codec of this ending.
    JavaOnly(&'static str),
}

impl Storage {
    pub(super) fn of(name: &str) -> Self {
        let name = name.to_ascii_lowercase();
        if let Some(codec) = [Codec::Gzip, Codec::Deflate].into_iter().find(|codec| name.ends_with(codec.ending())) {
            return Self::Compressed(codec);
        }
        JAVA_ONLY_ENDINGS
            .iter()
            .find(|ending| name.ends_with(*ending))
            .map_or(Self::Plain, |ending| Self::JavaOnly(ending))
    }
}

impl Codec {
    /// The codec that the job asks for in its output, or the name of one with no native form.
    pub(super) fn for_output(conf: &Conf) -> Result<Option<Result<Self, String>>> {
        if conf.flag(keys::OUTPUT_COMPRESS)? != Some(true) {
            return Ok(None);
        }
        // mapred-default.xml names DefaultCodec.
        let Some(class) = conf.text(keys::OUTPUT_CODEC)? else { return Ok(Some(Ok(Self::Deflate))) };
        Ok(Some(match class.strip_prefix(PACKAGE) {
            Some("GzipCodec") => Ok(Self::Gzip),
            Some("DefaultCodec" | "DeflateCodec") => Ok(Self::Deflate),
            _ => Err(class),
        }))
    }

    pub(super) fn ending(self) -> &'static str {
        match self {
            Self::Gzip => ".gz",
            Self::Deflate => ".deflate",
        }
    }

    pub(super) fn decoder(self, compressed: impl Read + Send + 'static) -> Box<dyn Read + Send> {
        let compressed = BufReader::with_capacity(128 << 10, compressed);
        match self {
            Self::Gzip => Box::new(MultiGzDecoder::new(compressed)),
            Self::Deflate => Box::new(ZlibStreams(Some(ZlibDecoder::new(compressed)))),
        }
    }
}

/// Zlib streams one after another, as `cat` or `hadoop fs -getmerge` leaves them.
struct ZlibStreams<R>(Option<ZlibDecoder<R>>);

impl<R: BufRead> Read for ZlibStreams<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        while let Some(stream) = &mut self.0 {
            let count = stream.read(buffer)?;
            if count > 0 || buffer.is_empty() || stream.get_mut().fill_buf()?.is_empty() {
                return Ok(count);
            }
            self.0 = self.0.take().map(|finished| ZlibDecoder::new(finished.into_inner()));
        }
        Ok(0)
    }
}
