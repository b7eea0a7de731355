//! Counts a table's cells. Writes one `family<TAB>count` line for each family.

use hyperpipes::{Cells, Input, Job, Long, Output, Result, Task, Text};

fn map(_: &Task, cells: &mut Input<Cells>, out: &mut Output<Text, Long>) -> Result {
    while let Some(cell) = cells.next()? {
        out.emit(cell.family, 1)?;
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    hyperpipes::main(|| Ok(Job::new(map).combine(|sum, count| *sum += count)))
}
