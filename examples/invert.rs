//! Inverts links: each cell `link:TARGET` of row R becomes a cell `from:R` in row TARGET of the output table.

use hyperpipes::{Binary, Groups, Input, Job, Output, Partitioner, Result, Rows, TableWriter, Task};

fn links(_: &Task, rows: &mut Input<Rows>, out: &mut Output<Binary, Binary>) -> Result {
    while let Some(row) = rows.next()? {
        for link in row.family("link") {
            out.emit(link.qualifier, link.row)?;
        }
    }
    Ok(())
}

fn backlinks(_: &Task, pages: &mut Groups<Binary, Binary>, table: &mut TableWriter) -> Result {
    while let Some((page, mut sources)) = pages.next()? {
        while let Some(source) = sources.next()? {
            table.put(page, "from", source, "")?;
        }
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    hyperpipes::main(|| Ok(Job::new(links).partition(Partitioner::OutputRanges).reduce(backlinks)))
}
