//! The examples that use tables, run unchanged on a store.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use hyperpipes::table::Scan;

use super::conformance::model::{Owned, by_family_name, cell, puts};
use super::conformance::{Subject, Table};
use super::hadoop::{CURRENT, Hadoop};
use super::java::output_of;

const HYPERPIPES: &str = env!("CARGO_BIN_EXE_hyperpipes");

/// `hyperpipes run`, or `hyperpipes submit` to the local job runner, for an example. `cargo test` builds the
/// examples unless it is given `--test`.
pub fn launch(how: &str, example: &str, settings: &[String]) -> Command {
    let mut command =
        if how == "submit" { Hadoop::local(CURRENT).command(HYPERPIPES) } else { Command::new(HYPERPIPES) };
    let program: PathBuf = Path::new(HYPERPIPES).with_file_name("examples").join(example);
    command.args([how, "-program"]).arg(program).args(settings.iter().flat_map(|setting| ["-D", setting]));
    command
}

/// The newest cells, as if written at time 0.
fn contents(table: &Table) -> Vec<Owned> {
    by_family_name(table.read(&Scan::default())).into_iter().map(|cell| Owned { timestamp: 0, ..cell }).collect()
}

/// Runs `ingest`, `cell_count` and `invert`. `how` is `run` or `submit`, and `settings` name the subject's store.
pub fn check_examples(subject: &Subject, how: &str, settings: &[String]) {
    let page = |n: usize| format!("page{:03}", n % 300);
    let (mut cells, mut inverted) = (Vec::new(), Vec::new());
    for n in 0..300 {
        for target in [n + 1, n + 2 + n % 100] {
            cells.push(cell(page(n), &format!("link:{}", page(target)), 0, "a link"));
            inverted.push(cell(page(target), &format!("from:{}", page(n)), 0, ""));
        }
        cells.push(cell(page(n), "title:", 0, format!("Page {n}")));
    }
    let folder = tempfile::tempdir().unwrap();
    let line = |Owned { row, family, qualifier, value, .. }: &Owned| {
        [row, &b"\t"[..], family.as_bytes(), b":", qualifier, b"\t", value, b"\n"].concat()
    };
    fs::write(folder.path().join("cells.txt"), cells.iter().rev().flat_map(line).collect::<Vec<_>>()).unwrap();
    for expected in [&mut cells, &mut inverted] {
        expected.sort_by_key(|cell| (cell.row.clone(), cell.family.clone(), cell.qualifier.clone()));
    }

    // Both split points are rows of both tables.
    let pages = subject.table(&format!("pages_{how}"), &["link", "title"], &["page100", "page200"]);
    let backlinks = subject.table(&format!("backlinks_{how}"), &["from"], &["page100", "page200"]);
    let job = |example, flags: String| {
        output_of(launch(how, example, settings).args(flags.split(' ')).current_dir(folder.path()))
    };
    job("ingest", format!("-input cells.txt -D hypertable.table.output={}", pages.name));
    assert_eq!(contents(&pages), cells);

    let source = format!("-D hypertable.table.name={}", pages.name);
    assert_eq!(job("cell_count", source.clone()), "link\t600\ntitle\t300\n");

    job("invert", format!("{source} -D hypertable.table.output={}", backlinks.name));
    assert_eq!(contents(&backlinks), inverted);
}

/// Has `table copy` bring a table from the embedded store to the store at `address` and back, with its versions.
pub fn check_copy(subject: &Subject, address: &str) {
    let folder = tempfile::tempdir().unwrap();
    let local = folder.path().to_str().unwrap();
    let store = hyperpipes::table::open(local, &hyperpipes::Conf::new()).unwrap();
    let embedded =
        Subject::new(store.clone(), move |name, families, splits| store.create(name, families, splits).unwrap());
    let unit = subject.store.capabilities().time_unit;
    let one =
        |n: i64| cell(format!("{:04}", n / 6), ["a:q", "b"][n as usize / 3 % 2], (9 - n % 3) * unit, n.to_le_bytes());
    let cells: Vec<_> = (0..6000).map(one).collect();
    let original = embedded.table("original", &["a", "b"], &["0500"]);
    original.run("load", &puts(&cells));

    // It exists only if an earlier run made it.
    let _ = subject.store.remove("copied");
    for (table, from, copy, to) in [("original", local, "copied", address), ("copied", address, "returned", local)] {
        output_of(Command::new(HYPERPIPES).args(["table", "copy", table, copy, "--store", from, "--to", to]));
    }
    assert!(Table { store: subject.store.clone(), name: "copied".into() }.all() == cells);
    assert!(Table { name: "returned".into(), ..original }.all() == cells);
}
