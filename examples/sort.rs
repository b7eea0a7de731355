//! Sorts `key<TAB>value` lines by key, within each part. A line with no tab is a key with an empty value.

use hyperpipes::{Input, Job, Long, Output, Result, Task, Text};

fn map(_: &Task, lines: &mut Input<(Long, Text)>, out: &mut Output<Text, Text>) -> Result {
    while let Some((_, line)) = lines.next()? {
        match memchr::memchr(b'\t', line) {
            Some(tab) => out.emit(&line[..tab], &line[tab + 1..])?,
            None => out.emit(line, "")?,
        }
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    hyperpipes::main(|| Ok(Job::new(map)))
}
