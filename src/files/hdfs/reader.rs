//! Reads at any offset, and ahead of a caller who reads in order.

use std::io::{self, ErrorKind};
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use hdfs_native::file::FileReader as HdfsFile;
use tokio::runtime::Runtime;
use tokio::task::JoinHandle;

use super::io_error;
use crate::files::FileReader;

/// A run of reads must be this long before anything is fetched ahead.
const MIN_RUN: u64 = 256 << 10;
/// A reader holds two windows at most: one in use, and one on its way.
const MAX_WINDOW: u64 = 2 << 20;

pub(super) struct Reader {
    file: Arc<HdfsFile>,
    runtime: Arc<Runtime>,
    ahead: Mutex<Ahead>,
}

#[derive(Default)]
struct Ahead {
    /// The bytes that consecutive reads have covered.
    run: Range<u64>,
    /// Its bytes from `used` on follow the run.
    window: Vec<u8>,
    used: usize,
    /// What follows the window.
    coming: Option<JoinHandle<io::Result<Vec<u8>>>>,
}

impl Drop for Ahead {
    fn drop(&mut self) {
        self.coming.iter().for_each(JoinHandle::abort);
    }
}

impl Reader {
    pub(super) fn new(file: HdfsFile, runtime: Arc<Runtime>) -> Self {
        Self { file: Arc::new(file), runtime, ahead: Mutex::default() }
    }

    /// Starts to fetch a window from `start` into `spare`. Windows grow with the run, so short runs waste little.
    fn fetch(&self, start: u64, run: &Range<u64>, mut spare: Vec<u8>) -> Option<JoinHandle<io::Result<Vec<u8>>>> {
        let length = (run.end - run.start).min(MAX_WINDOW).min(self.size() - start);
        let file = self.file.clone();
        (length > 0).then(|| {
            self.runtime.spawn(async move {
                spare.resize(length as usize, 0);
                file.read_range_buf(&mut spare, start as usize).await.map_err(io_error)?;
                Ok(spare)
            })
        })
    }

    fn continue_run(&self, ahead: &mut Ahead, mut buffer: &mut [u8]) -> io::Result<()> {
        loop {
            let count = buffer.len().min(ahead.window.len() - ahead.used);
            buffer[..count].copy_from_slice(&ahead.window[ahead.used..][..count]);
            buffer = &mut buffer[count..];
            ahead.used += count;
            ahead.run.end += count as u64;
            if buffer.is_empty() {
                return Ok(());
            }
            let Some(coming) = ahead.coming.take() else { break };
            let spare = std::mem::replace(&mut ahead.window, self.runtime.block_on(coming)??);
            ahead.used = 0;
            ahead.coming = self.fetch(ahead.run.end + ahead.window.len() as u64, &ahead.run, spare);
        }
        self.runtime.block_on(self.file.read_range_buf(buffer, ahead.run.end as usize)).map_err(io_error)?;
        let before = ahead.run.end - ahead.run.start;
        ahead.run.end += buffer.len() as u64;
        // One large read is no sign of another.
        if before > 0 && ahead.run.end - ahead.run.start >= MIN_RUN {
            ahead.coming = self.fetch(ahead.run.end, &ahead.run, Vec::new());
        }
        Ok(())
    }
}

impl FileReader for Reader {
    fn size(&self) -> u64 {
        self.file.file_length() as u64
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        if offset.saturating_add(buffer.len() as u64) > self.size() {
            return Err(ErrorKind::UnexpectedEof.into());
        }
        // The state is taken out, so threads do not wait for each other, and an error leaves none behind.
        let state = || self.ahead.lock().unwrap_or_else(PoisonError::into_inner);
        let mut ahead = std::mem::take(&mut *state());
        if ahead.run.end != offset {
            ahead = Ahead::default();
            ahead.run = offset..offset;
        }
        self.continue_run(&mut ahead, buffer)?;
        *state() = ahead;
        Ok(())
    }
}
