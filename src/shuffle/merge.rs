//! Merges sorted blocks and runs into one sequence of records.

use std::collections::VecDeque;
use std::sync::Arc;

use super::block::{BlockBuilder, Spans};
use super::{Run, RunWriter, SpillFile, prefix};
use crate::error::Result;

/// A position in one block, and the run that follows it, if any.
#[derive(Default)]
struct Cursor {
    block: Vec<u8>,
    record: Spans,
    run: Option<Run>,
}

impl Cursor {
    #[inline]
    fn key(&self) -> &[u8] {
        &self.block[self.record.key.clone()]
    }

    #[inline]
    fn advance(&mut self) -> Result<bool> {
        if self.record.advance(&self.block)? { Ok(true) } else { self.next_block() }
    }

    #[cold]
    fn next_block(&mut self) -> Result<bool> {
        let Some(run) = &mut self.run else { return Ok(false) };
        if !run.read_block(&mut self.block)? {
            return Ok(false);
        }
        self.record = Spans::before(&self.block)?;
        self.advance()
    }
}

/// A cursor in the heap. The prefix settles most comparisons without a look at the block.
#[derive(Clone, Copy)]
struct Slot {
    prefix: u64,
    cursor: usize,
}

/// Stands on the least record of all that were added and not yet passed.
#[derive(Default)]
pub(crate) struct Merger {
    cursors: Vec<Cursor>,
    /// The open cursors, least key first.
    heap: Vec<Slot>,
    /// Cursors that have ended, whose buffers are used again.
    idle: Vec<usize>,
    /// The memory of the buffers of the cursors on lone blocks, ended or not.
    block_bytes: usize,
}

impl Merger {
    /// Merges `runs`, first in passes on disk if there are more than `fan_in`.
    pub(crate) fn of_runs(runs: impl IntoIterator<Item = Run>, fan_in: usize) -> Result<Self> {
        let mut runs = VecDeque::from_iter(runs);
        let mut scratch = None;
        loop {
            let mut merger = Self::default();
            // A pass takes no more runs than it must, so that little is written twice.
            let taken = if runs.len() <= fan_in { runs.len() } else { fan_in.min(runs.len() - fan_in + 1) };
            runs.drain(..taken).try_for_each(|run| merger.add_run(run))?;
            if runs.is_empty() {
                return Ok(merger);
            }
            let file = scratch.take().map_or_else(SpillFile::create, Ok)?;
            runs.push_back(merger.into_run(&file)?);
            scratch = Some(file);
        }
    }

    #[inline]
    pub(crate) fn is_empty(&self) -> bool {
        self.heap.is_empty()
    }

    /// The current key and value. The merger must not be empty.
    #[inline]
    pub(crate) fn record(&self) -> (&[u8], &[u8]) {
        let cursor = &self.cursors[self.heap[0].cursor];
        (cursor.key(), &cursor.block[cursor.record.value.clone()])
    }

    /// Whether there is a current key, and it is at most `limit`, whose prefix is given.
    #[inline]
    pub(super) fn is_within(&self, limit_prefix: u64, limit: &[u8]) -> bool {
        self.heap.first().is_some_and(|least| {
            least.prefix < limit_prefix || least.prefix == limit_prefix && self.cursors[least.cursor].key() <= limit
        })
    }

    /// Passes the current record. The merger must not be empty.
    #[inline]
    pub(crate) fn advance(&mut self) -> Result {
        let index = self.heap[0].cursor;
        let cursor = &mut self.cursors[index];
        if cursor.advance()? {
            let slot = Slot { prefix: prefix(cursor.key()), cursor: index };
            self.sink(slot);
        } else {
            self.close_least();
        }
        Ok(())
    }

