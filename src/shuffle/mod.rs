//! Partition, combine, sort, pack and merge. The child and the local runner share it.
//!
//! Everything here works on keys in their sort form, which compare as plain bytes.

mod block;
mod combine;
mod merge;
mod packing;
mod ranges;
mod run;
mod sort;
mod unpack;

#[cfg(any(test, fuzzing))]
pub(crate) use block::BlockBuilder;
pub(crate) use block::EMPTY_BLOCK;
pub(crate) use combine::{CombineTable, Fold};
pub(crate) use merge::Merger;
pub(crate) use packing::{HASH_PARTITIONER, ShuffleConf};
pub(crate) use ranges::{Ranges, hash_partition};
pub(crate) use run::{Run, RunWriter, SpillFile};
pub(crate) use sort::{MAX_PARTITIONS, SortBuffer};
pub(crate) use unpack::{Blocks, Unpacker};

/// The first eight bytes of `key` as a number that orders as they do, padded with zeros.
#[inline]
fn prefix(key: &[u8]) -> u64 {
    little_endian(key).swap_bytes()
}

/// Up to eight bytes in overlapping loads, which is much quicker than a copy of variable length.
#[inline]
fn little_endian(bytes: &[u8]) -> u64 {
    let length = bytes.len();
    if let Some(first) = bytes.first_chunk() {
        u64::from_le_bytes(*first)
    } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
        u64::from(u32::from_le_bytes(*first)) | u64::from(u32::from_le_bytes(*last)) << (8 * (length - 4))
    } else if length > 0 {
        let byte = |at: usize| u64::from(bytes[at]) << (8 * at);
        byte(0) | byte(length / 2) | byte(length - 1)
    } else {
        0
    }
}
