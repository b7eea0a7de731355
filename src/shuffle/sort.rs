//! Sorts records in memory by partition and key.
//!
//! Records lie in one buffer and never move. What is sorted is one number for each:
//!
//! ```text
//! partition:24 | eight key bytes:64 | key bytes left, at most 9:8 | offset:32
//! ```
//!
//! Entries that tie take their next eight key bytes and are sorted again, so no comparison follows a pointer.

use super::block::{BlockBuilder, Spans};
use super::memory::{prefer_huge_pages, prefetch};
use super::{prefix, radix};
use crate::error::Result;
use crate::wire::vint;

pub(crate) const MAX_PARTITIONS: u32 = 1 << 24;

/// Keeps every offset within 32 bits.
const MAX_BUDGET: usize = 2 << 30;
const ENTRY_BYTES: usize = size_of::<u128>();
const PARTITION_SHIFT: u32 = 104;
const KEY_GOES_ON: u8 = 9;

pub(crate) struct SortBuffer {
    /// Records fill it from the front and entries from the back, leaving room between to sort the entries.
    /// It is as long as the budget, except while it holds one record that is longer.
    memory: Vec<u128>,
    budget: usize,
    record_bytes: usize,
    count: usize,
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

/// Its pages are not touched until they are needed.
fn reserve(bytes: usize) -> Vec<u128> {
    let mut memory = vec![0; bytes.div_ceil(ENTRY_BYTES)];
    prefer_huge_pages(&mut memory);
    memory
}

impl SortBuffer {
    pub(crate) fn new(budget: usize) -> Self {
        let budget = budget.min(MAX_BUDGET).next_multiple_of(ENTRY_BYTES);
        Self { memory: reserve(budget), budget, record_bytes: 0, count: 0 }
    }

    /// Whether it must be drained before this record is pushed.
    #[inline]
    pub(crate) fn lacks_room(&self, key: &[u8], value: &[u8]) -> bool {
        self.size_with(key, value) > self.budget && self.count > 0
    }

    #[inline]
    fn size_with(&self, key: &[u8], value: &[u8]) -> usize {
        self.record_bytes + key.len() + value.len() + 2 * vint::MAX_BYTES + (self.count + 1) * 2 * ENTRY_BYTES
    }

    #[inline(always)]
    pub(crate) fn push(&mut self, partition: u32, key: &[u8], value: &[u8]) {
        if self.count == 0 && self.size_with(key, value) > self.budget {
            self.memory = reserve(self.size_with(key, value));
        }
        self.count += 1;
        let (start, slot) = (self.record_bytes, self.memory.len() - self.count);
        self.memory[slot] = entry(partition, key, start);
        let records = bytemuck::cast_slice_mut(&mut self.memory);
        let after_key = start + vint::write_bytes(&mut records[start..], key);
        self.record_bytes = after_key + vint::write_bytes(&mut records[after_key..], value);
    }

    /// Empties the buffer into `send(partition, first key, block)`, in order. Equal keys keep their order.
    pub(crate) fn drain(&mut self, mut send: impl FnMut(u32, &[u8], &[u8]) -> Result) -> Result {
        let (count, end) = (std::mem::take(&mut self.count), self.memory.len());
        self.record_bytes = 0;
        let (records, numbers) = self.memory.split_at_mut(end - 2 * count);
        let (records, (scratch, entries)) = (bytemuck::cast_slice(records), numbers.split_at_mut(count));
        entries.reverse();
        sort(records, entries, scratch);

        let mut block = BlockBuilder::new();
        for entries in entries.chunk_by(|&a, &b| partition(a) == partition(b)) {
            let mut send = |key: &[u8], block: &[u8]| send(partition(entries[0]), key, block);
            for (index, &entry) in entries.iter().enumerate() {
                fetch_ahead(records, entries, index);
                block.push_encoded(&records[offset(entry)..spans(records, entry).value.end]);
                if block.is_full() {
                    block.flush(&mut send)?;
                }
            }
            block.flush(&mut send)?;
        }
        if end * ENTRY_BYTES > self.budget {
            self.memory = reserve(self.budget);
        }
        Ok(())
    }
}

fn sort(records: &[u8], entries: &mut [u128], scratch: &mut [u128]) {
    let key = |entry: u128| &records[spans(records, entry).key];
    radix::sort(entries, scratch);
    // Each item is a stretch of entries, sorted on the key bytes before `depth`, whose ties are still to be found.
    let mut pending = vec![(0..entries.len(), 8)];
    while let Some((stretch, depth)) = pending.pop() {
        let entries = &mut entries[stretch.clone()];
        let Some(start) = entries.windows(2).position(|pair| tied(pair[0], pair[1])) else { continue };
        let end = start + entries[start..].iter().take_while(|&&other| tied(entries[start], other)).count();
        pending.push((stretch.start + end..stretch.end, depth));

        let depth = depth + shared_length(entries[start..end].iter().map(|&entry| &key(entry)[depth..]));
        for index in start..end {
            fetch_ahead(records, entries, index);
            let old = entries[index];
            entries[index] = entry(partition(old), &key(old)[depth..], offset(old));
        }
        radix::sort(&mut entries[start..end], scratch);
        pending.push((stretch.start + start..stretch.start + end, depth + 8));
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
    if let Some(&ahead) = entries.get(index + 24) {
        prefetch(records, offset(ahead));
        prefetch(records, offset(ahead) + 48);
    }
}
