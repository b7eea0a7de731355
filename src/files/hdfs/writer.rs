//! Writes a new file.
//!
//! The NameNode learns of a block from the DataNodes, a moment after the writer has finished it. `hdfs-native`
//! sleeps half a second if that report is late at the end of a file, and fails for good if it is late at the
//! start of the block after next. This file works round both.

use std::io::{self, Write};
use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use hdfs_native::file::FileWriter as HdfsFile;
use hdfs_native::{Client, HdfsError, WriteOptions};
use tokio::runtime::Runtime;
use tokio::time::{sleep, timeout};

use super::io_error;
use crate::files::FileWriter;

/// The waits between questions to the NameNode. After the last, `hdfs-native` is left to its own.
const PAUSES_MS: [u64; 5] = [10, 20, 40, 80, 160];

pub(super) struct Writer {
    runtime: Arc<Runtime>,
    file: OpenFile,
}

struct OpenFile {
    client: Client,
    path: String,
    inner: HdfsFile,
    block_size: usize,
    written: usize,
    /// How much more may be written before the file is closed and reopened.
    room: usize,
}

impl Writer {
    pub(super) fn create(client: &Client, path: &str, runtime: Arc<Runtime>) -> io::Result<Self> {
        let create = async {
            let inner = client.create(path, WriteOptions::default()).await?;
            let block_size = client.get_file_info(path).await?.blocksize.filter(|&size| size > 0);
            let block_size = block_size.map_or(usize::MAX / 2, |size| size as usize);
            Ok(OpenFile {
                client: client.clone(),
                path: path.into(),
                inner,
                block_size,
                written: 0,
                room: 2 * block_size,
            })
        };
        Ok(Self { file: runtime.block_on(create).map_err(io_error)?, runtime })
    }
}

impl OpenFile {
    async fn write(&mut self, bytes: &[u8]) -> Result<usize, HdfsError> {
        if self.room == 0 && !bytes.is_empty() {
            // Closing waits for the reports, so the next two blocks cannot be refused.
            self.close().await?;
            self.inner = self.client.append(&self.path).await?;
            self.room = 2 * self.block_size;
        }
        let count = self.inner.write_bytes(Bytes::copy_from_slice(&bytes[..bytes.len().min(self.room)])).await?;
        self.written += count;
        self.room -= count;
        Ok(count)
    }

    /// Succeeds only once the NameNode has said that the file is closed.
    async fn close(&mut self) -> Result<(), HdfsError> {
        let Self { client, path, inner, written, .. } = self;
        let has_all = async || client.get_file_info(path).await.is_ok_and(|status| status.length == *written);
        let until_committed = async {
            for pause in PAUSES_MS.map(Duration::from_millis) {
                sleep(pause).await;
                if has_all().await {
                    return true;
                }
            }
            false
        };
        // Only the first call sends the last packets and commits the block, so it is left only after that.
        tokio::select! {
            biased;
            closed = inner.close() => return closed,
            true = until_committed => {}
        }
        // A further call names no block, and the NameNode grants it only when every block is complete.
        let mut pauses = PAUSES_MS.map(Duration::from_millis).into_iter();
        let closed = loop {
            let Some(pause) = pauses.next() else { break inner.close().await };
            if let Ok(closed) = timeout(pause, inner.close()).await {
                break closed;
            }
        };
        // It is refused if an abandoned call did close the file. Recovering the lease tells whether one did,
        // but takes an open file from its writer, so it comes only after a failure.
        if closed.is_err() && client.recover_lease(path).await.is_ok_and(|is_closed| is_closed) && has_all().await {
            return Ok(());
        }
        closed
    }
}

impl Write for Writer {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.runtime.block_on(self.file.write(bytes)).map_err(io_error)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl FileWriter for Writer {
    /// Durable in HDFS's sense: every replica has acknowledged every byte, and the NameNode has logged the length.
    fn finish(mut self: Box<Self>) -> io::Result<()> {
        self.runtime.block_on(self.file.close()).map_err(io_error)
    }
}
