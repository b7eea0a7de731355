//! Sorts records in memory by partition and key.
//!
//! Records lie in one buffer and never move. What is sorted is one number for each:
//!
//! ```text
//! partition:24 | eight key bytes:64 | key bytes left, at most 9:8 | offset:32
//! ```
//!
//! Entries that tie take their next eight key bytes and are sorted again, so no comparison follows a pointer.

use super::block::{BlockBuilder, Spans, put_record};
use super::prefix;
use crate::error::Result;

pub(crate) const MAX_PARTITIONS: u32 = 1 << 24;

/// Keeps every offset within 32 bits.
const MAX_BUDGET: usize = 2 << 30;
const ENTRY_BYTES: usize = size_of::<u128>();
const PARTITION_SHIFT: u32 = 104;
const KEY_GOES_ON: u8 = 9;

pub(crate) struct SortBuffer {
    records: Vec<u8>,
    entries: Vec<u128>,
    budget: usize,
    /// The lengths that `records` and `entries` last had, whose memory they still hold.
    resident: (usize, usize),
}

#[inline]
fn entry(partition: u32, key_rest: &[u8], offset: usize) -> u128 {
    let left = key_rest.len().min(KEY_GOES_ON.into());
    u128::from(partition) << PARTITION_SHIFT
        | u128::from(prefix(key_rest)) << 40
        | (left as u128) << 32
        | offset as u128
}

#[inline]
fn partition(entry: u128) -> u32 {
    (entry >> PARTITION_SHIFT) as u32
}

#[inline]
fn offset(entry: u128) -> usize {
    entry as u32 as usize
}

#[inline]
fn spans(records: &[u8], entry: u128) -> Spans {
    Spans::at(records, offset(entry)).expect("an entry points at a record that `push` wrote")
}

impl SortBuffer {
    pub(crate) fn new(budget: usize) -> Self {
        Self { records: Vec::new(), entries: Vec::new(), budget: budget.min(MAX_BUDGET), resident: (0, 0) }
    }

    #[inline]
    pub(crate) fn push(&mut self, partition: u32, key: &[u8], value: &[u8]) {
        self.entries.push(entry(partition, key, self.records.len()));
        put_record(&mut self.records, key, value);
    }

    /// Whether it must be drained before the next [`push`](Self::push).
    #[inline]
    pub(crate) fn is_full(&self) -> bool {
        self.records.len().max(self.resident.0) + self.entries.len().max(self.resident.1) * ENTRY_BYTES > self.budget
    }

    /// Empties the buffer into `send(partition, first key, block)`, in order. Equal keys keep their order.
    pub(crate) fn drain(&mut self, mut send: impl FnMut(u32, &[u8], &[u8]) -> Result) -> Result {
        self.sort();
        let mut block = BlockBuilder::new();
        for entries in self.entries.chunk_by(|&a, &b| partition(a) == partition(b)) {
            let mut send = |key: &[u8], block: &[u8]| send(partition(entries[0]), key, block);
            for (index, &entry) in entries.iter().enumerate() {
                fetch_ahead(&self.records, entries, index);
                block.push_encoded(&self.records[offset(entry)..spans(&self.records, entry).value.end]);
                if block.is_full() {
                    block.flush(&mut send)?;
                }
            }
            block.flush(&mut send)?;
        }
        // Leaves a little room, so that records of another shape can shift memory from one vector to the other.
        let room = |length: usize| length - length / 16;
        self.resident = (room(self.records.len().min(self.budget / 16 * 15)), room(self.entries.len()));
        self.records.clear();
        self.records.shrink_to(self.resident.0);
        self.entries.clear();
        self.entries.shrink_to(self.resident.1);
        Ok(())
    }

    fn sort(&mut self) {
        let key = |entry: u128| &self.records[spans(&self.records, entry).key];
        self.entries.sort_unstable();
        // Each item is a stretch of entries, sorted on the key bytes before `depth`, whose ties are still to be found.
        let mut pending = vec![(0..self.entries.len(), 8)];
        while let Some((stretch, depth)) = pending.pop() {
            let entries = &mut self.entries[stretch.clone()];
            let Some(start) = entries.windows(2).position(|pair| tied(pair[0], pair[1])) else { continue };
            let end = start + entries[start..].iter().take_while(|&&other| tied(entries[start], other)).count();
            pending.push((stretch.start + end..stretch.end, depth));

            let depth = depth + shared_length(entries[start..end].iter().map(|&entry| &key(entry)[depth..]));
            for index in start..end {
                fetch_ahead(&self.records, entries, index);
                let old = entries[index];
                entries[index] = entry(partition(old), &key(old)[depth..], offset(old));
            }
            entries[start..end].sort_unstable();
            pending.push((stretch.start + start..stretch.start + end, depth + 8));
        }
    }
}

#[inline]
fn tied(a: u128, b: u128) -> bool {
    a >> 32 == b >> 32 && (a >> 32) as u8 == KEY_GOES_ON
}

/// How many leading bytes all `keys` share, or less where that would not save a pass.
fn shared_length<'a>(mut keys: impl Iterator<Item = &'a [u8]>) -> usize {
    let mut shared = keys.next().unwrap_or_default();
    for key in keys {
        if shared.len() < 8 {
            return 0;
        }
        if !key.starts_with(shared) {
            shared = &shared[..shared.iter().zip(key).take_while(|(a, b)| a == b).count()];
        }
    }
    shared.len()
}

/// Sorted entries visit their records at random, so ask for each well before it is needed.
#[inline]
fn fetch_ahead(records: &[u8], entries: &[u128], index: usize) {
    #[cfg(target_arch = "x86_64")]
    if let Some(&ahead) = entries.get(index + 16) {
        use std::arch::x86_64::{_MM_HINT_T0, _mm_prefetch};
        let record = records.as_ptr().wrapping_add(offset(ahead));
        // SAFETY: a prefetch is a hint that cannot fault at any address, and every x86-64 processor has SSE.
        unsafe {
            _mm_prefetch(record.cast(), _MM_HINT_T0);
            _mm_prefetch(record.wrapping_add(48).cast(), _MM_HINT_T0);
        }
    }
    #[cfg(not(target_arch = "x86_64"))]
    let _ = (records, entries, index);
}
