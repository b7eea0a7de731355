//! Seeded inputs for jobs whose results are compared between launchers.

/// Accumulo's class, whose name also starts its keys.
pub const RANGE_PARTITIONER: &str = "org.apache.accumulo.core.client.mapreduce.lib.partition.RangePartitioner";

/// Lines of words, some of them beyond ASCII.
pub fn prose(lines: usize) -> String {
    let mut random = fastrand::Rng::with_seed(1);
    let mut word =
        move || format!("{}{}", ["w", "é", "Z", "語"][random.usize(..4)], random.u32(..40) * random.u32(..40));
    (0..lines).map(|line| (0..line % 9).map(|_| word()).collect::<Vec<_>>().join(" ") + "\n").collect()
}

/// `key<TAB>value` lines, with no key twice.
pub fn pairs(lines: u32) -> String {
    (0..lines)
        .map(|line| format!("{}{:x}\t{line}\n", ["k", "é"][line as usize % 2], line.wrapping_mul(2_654_435_761)))
        .collect()
}

/// Lines for `ingest`: each page has a `Name`, and three cells in `link`. Rows run from `p0000` up.
pub fn pages(count: usize) -> String {
    let links =
        |page: usize| (1..=3).map(move |step| format!("p{page:04}\tlink:p{:04}\t\n", (page * 7 + step) % count));
    (0..count).flat_map(|page| links(page).chain([format!("p{page:04}\tName:\tpage {page}\n")])).collect()
}

/// Lines of one link each. Nine in ten of the targets start with `h`.
pub fn skewed_links(rows: usize) -> String {
    let mut random = fastrand::Rng::with_seed(2);
    let link = |row| {
        format!("{row:06}\tlink:{}{}\t\n", if random.u8(..10) > 0 { 'h' } else { random.lowercase() }, random.u32(..))
    };
    (0..rows).map(link).collect()
}

/// The lines of `text` in order, for outputs whose order is not promised.
pub fn sorted_lines(text: &[u8]) -> Vec<&[u8]> {
    let mut lines: Vec<_> = text.split_inclusive(|&byte| byte == b'\n').collect();
    lines.sort_unstable();
    lines
}

/// The job file of Hypertable's MapReduce guide, in its old key names.
pub fn hypertable_job_xml(executable: &str) -> String {
    let properties = [
        ("mapred.reduce.tasks", "2"),
        ("hadoop.pipes.executable", executable),
        ("hadoop.pipes.java.recordreader", "false"),
        ("hadoop.pipes.java.mapper", "false"),
        ("hadoop.pipes.java.reducer", "false"),
        ("keep.failed.task.files", "true"),
        ("hypertable.table.name", "MyTable"),
        ("hypertable.table.columns.all", "false"),
        ("hypertable.table.columns", "Name"),
    ];
    let properties = properties
        .map(|(name, value)| format!("<property>\n  <name>{name}</name>\n  <value>{value}</value>\n</property>\n"));
    format!("<?xml version=\"1.0\"?>\n<configuration>\n{}</configuration>\n", properties.join("\n"))
}
