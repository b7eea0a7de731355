//! Loads `row<TAB>family:qualifier<TAB>value` lines into the output table. Blank lines are skipped.
//!
//! The puts cross the shuffle, so each reducer feeds its own tablets in row order.
//! With `-reduces 0` the maps write straight to the table.

use hyperpipes::{Input, Job, Long, Partitioner, Result, TableWriter, Task, Text};

fn split_at(bytes: &[u8], separator: u8) -> Option<(&[u8], &[u8])> {
    memchr::memchr(separator, bytes).map(|at| (&bytes[..at], &bytes[at + 1..]))
}

fn map(_: &Task, lines: &mut Input<(Long, Text)>, table: &mut TableWriter) -> Result {
    const FORM: &str = "a line must be row<TAB>family:qualifier<TAB>value";
    while let Some((_, line)) = lines.next()? {
        if line.trim_ascii_start().is_empty() {
            continue;
        }
        let (row, rest) = split_at(line, b'\t').ok_or(FORM)?;
        let (column, value) = split_at(rest, b'\t').ok_or(FORM)?;
        let (family, qualifier) = split_at(column, b':').unwrap_or((column, b""));
        table.put(row, str::from_utf8(family)?, qualifier, value)?;
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    hyperpipes::main(|| Ok(Job::new(map).partition(Partitioner::OutputRanges)))
}
