//! Merges sorted blocks and runs into one sequence of records.

use std::collections::VecDeque;
use std::hint::select_unpredictable;
use std::sync::Arc;

use super::block::{BlockBuilder, Spans};
use super::{Run, RunWriter, SpillFile, prefix, same};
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

    /// Moves to the first record of the run's next block, which is never empty.
    fn next_block(&mut self) -> Result<bool> {
        let Some(run) = &mut self.run else { return Ok(false) };
        if !run.read_block(&mut self.block)? {
            return Ok(false);
        }
        self.record = Spans::before(&self.block)?;
        self.record.advance(&self.block)
    }
}

/// A cursor in the tournament. The prefix settles most comparisons without a look at the block.
#[derive(Clone, Copy)]
struct Slot {
    prefix: u64,
    cursor: usize,
}

/// Loses to every open cursor.
const CLOSED: Slot = Slot { prefix: u64::MAX, cursor: usize::MAX };

/// Stands on the least record of all that were added and not yet passed.
pub(crate) struct Merger {
    cursors: Vec<Cursor>,
    /// A tournament, which unlike a heap has no branch to guess wrong. Its second half has a leaf for each cursor,
    /// and node `n` holds the lesser of nodes `2n` and `2n + 1`.
    tree: Vec<Slot>,
    /// Cursors that have ended, whose buffers are used again.
    idle: Vec<usize>,
    /// The memory of the buffers of the cursors on lone blocks, ended or not.
    block_bytes: usize,
}

impl Default for Merger {
    fn default() -> Self {
        Self { cursors: Vec::new(), tree: vec![CLOSED; 2], idle: Vec::new(), block_bytes: 0 }
    }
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
        self.tree[1].cursor == CLOSED.cursor
    }

    /// The current key and value. The merger must not be empty.
    #[inline(always)]
    pub(crate) fn record(&self) -> (&[u8], &[u8]) {
        let cursor = &self.cursors[self.tree[1].cursor];
        (cursor.key(), &cursor.block[cursor.record.value.clone()])
    }

    /// Whether there is a current key, and it is at most `limit`, whose prefix is given.
    #[inline]
    pub(super) fn is_within<'a>(&self, limit_prefix: u64, limit: impl FnOnce() -> &'a [u8]) -> bool {
        let least = self.tree[1].prefix;
        least < limit_prefix || least == limit_prefix && !self.is_empty() && self.record().0 <= limit()
    }

    /// Passes the current record. The merger must not be empty.
    #[inline(always)]
    pub(crate) fn advance(&mut self) -> Result {
        let Slot { prefix: passed_prefix, cursor: index } = self.tree[1];
        let cursor = &mut self.cursors[index];
        let passed = cursor.record.key.clone();
        if !cursor.record.advance(&cursor.block)? {
            return self.leave_block(index);
        }
        let prefix = prefix(cursor.key());
        // A repeated key is still the least.
        if prefix != passed_prefix || !same(&cursor.block[passed], cursor.key()) {
            self.place(index, Slot { prefix, cursor: index });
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
        if cursor.record.advance(block)? {
            self.enter(index)
        } else {
            self.idle.push(index)
        }
        Ok(())
    }

    pub(super) fn add_run(&mut self, run: Run) -> Result {
        let index = self.new_cursor();
        self.cursors[index].run = Some(run);
        self.leave_block(index)
    }

    /// The memory held for blocks that came by [`add_block`](Self::add_block).
    pub(super) fn block_bytes(&self) -> usize {
        self.block_bytes + size_of_val(&self.cursors[..]) + size_of_val(&self.tree[..])
    }

    /// The number of runs that are open.
    pub(super) fn runs(&self) -> usize {
        self.cursors.iter().filter(|cursor| cursor.run.is_some()).count()
    }

    /// Moves the open runs to a merger of their own, and leaves the lone blocks.
    pub(super) fn split_off_runs(&mut self) -> Self {
        let mut runs = Self::default();
        for index in 0..self.cursors.len() {
            if self.cursors[index].run.is_some() {
                let moved = runs.new_cursor();
                runs.cursors[moved] = self.close(index);
                runs.enter(moved);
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
        let leaves = self.tree.len() / 2;
        if self.cursors.len() == leaves {
            // The old tree becomes the left half of each level.
            let mut tree = vec![CLOSED; 4 * leaves];
            tree[1] = self.tree[1];
            (1..2 * leaves).for_each(|node| tree[node + (1 << node.ilog2())] = self.tree[node]);
            self.tree = tree;
        }
        self.cursors.push(Cursor::default());
        self.cursors.len() - 1
    }

    /// Moves a cursor to the next block of its run, or else ends it.
    #[cold]
    fn leave_block(&mut self, index: usize) -> Result {
        let cursor = &mut self.cursors[index];
        if cursor.next_block()? {
            self.enter(index);
        } else if cursor.run.is_some() {
            self.close(index);
        } else {
            let block = self.close(index).block;
            self.cursors[index].block = block;
        }
        Ok(())
    }

    fn enter(&mut self, cursor: usize) {
        self.place(cursor, Slot { prefix: prefix(self.cursors[cursor].key()), cursor });
    }

    fn close(&mut self, index: usize) -> Cursor {
        self.place(index, CLOSED);
        self.idle.push(index);
        std::mem::take(&mut self.cursors[index])
    }

    /// Puts `slot` in the leaf of cursor `index`, and plays the matches above it again.
    #[inline(always)]
    fn place(&mut self, index: usize, mut slot: Slot) {
        let (tree, cursors) = (&mut self.tree[..], &self.cursors[..]);
        let mut node = tree.len() / 2 + index;
        while node > 1 {
            tree[node] = slot;
            let rival = tree[node ^ 1];
            let loses = if rival.prefix == slot.prefix {
                loses_tie(cursors, slot.cursor, rival.cursor)
            } else {
                rival.prefix < slot.prefix
            };
            slot.prefix = slot.prefix.min(rival.prefix);
            slot.cursor = select_unpredictable(loses, rival.cursor, slot.cursor);
            node /= 2;
        }
        tree[1] = slot;
    }
}

#[inline(never)]
fn loses_tie(cursors: &[Cursor], own: usize, rival: usize) -> bool {
    cursors.get(own).is_none_or(|own| cursors.get(rival).is_some_and(|rival| rival.key() < own.key()))
}
