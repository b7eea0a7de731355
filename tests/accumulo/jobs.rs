//! The examples on Accumulo, under `run` and `submit`.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use fastrand::Rng;
use hyperpipes::conf::keys;
use hyperpipes::table::cut_file;

use crate::cluster::{self, T, add_user, address, ask, ask_with, create, for_java, hex};
use crate::support::conformance::model::{Owned, cell, puts};
use crate::support::hadoop::{CURRENT, Hadoop};

const HYPERPIPES: &str = env!("CARGO_BIN_EXE_hyperpipes");

/// Runs examples in a folder of its own.
struct Runner {
    how: &'static str,
    login: String,
    folder: tempfile::TempDir,
}

impl Runner {
    fn new(how: &'static str, login: &str) -> Self {
        Self { how, login: login.into(), folder: tempfile::tempdir().unwrap() }
    }

    /// `flags` have spaces between them. Returns all that was printed, as an error if the job failed.
    fn run(&self, example: &str, flags: &str) -> Result<String, String> {
        let mut command = match self.how {
            "submit" => Hadoop::local(CURRENT).command(HYPERPIPES),
            _ => Command::new(HYPERPIPES),
        };
        let program = Path::new(HYPERPIPES).with_file_name("examples").join(example);
        command.current_dir(&self.folder).env("TMPDIR", self.folder.path()).args([self.how, "-program"]).arg(program);
        let temporary = self.folder.path().join("hadoop");
        for (key, value) in [
            (keys::STORE, address()),
            (keys::ACCUMULO_PROPERTIES, &self.login),
            ("hadoop.tmp.dir", temporary.to_str().unwrap()),
        ] {
            command.args(["-D", &format!("{key}={value}")]);
        }
        let output = command.args(flags.split_whitespace()).output().unwrap();
        let printed = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
        if output.status.success() { Ok(printed) } else { Err(printed) }
    }

    fn write(&self, name: &str, bytes: impl AsRef<[u8]>) {
        fs::write(self.folder.path().join(name), bytes).unwrap();
    }

    fn part(&self, output: &str, number: usize) -> Vec<u8> {
        fs::read(self.folder.path().join(format!("{output}/part-{number:05}"))).unwrap()
    }
}

fn without_time(cell: &str) -> &str {
    cell.rsplit_once(',').unwrap().0
}

fn ingests_twice_and_counts_once(how: &'static str) {
    let runner = Runner::new(how, cluster::root_login());
    let table = format!("ingested_by_{how}");
    create(&table, &cluster::keeping(5), &["0300", "0600"]);
    let column = |n: usize| format!("{}:é{}", ["a", "a", "b"][n % 3], n % 3);
    let cells: Vec<_> = (0..3000).map(|n| cell(format!("{:04}", n / 3), &column(n), T, format!("v {n}"))).collect();
    let mut lines: Vec<_> = (0..3000).map(|n| format!("{:04}\t{}\tv {n}\n", n / 3, column(n))).collect();
    Rng::with_seed(1).shuffle(&mut lines);
    runner.write("cells.txt", lines.concat());

    let ingest = format!("-input cells.txt -D hypertable.table.output={table}");
    let printed = runner.run("ingest", &ingest).unwrap();
    assert!(printed.contains("3 reducers took 900 to 1197 records"), "{printed}");
    let (stored, expected) = (ask(&format!("scan {table}")), cells.iter().map(for_java).collect::<Vec<_>>());
    assert!(stored.iter().map(|cell| without_time(cell)).eq(expected.iter().map(|cell| without_time(cell))));

    runner.run("ingest", &format!("{ingest} -reduces 0")).unwrap();
    assert_eq!(ask(&format!("scan {table}")).len(), 6000);
    runner
        .run(
            "cell_count",
            &format!("-D hypertable.table.name={table} -D hypertable.table.columns.all=true -output counts"),
        )
        .unwrap();
    assert_eq!(runner.part("counts", 0), b"a\t2000\nb\t1000\n");
}

#[test]
fn run_ingests_twice_and_counts_once() {
    ingests_twice_and_counts_once("run");
}

#[test]
fn submit_ingests_twice_and_counts_once() {
    ingests_twice_and_counts_once("submit");
}

fn files_under(folder: &Path) -> Vec<PathBuf> {
    let entries = fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().path());
    entries.flat_map(|path| if path.is_dir() { files_under(&path) } else { vec![path] }).collect()
}

