//! Merges the runs of one family into one sorted stream of blocks.

use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::sync::Arc;

use super::block::{BLOCK_BYTES, BLOCK_RECORDS, Block, Entry};
use super::run::{Cursor, Run, Selection};
use crate::error::Result;
use crate::table::batch::{Span, Spans};

/// Opens each run only when its first row is reached, so it holds a block for each run that overlaps there.
pub(super) struct Merge {
    selection: Arc<Selection>,
    /// With their ranks, and the next to be opened last.
    waiting: Vec<(usize, Run)>,
    cursors: BinaryHeap<Box<Cursor>>,
}

impl Merge {
    /// `runs` are oldest first. Of equal records, all come out, the newest first.
    pub fn new(runs: Vec<Run>, selection: Arc<Selection>) -> Self {
        let mut waiting: Vec<_> = runs.into_iter().enumerate().collect();
        waiting.sort_unstable_by(|(_, a), (_, b)| b.first_row.cmp(&a.first_row));
        Self { selection, waiting, cursors: BinaryHeap::new() }
    }

    pub fn next_block(&mut self) -> Result<Option<Block>> {
        self.open_due_runs()?;
        let Some(mut first) = self.cursors.pop() else { return Ok(None) };
        let last = first.block.record(first.block.entries.len() - 1);
        let stands_alone = self.cursors.peek().is_none_or(|second| last.order(&second.record()).is_lt())
            && self.waiting.last().is_none_or(|(_, run)| last.row < &run.first_row[..]);
        if !stands_alone {
            self.cursors.push(first);
            return self.interleave().map(Some);
        }
        let mut block = std::mem::take(&mut first.block);
        block.entries.drain(..first.at);
        if first.next_block(&self.selection)? {
            self.cursors.push(first);
        }
        Ok(Some(block))
    }

    #[inline]
    fn open_due_runs(&mut self) -> Result {
        loop {
            let is_due = |(_, run): &mut (usize, Run)| {
                self.cursors.peek().is_none_or(|first| run.first_row[..] <= *first.block.row(first.at))
            };
            let Some((rank, run)) = self.waiting.pop_if(is_due) else { return Ok(()) };
            self.cursors.extend(Cursor::open(run, rank, &self.selection)?.map(Box::new));
        }
    }

    /// Copies records from the runs in turn until they make a block.
    fn interleave(&mut self) -> Result<Block> {
        let (mut bytes, mut entries) = (Vec::with_capacity(BLOCK_BYTES), Vec::with_capacity(BLOCK_RECORDS));
        while entries.len() < BLOCK_RECORDS && bytes.len() < BLOCK_BYTES - 1024 {
            self.open_due_runs()?;
            let Some(mut first) = self.cursors.peek_mut() else { break };
            let record = first.record();
            let row = Span::append(&mut bytes, record.row);
            let (qualifier, value) =
                (Span::append(&mut bytes, record.qualifier), Span::append(&mut bytes, record.value));
            let spans = Spans { row, qualifier, value, timestamp: record.timestamp };
            entries.push(Entry { spans, change: record.change });
            if first.at + 1 < first.block.entries.len() {
                first.at += 1;
                continue;
            }
            let mut spent = PeekMut::pop(first);
            if spent.next_block(&self.selection)? {
                self.cursors.push(spent);
            }
        }
        Ok(Block { bytes: bytes.into(), entries, distinct_puts: None })
    }
}
