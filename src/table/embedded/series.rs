//! Writes one family's sorted records into as many files as they need.

use super::block::{BLOCK_BYTES, BlockBuilder, Record};
use super::data_file::DataFileWriter;
use super::folder::{Folder, nonce};
use super::manifest::{DataFile, Manifest};
use crate::error::Result;

/// Before compression. An open file holds about 3% of its size in memory, for the footer.
const FILE_BYTES: u64 = 64 << 20;

pub(super) struct Series {
    folder: Folder,
    prefix: String,
    family: (u16, String),
    block_bytes: usize,
    file_bytes: u64,
    /// Always holds the last record, if the open file has one: a full block is packed only when another comes.
    block: BlockBuilder,
    open: Option<DataFileWriter>,
    /// The size of the open file before compression.
    written: u64,
    /// The name of every file that has been begun.
    begun: Vec<String>,
    finished: Vec<DataFile>,
}

impl Series {
    /// The names of the files begin with `prefix`.
    pub fn new(folder: &Folder, manifest: &Manifest, family: usize, prefix: &str) -> Self {
        // Scans and writers work on all families at once, so with many of them each takes less memory.
        let crowd = manifest.families.len().div_ceil(16);
        Self {
            folder: folder.clone(),
            prefix: format!("{prefix}{}", nonce()),
            family: (family as u16, manifest.families[family].name.clone()),
            block_bytes: BLOCK_BYTES / crowd,
            file_bytes: (4 * FILE_BYTES / manifest.families.len() as u64).min(FILE_BYTES),
            block: BlockBuilder::default(),
            open: None,
            written: 0,
            begun: Vec::new(),
            finished: Vec::new(),
        }
    }

    /// Starts another file unless `record` can follow the last one.
    pub fn restart_at(&mut self, record: &Record<'_>) -> Result {
        if self.block.last().is_some_and(|last| last.order(record).is_ge()) { self.end_file() } else { Ok(()) }
    }

    /// Appends the next record in order. Of records with equal keys only the first is kept.
    #[inline]
    pub fn push(&mut self, record: &Record<'_>) -> Result {
        if self.block.is_full(self.block_bytes) {
            self.make_room(record)?;
        }
        self.block.push(record);
        Ok(())
    }

    #[cold]
    fn make_room(&mut self, next: &Record<'_>) -> Result {
        if self.block.last().is_some_and(|last| last.order(next).is_eq()) {
            return Ok(());
        }
        self.end_block()?;
        if self.written >= self.file_bytes { self.end_file() } else { Ok(()) }
    }

    fn end_block(&mut self) -> Result {
        let Some(block) = self.block.pack() else { return Ok(()) };
        self.written += block.info.plain_size();
        let file = match &mut self.open {
            Some(file) => file,
            None => {
                let name = format!("{}.{}.parquet", self.prefix, self.begun.len());
                let path = self.folder.data(&name);
                self.begun.push(name);
                self.open.insert(DataFileWriter::create(path, &self.family.1)?)
            }
        };
        file.append(block)
    }

    /// Makes every record so far durable.
    pub fn end_file(&mut self) -> Result {
        self.end_block()?;
        self.written = 0;
        self.finished.extend(self.open.take().map(|file| file.finish(self.family.0)).transpose()?);
        Ok(())
    }

    /// Hands over the files that have been ended. Without this they are removed when the series is dropped.
    pub fn release(mut self) -> Vec<DataFile> {
        self.begun.truncate(0);
        std::mem::take(&mut self.finished)
    }
}

impl Drop for Series {
    fn drop(&mut self) {
        self.open = None;
        for name in &self.begun {
            // What cannot be removed now is found by clean-up later.
            let _ = self.folder.data(name).remove();
        }
    }
}