fn keeps_labels_and_the_password_safe(how: &'static str) {
    let (user, password) = (format!("{how}_user"), format!("{how}-Secret-7"));
    let runner = Runner::new(how, &add_user(&user, &password, &["A", "B"]));
    let (source, target) = (format!("links_{how}"), format!("backlinks_{how}"));
    let link = |label: &str| Owned { visibility: label.into(), ..cell("page", &format!("link:to{label}"), T, "") };
    create(&source, "", &[]).run("load", &puts(&["", "A", "B"].map(link)));
    create(&target, "", &[]);
    ask(&format!("grant {source} {user} READ"));
    ask(&format!("grant {target} {user} WRITE"));
    let reading = format!("-D hypertable.table.name={source} -D hypertable.table.columns=link");
    let invert = |flags: &str| runner.run("invert", &format!("{reading} -D hypertable.table.output={target} {flags}"));
    let stored = || -> Vec<_> {
        let cells = ask_with(&format!("scan {target}"), ["A".into()]);
        cells.iter().map(|cell| without_time(cell).to_owned()).collect()
    };
    let backlink =
        |row, label| ["to".to_owned() + row, "from".into(), "page".into(), label, "".into()].map(hex).join(",");

    let mut printed = invert("").unwrap_err();
    assert!(printed.contains(keys::OUTPUT_VISIBILITY), "{printed}");
    assert_eq!(stored(), [""; 0]);
    printed += &invert("-D hyperpipes.authorizations=").unwrap();
    assert_eq!(stored(), [backlink("", "".into())]);
    // This keeps all that the tasks were sent: their configuration and their splits.
    let kept = "-D mapreduce.pipes.commandfile.preserve=true";
    printed += &invert(&format!("-D hyperpipes.authorizations=A -D hyperpipes.output.visibility=A {kept}")).unwrap();
    assert_eq!(stored(), [backlink("", "".into()), backlink("", "A".into()), backlink("A", "A".into())]);

    let left: Vec<_> = files_under(runner.folder.path()).iter().flat_map(fs::read).collect();
    let holds = |bytes: &[u8], text: &str| memchr::memmem::find(bytes, text.as_bytes()).is_some();
    assert!(left.iter().any(|bytes| holds(bytes, keys::ACCUMULO_PROPERTIES)), "no task's configuration was kept");
    assert!(!left.iter().any(|bytes| holds(bytes, &password)) && !printed.contains(&password));
}

#[test]
fn run_keeps_labels_and_the_password_safe() {
    keeps_labels_and_the_password_safe("run");
}

#[test]
fn submit_keeps_labels_and_the_password_safe() {
    keeps_labels_and_the_password_safe("submit");
}

#[test]
fn range_partitions_agree_with_accumulos_class_on_every_key() {
    let mut rng = Rng::with_seed(11);
    // Whole characters, and the bytes at which UTF-8 goes wrong.
    let mut pieces: Vec<Vec<u8>> = ["\0", "a", "g", "p", "é", "€", "😀", "long shared prefix"].map(Vec::from).into();
    pieces.extend(b"\x80\x8f\x90\x9f\xa0\xbf\xc0\xc2\xe0\xe2\xed\xef\xf0\xf4\xf5\xff".map(|byte| vec![byte]));
    let key = |_| (0..rng.usize(..6)).flat_map(|_| rng.choice(&pieces).unwrap().clone()).collect::<Vec<u8>>();
    let mut rows: Vec<_> = (0..40_000).map(key).collect();
    let points = [&b"p"[..], b"g", b"long shared prefixg", b"g", b"\xed\xa0"].map(Vec::from);
    rows.extend(points.clone());
    rows.sort();
    rows.dedup();

    let runner = Runner::new("run", cluster::root_login());
    runner.write("keys.txt", rows.iter().flat_map(|row| [row, &b"\tv\n"[..]].concat()).collect::<Vec<_>>());
    let cuts = cluster::file("cuts.txt", &cut_file::format(&points));
    for sub_bins in [1, 7] {
        let mut expected = vec![Vec::new(); 5 * sub_bins];
        for (row, part) in rows.iter().zip(ask_with(&format!("partition {cuts} {sub_bins}"), rows.iter().map(hex))) {
            expected[part.parse::<usize>().unwrap()].extend([row, &b"\tv\n"[..]].concat());
        }
        let flags = format!("-D {}={cuts} -D {}={sub_bins}", keys::CUT_FILE, keys::SUB_BINS);
        runner.run("sort", &format!("-input keys.txt -output out{sub_bins} {flags}")).unwrap();
        for (number, expected) in expected.iter().enumerate() {
            assert!(
                !expected.is_empty() && runner.part(&format!("out{sub_bins}"), number) == *expected,
                "part {number}"
            );
        }
    }
}

#[test]
fn sampling_evens_out_a_tablet_that_takes_most_rows() {
    let mut rng = Rng::with_seed(2);
    let mut link = |n| {
        let tablet = if rng.u8(..10) == 0 { rng.choice(['a', 'm', 'z']).unwrap() } else { 'h' };
        cell(format!("{:05}", n / 4), &format!("link:{tablet}{n:05}{}", rng.u16(..)), T, "")
    };
    create("skewed_links", "", &["02500"]).run("load", &puts(&(0..20_000).map(&mut link).collect::<Vec<_>>()));
    create("skewed_backlinks", "", &["g", "l", "s"]);
    let runner = Runner::new("run", cluster::root_login());
    let busiest = |sample| -> f64 {
        let flags = format!(
            "-D hypertable.table.name=skewed_links -D hypertable.table.columns=link -D hyperpipes.output.visibility= \
             -D hypertable.table.output=skewed_backlinks -D hyperpipes.partitioner.sample={sample}"
        );
        let printed = runner.run("invert", &flags).unwrap();
        printed.split_once("the busiest had ").unwrap().1.split(' ').next().unwrap().parse().unwrap()
    };
    let ratios = [busiest("true"), busiest("false")];
    assert!(ratios[0] <= 1.5 && ratios[1] > 3.0, "{ratios:?}");
    assert_eq!(ask("scan skewed_backlinks").len(), 20_000);
}
