//! Counts words, which are split at ASCII white space. Writes `word<TAB>count` lines.

use hyperpipes::{Input, Job, Long, Output, Result, Task, Text};

fn map(task: &Task, lines: &mut Input<(Long, Text)>, out: &mut Output<Text, Long>) -> Result {
    let words = task.counter("WORDCOUNT", "INPUT_WORDS");
    while let Some((_, line)) = lines.next()? {
        for word in line.split(u8::is_ascii_whitespace).filter(|word| !word.is_empty()) {
            out.emit(word, 1)?;
            words.add(1);
        }
    }
    Ok(())
}

fn main() -> std::process::ExitCode {
    hyperpipes::main(|| Ok(Job::new(map).combine(|sum, count| *sum += count)))
}
