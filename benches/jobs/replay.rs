//! One command file, replayed by the Rust child and by the C++ one. No Hadoop runs.

use std::fs::File;
use std::io::{BufWriter, Read, Write};
use std::path::{Path, PathBuf};
use std::process::Command;

use hyperpipes::Conf;
use hyperpipes::files::{FileSplit, LineReader};
use hyperpipes::wire::{Down, Message, Up};

use crate::Result;
use crate::check::Digest;
use crate::inputs::{Input, Job};
use crate::programs::peer_keys;

/// How many values each key of the summing reduce has, on average.
const VALUES_PER_KEY: u64 = 50;

#[derive(Clone, Copy, PartialEq)]
pub enum Replay {
    /// A map that counts words, with a combiner.
    WordCount,
    /// The sort's map with no reducers, which gives back every line.
    Identity,
    /// Word count's reduce.
    Sum,
}

pub struct CommandFile {
    replay: Replay,
    path: PathBuf,
    expected: Digest,
}

impl CommandFile {
    pub fn write(replay: Replay, input: &Input, path: PathBuf) -> Result<Self> {
        let (mut file, mut bytes) = (BufWriter::with_capacity(1 << 20, File::create(&path)?), Vec::new());
        let mut send = |message: Down| {
            bytes.clear();
            message.encode(&mut bytes);
            file.write_all(&bytes)
        };
        let reducers = if replay == Replay::Identity { "0" } else { "2" };
        let settings = [
            ("mapreduce.job.reduces", reducers),
            ("mapreduce.pipes.isjavarecordreader", "true"),
            ("mapreduce.pipes.isjavarecordwriter", "true"),
            ("hyperpipes.shuffle.packed", "false"),
        ];
        let settings = settings.into_iter().chain(peer_keys(input.job));
        send(Down::AuthenticationReq { digest: b"", challenge: b"" })?;
        send(Down::Start { version: 0 })?;
        send(Down::SetJobConf(settings.map(|(key, value)| (key.as_bytes(), value.as_bytes())).collect()))?;

        let mut expected = input.expected;
        if replay == Replay::Sum {
            send(Down::RunReduce { partition: 0, piped_output: true })?;
            let mut random = fastrand::Rng::with_seed(1);
            expected = Digest::default();
            for number in 0..input.expected.lines {
                let (key, mut sum) = (format!("word{number:08}"), 0);
                send(Down::ReduceKey(key.as_bytes()))?;
                for _ in 0..random.u64(1..2 * VALUES_PER_KEY) {
                    let count = random.u64(1..1000);
                    send(Down::ReduceValue(&count.to_be_bytes()))?;
                    sum += count;
                }
                expected.add(key.as_bytes(), sum);
            }
        } else {
            let split = FileSplit { path: input.path.display().to_string(), start: 0, length: input.bytes };
            send(Down::RunMap { split: &split.encode(), reducers: reducers.parse()?, piped_input: true })?;
            let (key_class, value_class) = (b"org.apache.hadoop.io.LongWritable", b"org.apache.hadoop.io.Text");
            send(Down::SetInputTypes { key_class, value_class })?;
            let mut lines = LineReader::open(&split, &Conf::new())?;
            while lines.advance()? {
                send(Down::MapItem { key: &lines.offset().to_be_bytes(), value: lines.line() })?;
            }
        }
        send(Down::Close)?;
        file.into_inner()?.sync_all()?;
        Ok(Self { replay, path, expected })
    }

    pub fn size(&self) -> Result<String> {
        Ok(format!(
            "{:.0} MB of commands, {} records out",
            self.path.metadata()?.len() as f64 / 1e6,
            self.expected.lines
        ))
    }

    fn replies(&self) -> PathBuf {
        format!("{}.out", self.path.display()).into()
    }

    pub fn command(&self, program: &Path) -> Command {
        // Freeing the last run's pages would be charged to this one.
        let _ = std::fs::remove_file(self.replies());
        let mut command = Command::new(program);
        command.env("mapreduce.pipes.commandfile", &self.path);
        command
    }

    pub fn check(&self, job: Job) -> Result {
        let (mut file, mut buffer, mut line) = (File::open(self.replies())?, Vec::new(), Vec::new());
        let (mut digest, mut done) = (Digest::default(), false);
        while (&mut file).take(1 << 20).read_to_end(&mut buffer)? > 0 {
            let mut used = 0;
            while let Some((message, length)) = Up::parse(&buffer[used..])? {
                used += length;
                done = message == Up::Done;
                let (Up::Output { key, value } | Up::PartitionedOutput { key, value, .. }) = message else { continue };
                if job == Job::Sort {
                    line.clear();
                    [key, b"\t", value].iter().for_each(|piece| line.extend_from_slice(piece));
                    digest.add(&line, 1);
                } else {
                    digest.add(key, u64::from_be_bytes(value.try_into()?));
                }
            }
            buffer.drain(..used);
        }
        if !done {
            return Err("the child did not end with DONE".into());
        }
        if self.replay == Replay::WordCount {
            // A combiner may give a word more than once.
            digest.lines = digest.lines.min(self.expected.lines);
        }
        digest.expect(self.expected)
    }
}
