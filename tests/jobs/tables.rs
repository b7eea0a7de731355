//! Jobs that read and write tables.

use hyperpipes::{Cells, Groups, Input, Long, Output, Result, Rows, TableWriter, Task, Text};

use crate::faults::is_failing_attempt;

fn fail_if_asked(task: &Task) -> Result {
    if is_failing_attempt(task)? { Err("failing after the writes".into()) } else { Ok(()) }
}

/// Deletes the row that each line names, and writes its `f:q` twice.
pub fn rewrite_rows(task: &Task, lines: &mut Input<(Long, Text)>, table: &mut TableWriter) -> Result {
    while let Some((_, row)) = lines.next()? {
        table.delete_row(row)?;
        table.put(row, "f", "q", "1")?;
        table.put(row, "f", "q", "2")?;
    }
    fail_if_asked(task)
}

pub fn store_lengths(task: &Task, groups: &mut Groups<Text, Long>, table: &mut TableWriter) -> Result {
    while let Some((row, lengths)) = groups.next()? {
        table.put(row, "f", "length", lengths.fold(0, |sum, length| sum + length)?.to_string())?;
    }
    fail_if_asked(task)
}

pub fn row_widths(_: &Task, rows: &mut Input<Rows>, out: &mut Output<Text, Long>) -> Result {
    while let Some(row) = rows.next()? {
        out.emit(row.key(), row.cells().len() as i64)?;
    }
    Ok(())
}

/// Writes each value twice over, in place.
pub fn double_values(_: &Task, cells: &mut Input<Cells>, table: &mut TableWriter) -> Result {
    while let Some(cell) = cells.next()? {
        table.put(cell.row, cell.family, cell.qualifier, cell.value.repeat(2))?;
    }
    Ok(())
}

pub fn store_lines(_: &Task, lines: &mut Input<(Long, Text)>, table: &mut TableWriter) -> Result {
    while let Some((offset, line)) = lines.next()? {
        table.put(offset.to_be_bytes(), "f", "q", line)?;
    }
    Ok(())
}
