//! Folds the values of each key into one, in a hash table with a memory budget.

use std::hash::BuildHasher;

use foldhash::fast::RandomState;
use hashbrown::HashTable;

use super::little_endian;
use crate::error::Result;
use crate::wire::Writable;

/// Merges a value into the one kept for its key.
pub(crate) type Fold<V> = for<'a> fn(&mut <V as Writable>::Owned, <V as Writable>::Ref<'a>);

const MAX_INLINE: usize = 15;
const LONG: u8 = 0xff;

/// A key of up to 15 bytes, with its length in the last byte, so that a look-up follows no pointer.
/// A longer key is its offset in the table's `long_keys`, then its length, with `LONG` in the last byte.
#[derive(Clone, Copy, PartialEq, Eq)]
struct Handle([u64; 2]);

impl Handle {
    #[inline]
    fn inline(key: &[u8]) -> Self {
        let tail = match key.last_chunk() {
            Some(last) => u64::from_le_bytes(*last) >> 8 >> (8 * (MAX_INLINE - key.len())),
            None => 0,
        };
        Self([little_endian(key), tail | (key.len() as u64) << 56])
    }

    fn long(offset: usize, length: usize) -> Self {
        Self([offset as u64, length as u64 | u64::from(LONG) << 56])
    }

    #[inline]
    fn long_key(self, long_keys: &[u8]) -> Option<&[u8]> {
        let Self([offset, tagged]) = self;
        (tagged >> 56 == u64::from(LONG)).then(|| &long_keys[offset as usize..][..tagged as u32 as usize])
    }

    #[inline]
    fn bits(self) -> u128 {
        u128::from(self.0[0]) | u128::from(self.0[1]) << 64
    }
}

pub(crate) struct CombineTable<V: Writable> {
    table: HashTable<(Handle, V::Owned)>,
    long_keys: Vec<u8>,
    /// The heap memory of the values.
    value_bytes: usize,
    hasher: RandomState,
    fold: Fold<V>,
    budget: usize,
}

impl<V: Writable> CombineTable<V> {
    pub(crate) fn new(fold: Fold<V>, budget: usize) -> Self {
        Self {
            table: HashTable::new(),
            long_keys: Vec::new(),
            value_bytes: 0,
            hasher: Default::default(),
            fold,
            budget,
        }
    }

    /// Adds a record. Returns `true` when the table must be drained before the next.
    #[inline]
    pub(crate) fn add(&mut self, key: &[u8], value: V::Ref<'_>) -> bool {
        let (hash, found);
        if key.len() <= MAX_INLINE {
            let handle = Handle::inline(key);
            hash = self.hasher.hash_one(handle.bits());
            found = self.table.find_mut(hash, |(other, _)| *other == handle);
        } else {
            hash = self.hasher.hash_one(key);
            found = self.table.find_mut(hash, |(other, _)| other.long_key(&self.long_keys) == Some(key));
        }
        let Some((_, kept)) = found else { return self.insert(hash, key, value) };
        let before = V::heap_size(kept);
        (self.fold)(kept, value);
        let after = V::heap_size(kept);
        after != before && {
            self.value_bytes = self.value_bytes - before + after;
            self.is_full()
        }
    }

    #[inline(never)]
    fn insert(&mut self, hash: u64, key: &[u8], value: V::Ref<'_>) -> bool {
        let handle = if key.len() <= MAX_INLINE {
            Handle::inline(key)
        } else {
            self.long_keys.extend_from_slice(key);
            Handle::long(self.long_keys.len() - key.len(), key.len())
        };
        let value = V::own(value);
        self.value_bytes += V::heap_size(&value);
        self.table.insert_unique(hash, (handle, value), |(handle, _)| match handle.long_key(&self.long_keys) {
            Some(key) => self.hasher.hash_one(key),
            None => self.hasher.hash_one(handle.bits()),
        });
        self.is_full()
    }

    fn is_full(&self) -> bool {
        // While the table doubles, the old one is still there.
        let tables = if self.table.len() == self.table.capacity() { 3 } else { 1 };
        tables * self.table.allocation_size() + self.long_keys.len() + self.value_bytes > self.budget
    }

    /// Empties the table into `send(key, value)`, in no order.
    pub(crate) fn drain(&mut self, mut send: impl FnMut(&[u8], &[u8]) -> Result) -> Result {
        let mut scratch = Vec::new();
        for (handle, value) in self.table.drain() {
            let inline = handle.bits().to_le_bytes();
            let key = handle.long_key(&self.long_keys).unwrap_or_else(|| &inline[..inline[MAX_INLINE].into()]);
            send(key, V::encode(V::lend(&value), &mut scratch))?;
        }
        self.long_keys = Vec::new();
        self.value_bytes = 0;
        Ok(())
    }
}
