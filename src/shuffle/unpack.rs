//! Turns blocks that arrive in order of first key back into records in order of key.
//!
//! A record is safe to release once its key is at most the first key of the next unread block.

use super::{Merger, SpillFile, prefix};
use crate::error::Result;

/// How many runs on disk may be open before they are merged into one. Each holds a block and a file.
const MAX_OPEN_RUNS: usize = 128;

/// Blocks in order of first key.
pub(crate) trait Blocks {
    /// Moves to the next block, or returns `false` at the end.
    fn advance(&mut self) -> Result<bool>;
    /// The current block's first key, and the block.
    fn current(&self) -> (&[u8], &[u8]);
}

pub(crate) struct Unpacker<B> {
    blocks: B,
    /// The prefix of the unread block's first key, while there is such a block.
    unread: Option<u64>,
    merger: Merger,
    budget: usize,
}

impl<B: Blocks> Unpacker<B> {
    pub(crate) fn new(mut blocks: B, budget: usize) -> Result<Self> {
        let unread = blocks.advance()?.then(|| prefix(blocks.current().0));
        Ok(Self { blocks, unread, merger: Merger::default(), budget })
    }

    /// Moves to the next record, or returns `false` at the end.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Result<bool> {
        // The merger is empty only before the first record and after the last.
        if !self.merger.is_empty() {
            self.merger.advance()?;
        }
        while self.unread.is_some_and(|prefix| !self.merger.is_within(prefix, || self.blocks.current().0)) {
            self.open_block()?;
        }
        Ok(!self.merger.is_empty())
    }

    /// The current key and value.
    #[inline]
    pub(crate) fn record(&self) -> (&[u8], &[u8]) {
        self.merger.record()
    }

    pub(crate) fn blocks_mut(&mut self) -> &mut B {
        &mut self.blocks
    }

    #[cold]
    fn open_block(&mut self) -> Result {
        if self.merger.block_bytes() > self.budget {
            self.spill()?;
        }
        self.merger.add_block(self.blocks.current().1)?;
        self.unread = self.blocks.advance()?.then(|| prefix(self.blocks.current().0));
        Ok(())
    }

    /// Merges what is left of the open blocks into a run. Its file is freed when the run has been read.
    fn spill(&mut self) -> Result {
        let kept = if self.merger.runs() < MAX_OPEN_RUNS { self.merger.split_off_runs() } else { Merger::default() };
        let run = std::mem::replace(&mut self.merger, kept).into_run(&SpillFile::create()?)?;
        self.merger.add_run(run)
    }
}
