//! Times a scan of the embedded store on one core, beside bare decoding of the same Parquet files.
//!
//! `cargo bench --bench scan [-- CELLS]`. Every reader visits each cell's row, qualifier, timestamp and value, and
//! their sums must agree. Only the scan verifies checksums and puts the families' cells in row order.

use std::fs::File;
use std::time::{Duration, Instant};

use hyperpipes::table::{self, Attempt, CellBatch, Family, Outcome, Scan, Store};
use hyperpipes::{Cell, Change, Conf, Mutation, Result};
use parquet::column::reader::get_typed_column_reader;
use parquet::data_type::{ByteArrayType, Int64Type};
use parquet::file::reader::{FileReader, RowGroupReader, SerializedFileReader};

const ROUNDS: usize = 5;
const STRING_COLUMNS: [usize; 3] = [0, 2, 4];
const TIMESTAMP_COLUMN: usize = 3;

fn main() -> Result {
    let cells = std::env::args().find_map(|argument| argument.parse().ok()).unwrap_or(10_000_000);
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?;
    let store = table::open(&folder.path().to_string_lossy(), &Conf::new())?;
    println!(
        "| Table of {cells} cells | Scan | Parquet's column reader | Ratio | Parquet's pages, walked in place | Ratio |"
    );
    println!("|---|---|---|---|---|---|");
    for (name, families, runs) in
        [("one family", 1, 1), ("five families", 5, 1), ("one family in four overlapping runs", 1, 4)]
    {
        fill(&*store, name, cells, families, runs)?;
        let files = store.files(name)?.paths;
        let readers: [&dyn Fn() -> Result<u64>; 3] =
            [&|| scan(&*store, name), &|| each_group(&files, read_columns), &|| each_group(&files, walk_pages)];
        let (mut best, mut sums) = ([Duration::MAX; 3], Vec::new());
        for _ in 0..ROUNDS {
            for (reader, best) in readers.iter().zip(&mut best) {
                let start = Instant::now();
                sums.push(reader()?);
                *best = start.elapsed().min(*best);
            }
        }
        assert!(sums.iter().all(|&sum| sum == sums[0]), "the readers disagree: {sums:?}");
        let [ours, columns, pages] = best.map(|time| time.as_secs_f64());
        println!(
            "| {name} | {ours:.3} s | {columns:.3} s | {:.2} | {pages:.3} s | {:.2} |",
            ours / columns,
            ours / pages
        );
        store.remove(name)?;
    }
    Ok(())
}

/// Cells of about 50 bytes, five to a row. Rows go to the runs at random, as a hash partitioner sends them.
fn fill(store: &dyn Store, table: &str, cells: usize, families: usize, runs: usize) -> Result {
    let families: Vec<_> = (0..families).map(|n| Family { name: format!("f{n}"), max_versions: None }).collect();
    store.create(table, &families, &[])?;
    let attempts: Vec<_> =
        (0..runs).map(|n| Attempt { job: "fill".into(), task: format!("r_{n}"), number: 0 }).collect();
    let mut writers =
        attempts.iter().map(|attempt| store.writer(table, attempt, 64 << 20)).collect::<Result<Vec<_>, _>>()?;
    let mut rng = fastrand::Rng::with_seed(1);
    for number in 0..cells / 5 {
        let (row, writer) = (format!("user{:012}", number * 7), &mut writers[rng.usize(..runs)]);
        for (column, qualifier) in ["address", "city", "email", "name", "phone"].into_iter().enumerate() {
            let value = format!("{qualifier} {:x} {}", rng.u32(..), rng.u16(..));
            let (row, family, qualifier) =
                (row.as_bytes(), &families[column % families.len()].name, qualifier.as_bytes());
            let cell = Cell { row, family, qualifier, timestamp: 1 << 60, value: value.as_bytes(), visibility: &[] };
            writer.write(&Mutation { change: Change::Put, cell })?;
        }
    }
    for (writer, attempt) in writers.into_iter().zip(&attempts) {
        writer.finish()?;
        store.settle(table, Outcome::CommitAttempt(attempt))?;
    }
    Ok(store.settle(table, Outcome::CommitJob("fill"))?)
}

#[inline]
fn weigh(string: &[u8]) -> u64 {
    string.len() as u64 + u64::from(string.last().copied().unwrap_or_default())
}

fn scan(store: &dyn Store, table: &str) -> Result<u64> {
    let (mut scanner, mut batch, mut sum) = (store.scan(table, None, &Scan::default())?, CellBatch::default(), 0);
    while scanner.next_batch(&mut batch)? {
        for cell in batch.iter() {
            sum += weigh(cell.row) + weigh(cell.qualifier) + weigh(cell.value) + (cell.timestamp >> 56) as u64;
        }
    }
    Ok(sum)
}

fn each_group(files: &[String], read: fn(&dyn RowGroupReader) -> Result<u64>) -> Result<u64> {
    let mut sum = 0;
    for path in files {
        let file = SerializedFileReader::new(File::open(path)?)?;
        for group in 0..file.num_row_groups() {
            sum += read(&*file.get_row_group(group)?)?;
        }
    }
    Ok(sum)
}

fn read_columns(group: &dyn RowGroupReader) -> Result<u64> {
    let records = group.metadata().num_rows() as usize;
    let (mut strings, mut timestamps, mut sum) = (Vec::with_capacity(records), Vec::with_capacity(records), 0);
    for column in STRING_COLUMNS {
        let mut reader = get_typed_column_reader::<ByteArrayType>(group.get_column_reader(column)?);
        reader.read_records(records, None, None, &mut strings)?;
        sum += strings.drain(..).map(|string| weigh(string.data())).sum::<u64>();
    }
    let mut reader = get_typed_column_reader::<Int64Type>(group.get_column_reader(TIMESTAMP_COLUMN)?);
    reader.read_records(records, None, None, &mut timestamps)?;
    Ok(sum + timestamps.iter().map(|timestamp| (timestamp >> 56) as u64).sum::<u64>())
}

/// The least that any reader must do: decompress each page and step through it.
fn walk_pages(group: &dyn RowGroupReader) -> Result<u64> {
    let mut sum = 0;
    for column in STRING_COLUMNS {
        for page in group.get_column_page_reader(column)? {
            let page = page?;
            let mut rest = &page.buffer()[..];
            while let Some((&length, after)) = rest.split_first_chunk() {
                let string;
                (string, rest) = after.split_at(u32::from_le_bytes(length) as usize);
                sum += weigh(string);
            }
        }
    }
    for page in group.get_column_page_reader(TIMESTAMP_COLUMN)? {
        sum += page?.buffer().as_chunks().0.iter().map(|&bytes| u64::from_le_bytes(bytes) >> 56).sum::<u64>();
    }
    Ok(sum)
}
