//! How evenly a job's reducers were loaded.

/// One line about the input records of each reducer.
pub(crate) fn summary(records: &[u64]) -> String {
    let (least, most) = (records.iter().min().unwrap_or(&0), records.iter().max().unwrap_or(&0));
    let mean = records.iter().sum::<u64>() as f64 / records.len().max(1) as f64;
    let ratio = if mean > 0.0 { *most as f64 / mean } else { 1.0 };
    format!(
        "Reducer balance: {} reducers took {least} to {most} records; the busiest had {ratio:.2} times the mean",
        records.len()
    )
}
