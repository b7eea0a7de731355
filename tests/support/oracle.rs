//! Asks real Hadoop many questions in one run of a JVM.

use std::io::{Seek, Write};

use super::java::{Java, output_of};

/// Runs `class` from the Java under `folder`, which answers each line of its input with one line.
pub fn ask(folder: &str, class: &str, questions: &[String]) -> Vec<String> {
    let mut input = tempfile::tempfile().unwrap();
    input.write_all((questions.join("\n") + "\n").as_bytes()).unwrap();
    input.rewind().unwrap();
    let mut command = Java::compile(folder, "hadoop", None).command();
    command.args(["-Dfile.encoding=UTF-8", "-Dlog4j.defaultInitOverride=true", class]).env("LC_ALL", "C.UTF-8");
    let answers: Vec<_> = output_of(command.stdin(input)).lines().map(str::to_owned).collect();
    assert_eq!(answers.len(), questions.len());
    answers
}

/// Lower-case hexadecimal.
pub fn hex(bytes: &[u8]) -> String {
    bytes
        .iter()
        .flat_map(|byte| [byte >> 4, byte & 15])
        .map(|digit| char::from(b"0123456789abcdef"[digit as usize]))
        .collect()
}
