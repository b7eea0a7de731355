//! Times every `table` command on the embedded store, beside DuckDB where that does the same work.
//!
//! `cargo bench --bench tables [-- SHAPE...]`. docs/benchmarks.md gives the method.

mod inputs;
#[path = "../jobs/measure.rs"]
mod measure;

use std::fs;
use std::path::Path;
use std::process::Command;

use inputs::{Digest, FAMILIES, Input, PATTERN, Shape};
use measure::{Cost, measure};

type Result<T = ()> = std::result::Result<T, Box<dyn std::error::Error>>;

const ROUNDS: usize = 3;
const SORTED: Shape = Shape { name: "sorted", cells: 10_000_000, loads: 1, shuffled: false, one_row: false };
const SHAPES: [Shape; 5] = [
    Shape { name: "small", cells: 1000, ..SORTED },
    SORTED,
    Shape { name: "shuffled", shuffled: true, ..SORTED },
    Shape { name: "many-runs", cells: 500_000, loads: 499, ..SORTED },
    Shape { name: "wide-row", cells: 1_000_000, shuffled: true, one_row: true, ..SORTED },
];

/// One line of the results. Its cost is that of all its commands together.
struct Step {
    name: &'static str,
    ours: Vec<String>,
    duckdb: Vec<String>,
    prints: Prints,
}

enum Prints {
    Anything,
    Number(usize),
    Cells(Digest),
}

fn steps(shape: &Shape, input: &Input) -> Vec<Step> {
    let step = |name, ours: &str, sql: Option<String>, prints| Step {
        name,
        ours: vec![ours.into()],
        duckdb: sql.into_iter().collect(),
        prints,
    };
    let alone = |name, ours: &str| step(name, ours, None, Prints::Anything);
    // DuckDB is asked to sort only what is out of order.
    let order = |needed| if needed { "ORDER BY r, c" } else { "" };
    let plain = "delim '\t', header false, quote '', escape ''";
    let load = |file| {
        let options = "delim='\t', header=false, quote='', escape='', auto_detect=false";
        let cells = format!("read_csv('{file}', {options}, columns={{r: 'VARCHAR', c: 'VARCHAR', v: 'VARCHAR'}})");
        format!("COPY (FROM {cells} {}) TO 'duckdb/{file}' (FORMAT parquet, COMPRESSION lz4)", order(shape.shuffled))
    };
    let stored = "read_parquet('duckdb/*')";
    let print = |filter: &str| {
        Some(format!("COPY (FROM {stored} {filter} {}) TO '/dev/stdout' (FORMAT csv, {plain})", order(shape.loads > 1)))
    };
    let (dump, (row, in_row), all) = ("dump t --no-timestamps --no-header", &input.row, input.all);
    vec![
        alone("create", &format!("create t {}", FAMILIES.join(" "))),
        Step {
            name: "load",
            ours: input.files.iter().map(|file| format!("load t {file}")).collect(),
            duckdb: input.files.iter().map(load).collect(),
            prints: Prints::Anything,
        },
        alone("list", "list"),
        alone("show", "show t"),
        alone("splits", "splits t"),
        step("count", "count t", Some(format!("SELECT count(*) FROM {stored}")), Prints::Number(all.lines)),
        step(
            "count --by-row",
            "count t --by-row",
            Some(format!("SELECT count(DISTINCT r) FROM {stored}")),
            Prints::Number(all.lines / in_row.lines),
        ),
        step("dump", dump, print(""), Prints::Cells(all)),
        step(
            "scan --row",
            &format!("scan t --row {row}"),
            print(&format!("WHERE r = '{row}'")),
            Prints::Cells(*in_row),
        ),
        step(
            "scan --value-regexp",
            &format!("scan t --value-regexp {PATTERN}"),
            print(&format!("WHERE regexp_matches(v, '{PATTERN}')")),
            Prints::Cells(input.matching),
        ),
        alone("copy", "copy t u"),
        alone("compact", "compact t"),
        step("count, compacted", "count t", None, Prints::Number(all.lines)),
        step("dump, compacted", dump, None, Prints::Cells(all)),
        alone("drop", "drop t"),
    ]
}