    pub(super) fn add_block(&mut self, block: &[u8]) -> Result {
        let index = self.idle.pop().unwrap_or_else(|| self.new_cursor());
        let cursor = &mut self.cursors[index];
        self.block_bytes -= cursor.block.capacity();
        cursor.block.clear();
        cursor.block.reserve_exact(block.len());
        cursor.block.extend_from_slice(block);
        self.block_bytes += cursor.block.capacity();
        cursor.record = Spans::before(block)?;
        self.open(index)
    }

    pub(super) fn add_run(&mut self, run: Run) -> Result {
        let index = self.new_cursor();
        self.cursors[index].run = Some(run);
        self.open(index)
    }

    /// The memory held for blocks that came by [`add_block`](Self::add_block).
    pub(super) fn block_bytes(&self) -> usize {
        self.block_bytes + self.cursors.len() * (size_of::<Cursor>() + size_of::<Slot>())
    }

    /// The number of runs that are open.
    pub(super) fn runs(&self) -> usize {
        self.heap.iter().filter(|slot| self.cursors[slot.cursor].run.is_some()).count()
    }

    /// Moves the open runs to a merger of their own, and leaves the lone blocks.
    pub(super) fn split_off_runs(&mut self) -> Self {
        let mut runs = Self::default();
        for slot in std::mem::take(&mut self.heap) {
            if self.cursors[slot.cursor].run.is_some() {
                runs.cursors.push(std::mem::take(&mut self.cursors[slot.cursor]));
                runs.insert(runs.cursors.len() - 1);
            } else {
                self.insert(slot.cursor);
            }
        }
        runs
    }

    /// Writes all that is left as one run.
    pub(super) fn into_run(mut self, file: &Arc<SpillFile>) -> Result<Run> {
        let mut writer = RunWriter::new(file);
        let mut block = BlockBuilder::new();
        while !self.is_empty() {
            let (key, value) = self.record();
            block.push(key, value);
            self.advance()?;
            if block.is_full() || self.is_empty() {
                block.flush(|_, block| writer.write_block(block))?;
            }
        }
        Ok(writer.cut())
    }

    fn new_cursor(&mut self) -> usize {
        self.cursors.push(Cursor::default());
        self.cursors.len() - 1
    }

    fn open(&mut self, index: usize) -> Result {
        if self.cursors[index].advance()? {
            self.insert(index);
        } else {
            self.retire(index);
        }
        Ok(())
    }

    fn retire(&mut self, index: usize) {
        if self.cursors[index].run.is_some() {
            self.cursors[index] = Cursor::default();
        }
        self.idle.push(index);
    }

    #[cold]
    fn close_least(&mut self) {
        let ended = self.heap.swap_remove(0);
        self.retire(ended.cursor);
        if let Some(&slot) = self.heap.first() {
            self.sink(slot);
        }
    }

    #[inline]
    fn less(&self, a: Slot, b: Slot) -> bool {
        if a.prefix == b.prefix {
            self.cursors[a.cursor].key() < self.cursors[b.cursor].key()
        } else {
            a.prefix < b.prefix
        }
    }

    fn insert(&mut self, cursor: usize) {
        let slot = Slot { prefix: prefix(self.cursors[cursor].key()), cursor };
        let mut hole = self.heap.len();
        self.heap.push(slot);
        while hole > 0 && self.less(slot, self.heap[(hole - 1) / 2]) {
            self.heap[hole] = self.heap[(hole - 1) / 2];
            hole = (hole - 1) / 2;
        }
        self.heap[hole] = slot;
    }

    /// Puts `slot` in place of the heap's first, and moves it down to where it belongs.
    #[inline]
    fn sink(&mut self, slot: Slot) {
        let mut hole = 0;
        loop {
            let mut child = 2 * hole + 1;
            if child >= self.heap.len() {
                break;
            }
            child += usize::from(child + 1 < self.heap.len() && self.less(self.heap[child + 1], self.heap[child]));
            if !self.less(self.heap[child], slot) {
                break;
            }
            self.heap[hole] = self.heap[child];
            hole = child;
        }
        self.heap[hole] = slot;
    }
}
