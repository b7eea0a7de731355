//! Sizes Hadoop's containers, heaps and shuffle buffers.

use crate::conf::{Conf, keys};
use crate::error::Result;
use crate::launch::describe::Description;

/// How many maps, and how many reducers, the local job runner runs at once.
pub(super) const LOCAL_SLOTS: [&str; 2] = [keys::LOCAL_MAPS, keys::LOCAL_REDUCERS];

/// Hadoop's own defaults.
const CONTAINER_MB: u64 = 1024;
const SORT_BUFFER_MB: u64 = 100;

/// What a task's JVM holds outside its heap: classes, compiled code and stacks.
const JVM_OVERHEAD_MB: u64 = 200;
/// The heap that a task needs besides the sort buffer.
const WORKING_HEAP_MB: u64 = 156;
/// What the child holds besides its budget.
const CHILD_OVERHEAD_MB: u64 = 24;

/// Leaves room for the child in each container, of which Hadoop would give the heap four fifths. A heap that someone
/// chose is kept, and the container grows to hold it; otherwise the heap gets what the child leaves.
pub(crate) fn leave_room(conf: &mut Conf, child_mb: u64) -> Result {
    let beside_heap = child_mb + CHILD_OVERHEAD_MB + JVM_OVERHEAD_MB;
    let least_heap = conf.parse(keys::SORT_BUFFER_MB)?.unwrap_or(SORT_BUFFER_MB) + WORKING_HEAP_MB;
    for (memory_key, options_key) in
        [(keys::MAP_MEMORY_MB, keys::MAP_JAVA_OPTIONS), (keys::REDUCE_MEMORY_MB, keys::REDUCE_JAVA_OPTIONS)]
    {
        // Hadoop 3 takes -1 for "not set".
        let container = conf.parse::<i64>(memory_key)?.filter(|&mb| mb > 0).map_or(CONTAINER_MB, |mb| mb as u64);
        let options = conf.raw(options_key).or(conf.raw(keys::CHILD_JAVA_OPTIONS)).unwrap_or_default().to_owned();
        let heap = heap_mb(&options).unwrap_or_else(|| {
            let heap = container.saturating_sub(beside_heap).max(least_heap);
            conf.set(options_key, format!("{options} -Xmx{heap}m").trim_start());
            heap
        });
        conf.set(memory_key, container.max(heap + beside_heap));
    }
    Ok(())
}

/// Divides the local job runner's one heap among the tasks that run at once, each of which would take it for its own.
/// A sort buffer that holds all of `map_output_bytes` spares a merge on disk.
pub(super) fn share_heap(conf: &mut Conf, heap_mb: u64, map_output_bytes: u64) -> Result {
    const LARGEST_SORT_BUFFER_MB: u64 = 2047;
    let [per_map, per_reducer] =
        LOCAL_SLOTS.map(|key| conf.parse::<u64>(key).map(|slots| heap_mb / slots.unwrap_or(1).max(1)));
    // Hadoop spills a buffer that is four fifths full.
    let wanted = ((map_output_bytes >> 20) * 4 / 3).clamp(SORT_BUFFER_MB, LARGEST_SORT_BUFFER_MB);
    conf.set_default(keys::SORT_BUFFER_MB, wanted.min(per_map? / 3).max(1));
    conf.set_default(keys::REDUCE_HEAP_BYTES, per_reducer? << 20);
    Ok(())
}

/// Hadoop writes what a reducer has fetched to disk, to free the heap for Java code. A child has its own memory.
pub(super) fn keep_shuffle_in_heap(conf: &mut Conf, job: &Description) -> Result {
    let java_writes = conf.flag(keys::JAVA_WRITER)? == Some(true) && !job.writes_table;
    if conf.flag(keys::JAVA_REDUCER)? != Some(true) && (!java_writes || conf.raw(keys::OUTPUT_FORMAT).is_none()) {
        conf.set_default(keys::REDUCE_KEPT_IN_HEAP, 1);
    }
    Ok(())
}

/// The last `-Xmx` among a JVM's options.
fn heap_mb(options: &str) -> Option<u64> {
    let size = options.split_whitespace().rev().find_map(|option| option.strip_prefix("-Xmx"))?.to_ascii_lowercase();
    let (digits, shift) = [('k', 10), ('m', 20), ('g', 30)]
        .into_iter()
        .find_map(|(unit, shift)| Some((size.strip_suffix(unit)?, shift)))
        .unwrap_or((&size, 0));
    Some(digits.parse::<u64>().ok()?.checked_mul(1 << shift)?.div_ceil(1 << 20))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn sized(settings: &[(&str, &str)], child_mb: u64) -> (String, String) {
        let mut conf = settings.iter().copied().collect();
        leave_room(&mut conf, child_mb).unwrap();
        (conf.require(keys::MAP_MEMORY_MB).unwrap(), conf.get(keys::MAP_JAVA_OPTIONS).unwrap().unwrap_or_default())
    }

    #[test]
    fn the_heap_gets_what_the_child_leaves() {
        assert_eq!(sized(&[], 256), ("1024".into(), "-Xmx544m".into()));
        let settings = [(keys::MAP_MEMORY_MB, "2048"), (keys::CHILD_JAVA_OPTIONS, "-ea")];
        assert_eq!(sized(&settings, 256), ("2048".into(), "-ea -Xmx1568m".into()));
    }

    #[test]
    fn a_local_sort_buffer_grows_with_the_output_up_to_its_share_of_the_heap() {
        let buffer = |heap_mb, slots, output_mb: u64| {
            let mut conf = Conf::from_iter([(LOCAL_SLOTS[0], slots)]);
            share_heap(&mut conf, heap_mb, output_mb << 20).unwrap();
            conf.require(keys::SORT_BUFFER_MB).unwrap()
        };
        let sizes = [buffer(6000, "1", 0), buffer(6000, "2", 300), buffer(512, "16", 300), buffer(64_000, "1", 9000)];
        assert_eq!(sizes, ["100", "400", "10", "2047"]);
    }

    #[test]
    fn the_container_grows_for_a_large_child_or_a_chosen_heap() {
        assert_eq!(sized(&[(keys::MAP_MEMORY_MB, "-1")], 2000), ("2480".into(), "-Xmx256m".into()));
        assert_eq!(sized(&[(keys::MAP_JAVA_OPTIONS, "-Xmx1m -Xmx2G")], 256), ("2528".into(), "-Xmx1m -Xmx2G".into()));
    }
}
