//! A job in which every attempt writes cells of its own, so that a trace of a second attempt shows in the table.

use std::path::PathBuf;
use std::time::Duration;

use hyperpipes::{Input, Long, Result, TableWriter, Task, Text};

/// Writes `f:ATTEMPT` in the row that each line names. A task's first attempt also obeys the lines `crash`, and `wait`
/// for its second attempt to finish writing. Attempts leave marks for each other in the folder `test.marks`.
pub fn sign_rows(task: &Task, lines: &mut Input<(Long, Text)>, table: &mut TableWriter) -> Result {
    let attempt = task.conf().require("mapreduce.task.attempt.id")?;
    let marks = PathBuf::from(task.conf().require("test.marks")?);
    let padding = [b'.'; 1000];
    while let Some((_, line)) = lines.next()? {
        match (line, attempt.strip_suffix("_0")) {
            (b"crash", Some(_)) => std::process::abort(),
            (b"wait", Some(stem)) => {
                std::fs::write(marks.join("waiting"), format!("{attempt}\n"))?;
                while !marks.join(format!("{stem}_1")).exists() {
                    std::thread::sleep(Duration::from_millis(10));
                    task.progress();
                }
            }
            (b"crash" | b"wait" | b"pass", _) => {}
            (row, _) => table.put(row, "f", &attempt, padding)?,
        }
    }
    Ok(std::fs::write(marks.join(&attempt), "")?)
}
