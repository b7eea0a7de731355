//! The real command is killed, meets a failing call, or fills the disk, at each of its changes to files in turn.
#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;
use std::sync::LazyLock;

use crate::sandbox::{Sandbox, succeeded};
use crate::support::conformance::model::{Owned, cell, puts};

static SHIM: LazyLock<PathBuf> = LazyLock::new(|| {
    let library = Path::new(env!("CARGO_TARGET_TMPDIR")).join("libfaults.so");
    let mut rustc = Command::new(Path::new(env!("CARGO")).with_file_name("rustc"));
    rustc
        .args(["--edition=2024", "--crate-type=cdylib", "-Dwarnings", "tests/table/faults/shim.rs", "-o"])
        .arg(&library);
    succeeded(rustc.current_dir(env!("CARGO_MANIFEST_DIR")).output().unwrap());
    library
});

/// The table's cells, or `None` if there is no table.
fn state(sandbox: &Sandbox) -> Option<Vec<Owned>> {
    let table = sandbox.table("t");
    table.store.list().unwrap().contains(&table.name).then(|| table.all())
}

/// Runs `command` on copies of `before`, under every fault at every point. There must be `fewest_points` or more.
fn survives(before: &Sandbox, command: &str, fewest_points: u32) {
    let fresh = || Sandbox::copy_of(&before.path("tables"));
    let undisturbed = fresh();
    undisturbed.bytes(command);
    let (old, new) = (state(before), state(&undisturbed));
    for fault in ["kill", "fail", "full"] {
        for point in 0.. {
            let sandbox = fresh();
            let mut spoiled = sandbox.command(command);
            spoiled.env("LD_PRELOAD", &*SHIM).env("FAULT", fault).env("FAULT_AT", point.to_string());
            let output = spoiled.output().unwrap();
            let said = String::from_utf8_lossy(&output.stderr);
            if !said.contains("fault injected") {
                assert!(point >= fewest_points, "only {point} points were reached: {said}");
                println!("{command}: {fault} at {point} points");
                break;
            }
            let (found, place) = (state(&sandbox), format!("{fault} at {point}: {said}"));
            assert!(found == new || found == old && !output.status.success(), "{place}");
            assert!(fault == "kill" || output.status.success() || said.contains("(os error"), "{place}");

            if found != new || found.is_some() == old.is_some() {
                sandbox.bytes(command);
            }
            assert!(state(&sandbox) == new, "after a rerun, {place}");
            if new.is_none() {
                // What a drop leaves goes with the next one.
                sandbox.subject().table("t", &["f"], &[]).store.remove("t").unwrap();
                assert_eq!(sandbox.files(""), [] as [PathBuf; 0], "{place}");
                continue;
            }
            let table = sandbox.impatient("t");
            table.store.compact("t").unwrap();
            let (files, needed) = (sandbox.files("t"), table.store.files("t").unwrap().paths);
            assert!(files.len() == needed.len() + 1 && state(&sandbox) == new, "leftovers {files:#?} after {place}");
        }
    }
}

fn with_commits(commits: u8) -> Sandbox {
    let sandbox = Sandbox::new();
    let table = sandbox.subject().table("t", &["f", "g"], &[]);
    for number in 0..commits {
        table.run(&format!("job-{number}"), &puts(&[cell([number], "f", 1, "v"), cell("0", "g", 1, [number])]));
    }
    sandbox
}

fn load_command(sandbox: &Sandbox, rows: usize, width: usize) -> String {
    let mut rng = fastrand::Rng::with_seed(6);
    let lines: String = (0..rows).map(|n| format!("1\t{}\t{}\t{n:width$}\n", rng.u8(..), ["f", "g"][n % 2])).collect();
    fs::write(sandbox.path("input"), lines).unwrap();
    format!("load t {} -D hyperpipes.task.memory.mb=1", sandbox.path("input").display())
}

#[test]
fn a_load_larger_than_its_memory_is_all_or_nothing() {
    let sandbox = with_commits(1);
    survives(&sandbox, &load_command(&sandbox, 24, 50_000), 40);
}

#[test]
fn a_commit_that_merges_small_files_is_all_or_nothing() {
    let sandbox = with_commits(11);
    survives(&sandbox, &load_command(&sandbox, 4, 1), 40);
}

#[test]
fn a_compaction_and_its_clean_up_never_change_the_cells() {
    survives(&with_commits(3), "compact t -D hyperpipes.store.retention.seconds=0", 25);
}

#[test]
fn a_table_is_created_and_dropped_whole() {
    survives(&Sandbox::new(), "create t f g", 5);
    survives(&with_commits(1), "drop t", 5);
}
