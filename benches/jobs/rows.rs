//! What is compared with what, and the goal for each pair.

use std::fs::{self, File};
use std::io;
use std::process::Command;

use hyperpipes::Conf;
use hyperpipes::files::Location;

use crate::Result;
use crate::check::digest_parts;
use crate::inputs::{self, Data, Input};
use crate::measure::{Cost, measure};
use crate::programs::{Engine, Programs, Work};
use crate::replay::{CommandFile, Replay};

pub struct Row {
    pub name: &'static str,
    data: Data,
    kind: Kind,
    goals: Vec<Goal>,
}

enum Kind {
    Job { contenders: Vec<Contender>, reducers: u32, on_cluster: bool },
    Replay(Replay),
}

#[derive(Clone, Copy)]
struct Contender {
    name: &'static str,
    engine: Engine,
    /// A multiple of the row's input.
    times: f64,
}

const fn contender(name: &'static str, engine: Engine) -> Contender {
    Contender { name, engine, times: 1.0 }
}

const RUN: Contender = contender("run", Engine::Run);
const RUN_TENFOLD: Contender = Contender { name: "run-10x", times: 10.0, ..RUN };
const SUBMIT: Contender = contender("submit", Engine::Submit);
const JAVA_IO: Contender = contender("submit-java-io", Engine::SubmitJavaIo);
const JAVA: Contender = contender("java", Engine::Java);
const SUMMING: Contender = contender("java-summing", Engine::JavaSumming);
const CPP: Contender = contender("cpp", Engine::Cpp);
const DUCKDB: Contender = contender("duckdb", Engine::DuckDb);
/// The Rust child of a replay.
const CHILD: &str = "child";

#[derive(Clone, Copy)]
enum Goal {
    /// The first is at least this many times as fast as the second. 0 only reports the ratio.
    Faster(&'static str, &'static str, f64),
    /// The first takes at most this many times as long as the second.
    Within(&'static str, &'static str, f64),
    Milliseconds(&'static str, f64),
}

fn faster(ours: Contender, peer: Contender, times: f64) -> Goal {
    Goal::Faster(ours.name, peer.name, times)
}

pub fn all() -> Vec<Row> {
    let row = |name, data, contenders: &[Contender], reducers, goals: &[Goal]| {
        let on_cluster = str::starts_with(name, "cluster/");
        Row { name, data, kind: Kind::Job { contenders: contenders.into(), reducers, on_cluster }, goals: goals.into() }
    };
    let replay = |name, data, replay, times| Row {
        name,
        data,
        kind: Kind::Replay(replay),
        goals: vec![Goal::Faster(CHILD, CPP.name, times)],
    };
    let wide = |name, data, reducers| {
        row(name, data, &[RUN, DUCKDB, SUBMIT, JAVA], reducers, &[faster(RUN, DUCKDB, 0.0), faster(SUBMIT, JAVA, 0.0)])
    };
    let tenfold =
        |name, data| row(name, data, &[RUN, RUN_TENFOLD], 2, &[Goal::Within(RUN_TENFOLD.name, RUN.name, 12.0)]);
    let word_goals =
        [faster(SUBMIT, JAVA, 6.0), faster(SUBMIT, CPP, 6.0), faster(SUBMIT, SUMMING, 2.5), faster(JAVA_IO, JAVA, 4.0)];
    let sort_goals = [faster(SUBMIT, JAVA, 5.0), faster(SUBMIT, CPP, 5.0), faster(JAVA_IO, JAVA, 2.5)];
    vec![
        replay("replay/wordcount", Data::Text, Replay::WordCount, 10.0),
        replay("replay/identity", Data::Records, Replay::Identity, 5.0),
        replay("replay/sum", Data::Text, Replay::Sum, 20.0),
        row("run/wordcount", Data::Text, &[RUN, DUCKDB], 2, &[faster(RUN, DUCKDB, 1.5)]),
        row("run/sort", Data::Records, &[RUN, DUCKDB], 2, &[faster(RUN, DUCKDB, 1.5)]),
        row("run/three-lines", Data::ThreeLines, &[RUN], 2, &[Goal::Milliseconds(RUN.name, 50.0)]),
        row("hadoop/wordcount", Data::Text, &[SUBMIT, JAVA_IO, JAVA, SUMMING, CPP], 2, &word_goals),
        row("hadoop/sort", Data::Records, &[SUBMIT, JAVA_IO, JAVA, CPP], 2, &sort_goals),
        row("hadoop/three-lines", Data::ThreeLines, &[SUBMIT, JAVA], 2, &[faster(SUBMIT, JAVA, 0.0)]),
        wide("wide/small-records", Data::SmallRecords, 2),
        wide("wide/large-records", Data::LargeRecords, 2),
        wide("wide/shared-prefix", Data::SharedPrefix, 2),
        wide("wide/skewed-keys", Data::SkewedKeys, 2),
        wide("wide/200-reducers", Data::Records, 200),
        tenfold("tenfold/wordcount", Data::Text),
        tenfold("tenfold/sort", Data::Records),
        row("cluster/wordcount", Data::Text, &[SUBMIT, JAVA], 2, &[faster(SUBMIT, JAVA, 0.0)]),
        row("cluster/sort", Data::Records, &[SUBMIT, JAVA], 2, &[faster(SUBMIT, JAVA, 0.0)]),
    ]
}

impl Row {
    pub fn contenders(&self) -> Vec<&'static str> {
        match &self.kind {
            Kind::Job { contenders, .. } => contenders.iter().map(|contender| contender.name).collect(),
            Kind::Replay(_) => vec![CHILD, CPP.name],
        }
    }