/// Runs commands in `folder`, and checks what the last one prints.
fn run(commands: impl Iterator<Item = Command>, folder: &Path, prints: &Prints) -> Result<Cost> {
    let (log, mut total) = (folder.join("printed"), Cost { wall: 0.0, cpu: 0.0, memory: 0.0 });
    for mut command in commands {
        let Cost { wall, cpu, memory } = measure(command.current_dir(folder), &log)?;
        total = Cost { wall: total.wall + wall, cpu: total.cpu + cpu, memory: total.memory.max(memory) };
    }
    let is_right = match *prints {
        Prints::Anything => true,
        Prints::Number(number) => fs::read_to_string(&log)?.trim() == number.to_string(),
        Prints::Cells(cells) => Digest::of(&log)? == cells,
    };
    fs::remove_file(log)?;
    if is_right { Ok(total) } else { Err("WRONG OUTPUT".into()) }
}

fn hyperpipes(words: &str) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_hyperpipes"));
    command.arg("table").args(words.split(' '));
    command
}

fn duckdb(sql: &str) -> Command {
    let mut command = Command::new("duckdb");
    command.args(["-bail", "-noheader", "-list", "-c", sql]);
    command
}

fn time(shape: &Shape, with_duckdb: bool) -> Result {
    let scratch = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let folder = scratch.path();
    let steps = steps(shape, &shape.write(folder)?);
    let mut costs = vec![(Vec::new(), Vec::new()); steps.len()];
    for _ in 0..ROUNDS {
        fs::create_dir(folder.join("duckdb"))?;
        for (step, (ours, theirs)) in steps.iter().zip(&mut costs) {
            let named = |who| move |error| format!("{who}, {}, {}: {error}", shape.name, step.name);
            let commands = step.ours.iter().map(|words| hyperpipes(words));
            ours.push(run(commands, folder, &step.prints).map_err(named("hyperpipes"))?);
            if with_duckdb && !step.duckdb.is_empty() {
                let commands = step.duckdb.iter().map(|sql| duckdb(sql));
                theirs.push(run(commands, folder, &step.prints).map_err(named("DuckDB"))?);
            }
        }
        ["tables", "duckdb"].iter().try_for_each(|name| fs::remove_dir_all(folder.join(name)))?;
    }
    println!("\n{}: {} cells", shape.name, shape.cells);
    println!(
        "{:<22}{:>10}{:>10}{:>6}{:>14}{:>10}{:>6}{:>8}",
        "", "ms", "CPU", "MB", "DuckDB: ms", "CPU", "MB", "ratio"
    );
    let figures = |cost: Cost| format!("{:>10.1}{:>10.1}{:>6.0}", cost.wall * 1e3, cost.cpu * 1e3, cost.memory);
    for (step, (ours, theirs)) in steps.iter().zip(&costs) {
        let ours = Cost::median(ours);
        let peer = (!theirs.is_empty()).then(|| Cost::median(theirs));
        let peer = peer.map(|peer| format!("    {}{:>8.2}", figures(peer), peer.wall / ours.wall));
        println!("{:<22}{}{}", step.name, figures(ours), peer.unwrap_or_default());
    }
    Ok(())
}

fn main() -> Result {
    let names: Vec<_> = std::env::args().skip(1).filter(|argument| argument != "--bench").collect();
    let known = SHAPES.map(|shape| shape.name);
    if let Some(name) = names.iter().find(|name| !known.contains(&name.as_str())) {
        return Err(format!("{name} is not one of {}", known.join(", ")).into());
    }
    let version = Command::new("duckdb").arg("-version").output().ok().filter(|output| output.status.success());
    match &version {
        Some(version) => print!("DuckDB {}", String::from_utf8_lossy(&version.stdout)),
        None => println!("DuckDB is skipped: there is no duckdb on the PATH"),
    }
    let chosen = SHAPES.iter().filter(|shape| names.is_empty() || names.iter().any(|name| name == shape.name));
    chosen.into_iter().try_for_each(|shape| time(shape, version.is_some()))
}