    pub fn run(&self, programs: &Programs) -> Result {
        let options = programs.options;
        let wanted = |name: &&str| options.only.is_empty() || options.only.iter().any(|only| only == name);
        let mut results: Vec<_> = self.contenders().into_iter().filter(wanted).map(|name| (name, Vec::new())).collect();
        if results.is_empty() {
            return Ok(());
        }
        let input = self.input(programs, 1.0)?;
        let commands = match self.kind {
            Kind::Replay(replay) => Some(CommandFile::write(replay, &input, programs.folder.join("commands"))?),
            Kind::Job { .. } => None,
        };
        for _ in 0..options.runs {
            for (name, costs) in &mut results {
                let cost = match &commands {
                    Some(commands) => replay_once(name, commands, &input, programs),
                    None => self.job_once(name, programs),
                };
                costs.extend(cost.map_err(|error| format!("{name}: {error}"))?);
            }
        }
        println!("\n{}: {:.0} MB in, {} lines out", self.name, input.bytes as f64 / 1e6, input.expected.lines);
        self.report(&results);
        Ok(())
    }

    fn input(&self, programs: &Programs, times: f64) -> Result<Input> {
        inputs::make(self.data, programs.options.scale * times, programs.options, &programs.folder)
    }

    fn job_once(&self, name: &str, programs: &Programs) -> Result<Option<Cost>> {
        let Kind::Job { contenders, reducers, on_cluster } = &self.kind else { return Ok(None) };
        let Some(contender) = contenders.iter().find(|contender| contender.name == name) else { return Ok(None) };
        let input = self.input(programs, contender.times)?;
        let cluster = on_cluster.then(|| programs.cluster()).transpose()?;
        let (mut from, mut to) = (Location::local(&input.path)?, Location::local(programs.folder.join("output"))?);
        if let Some(cluster) = cluster {
            let root = Location::resolve(&cluster.hdfs, &Conf::new())?;
            (from, to) = (root.join(from.name()), root.join("output"));
            if from.status()?.is_none() {
                let mut copy = from.create()?;
                io::copy(&mut io::BufReader::with_capacity(1 << 20, File::open(&input.path)?), &mut copy)?;
                copy.finish()?;
            }
        }
        to.remove()?;
        let work = Work { input: &input, from: from.to_string(), to: to.to_string(), reducers: *reducers, cluster };
        let Some(mut command) = programs.command(contender.engine, &work)? else { return Ok(None) };
        let cost = time(name, &mut command, programs)?;
        digest_parts(&work.to, input.job)?.expect(input.expected)?;
        // Otherwise the disk would be writing this output during the next contender's run.
        to.remove()?;
        Ok(Some(cost))
    }

    fn report(&self, results: &[(&str, Vec<Cost>)]) {
        for (name, runs) in results {
            if runs.is_empty() {
                println!("  {name:<16}skipped: not installed, or no --cpp");
                continue;
            }
            let Cost { wall, cpu, memory } = Cost::median(runs);
            let all: Vec<_> = runs.iter().map(|run| format!("{:.3}", run.wall)).collect();
            // A cluster's tasks are not our descendants.
            let on_cluster = matches!(self.kind, Kind::Job { on_cluster: true, .. });
            let usage = if on_cluster { String::new() } else { format!("{cpu:8.3} s CPU {memory:6.0} MB") };
            println!("  {name:<16}{wall:8.3} s {usage}   ({})", all.join(" "));
        }
        let seconds = |wanted: &str| {
            let (_, runs) = results.iter().find(|(name, runs)| *name == wanted && !runs.is_empty())?;
            let cost = Cost::median(runs);
            Some(if matches!(self.kind, Kind::Replay(_)) { cost.cpu } else { cost.wall })
        };
        self.goals.iter().filter_map(|goal| goal.judge(seconds)).for_each(|verdict| println!("  {verdict}"));
    }
}

impl Goal {
    fn judge(self, seconds: impl Fn(&str) -> Option<f64>) -> Option<String> {
        let verdict = |met| if met { "met" } else { "MISSED" };
        Some(match self {
            Self::Faster(ours, peer, least) => {
                let ratio = seconds(peer)? / seconds(ours)?;
                let goal = if least > 0.0 {
                    format!("; at least {least}: {}", verdict(ratio >= least))
                } else {
                    String::new()
                };
                format!("{ours} is {ratio:.2} times as fast as {peer}{goal}")
            }
            Self::Within(ours, base, most) => {
                let ratio = seconds(ours)? / seconds(base)?;
                format!("{ours} takes {ratio:.2} times as long as {base}; at most {most}: {}", verdict(ratio <= most))
            }
            Self::Milliseconds(ours, most) => {
                let taken = seconds(ours)? * 1e3;
                format!("{ours} takes {taken:.1} ms; under {most}: {}", verdict(taken < most))
            }
        })
    }
}

fn replay_once(name: &str, commands: &CommandFile, input: &Input, programs: &Programs) -> Result<Option<Cost>> {
    let program = if name == CHILD { Some(programs.example(input.job)) } else { programs.cpp()? };
    let Some(program) = program else { return Ok(None) };
    let cost = time(name, &mut commands.command(&program), programs)?;
    commands.check(input.job)?;
    Ok(Some(cost))
}

/// Runs a contender in a scratch folder, and keeps what it prints beside that.
fn time(name: &str, command: &mut Command, programs: &Programs) -> Result<Cost> {
    let scratch = programs.folder.join("scratch");
    fs::create_dir_all(&scratch)?;
    command.current_dir(scratch);
    if programs.options.show {
        println!("{command:?}");
    }
    measure(command, &programs.folder.join(format!("{name}.log")))
}
