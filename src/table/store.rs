//! The one interface to every store.

use super::{CellBatch, Mutation, Scan};
use crate::error::{Error, Result};

/// A place that holds tables. Calls block, and are made once per batch or less.
pub trait Store: Send + Sync {
    /// What this kind of store guarantees and can hold.
    fn capabilities(&self) -> Capabilities;

    /// The visibility labels that this store's scans are authorized for. With none, they see only unlabelled cells.
    fn scan_labels(&self) -> &[Vec<u8>] {
        &[]
    }

    /// The table as it is now. A missing table is an error that names it.
    fn describe(&self, table: &str) -> Result<TableInfo>;

    /// The pieces from which a job's splits are made: `info`'s tablets, unless the store can do better.
    ///
    /// A store that can will cut large tablets, aiming at `wanted` pieces or more, and count only the
    /// bytes that `scan` reads.
    fn divide(&self, _table: &str, info: TableInfo, _scan: &Scan, _wanted: usize) -> Result<Vec<Tablet>> {
        Ok(info.tablets)
    }

    /// Starts a scan, of [`TableInfo::snapshot`] if one is given, else of the table as it is now.
    fn scan(&self, table: &str, snapshot: Option<u64>, scan: &Scan) -> Result<Box<dyn Scanner>>;

    /// How many cells `scan` would return now, if the store can tell without reading them.
    fn known_count(&self, _table: &str, _scan: &Scan) -> Result<Option<u64>> {
        Ok(None)
    }

    /// Starts writing for one attempt, with about `memory` bytes of buffers.
    fn writer(&self, table: &str, attempt: &Attempt, memory: usize) -> Result<Box<dyn Writer>>;

    /// Keeps or discards what was written. Repeating a call does no harm.
    /// A store that is not atomic has nothing to do.
    fn settle(&self, table: &str, outcome: Outcome<'_>) -> Result;

    /// The names of the tables, in order.
    fn list(&self) -> Result<Vec<String>>;

    /// Creates a table with its split points, which are sorted and distinct.
    fn create(&self, table: &str, families: &[Family], splits: &[Vec<u8>]) -> Result;

    /// Removes a table and its cells.
    fn remove(&self, table: &str) -> Result;

    /// Rewrites a table without its deleted cells and surplus versions.
    fn compact(&self, table: &str) -> Result;

    /// The Parquet files that hold a table, in a store that has such files.
    fn files(&self, table: &str) -> Result<TableFiles> {
        Err(Error::Unsupported(format!("the table {table} has no Parquet files: only the embedded store has")))
    }
}

/// A scan under way. Rows rise; within a row each family's cells come together, by qualifier and
/// newest first. The order of a row's families is the store's own.
pub trait Scanner: Send {
    /// Replaces the contents of `batch` with the next cells, or returns `false` at the end.
    ///
    /// A batch may end inside a row. A scan that is working but has found nothing returns an empty
    /// batch every few seconds at least, which keeps its task alive.
    fn next_batch(&mut self, batch: &mut CellBatch) -> Result<bool>;

    /// An estimate of the part that has been read, from 0 to 1.
    fn progress(&self) -> f32;
}

/// One attempt's writes. Mutations may come in any order of rows; sorted rows are the fast case.
/// Of two puts with the same key and timestamp the later wins.
pub trait Writer: Send {
    /// Buffers one mutation. What the store cannot hold exactly is an error that names the cell.
    fn write(&mut self, mutation: &Mutation<'_>) -> Result;

    /// Returns once every write is acknowledged. Dropping a writer instead sends nothing more.
    fn finish(self: Box<Self>) -> Result;
}

/// What a kind of store guarantees and can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Capabilities {
    /// Whether a job's writes appear all at once at [`Outcome::CommitJob`], and never otherwise.
    pub atomic: bool,
    /// The finest timestamp step, in nanoseconds.
    pub time_unit: i64,
    /// Which tablet holds a row that equals a split point.
    pub boundary: Boundary,
    /// Whether cells can carry visibility labels.
    pub labels: bool,
}

/// Which tablet holds a row that equals a split point.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Boundary {
    /// The one before it: tablets are (start, end].
    Left,
    /// The one after it: tablets are [start, end).
    Right,
}

/// A column family.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Family {
    /// Its name.
    pub name: String,
    /// How many versions of a cell it keeps. `None` means all.
    pub max_versions: Option<u32>,
}

/// A table at one moment.
#[derive(Clone, Debug)]
pub struct TableInfo {
    /// The declared families, or `None` in a store where any family may be used.
    pub families: Option<Vec<Family>>,
    /// The tablets in row order. There is at least one, and only the last has no end.
    pub tablets: Vec<Tablet>,
    /// Names this state of the table, in a store that can read it again later.
    pub snapshot: Option<u64>,
    /// Whether a repeated write counts twice, as with a counter or a combiner.
    pub accumulates: bool,
}

impl TableInfo {
    /// The split points between the tablets.
    pub fn splits(&self) -> Vec<Vec<u8>> {
        self.tablets.iter().filter_map(|tablet| tablet.end.clone()).collect()
    }

    /// Refuses a family that the table does not have.
    pub fn check_family(&self, table: &str, family: &str) -> Result {
        match &self.families {
            Some(families) if !families.iter().any(|known| known.name == family) => {
                Err(Error::Store(no_such_family(table, family, families)))
            }
            _ => Ok(()),
        }
    }
}

/// Says that `family` is not among a table's `families`.
pub(crate) fn no_such_family(table: &str, family: &str, families: &[Family]) -> String {
    let names: Vec<_> = families.iter().map(|known| known.name.as_str()).collect();
    format!("the table {table} has no family {family:?}; it has {}", names.join(", "))
}

/// The Parquet files of a table.
#[derive(Clone, Debug)]
pub struct TableFiles {
    /// Local paths or `hdfs://` URIs.
    pub paths: Vec<String>,
    /// Whether they hold exactly the table's cells. If not, they may also hold deletes and the cells those hide.
    pub compacted: bool,
}

/// A range of rows that is stored and served together.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Tablet {
    /// The split point after it.
    pub end: Option<Vec<u8>>,
    /// The hosts on which reading it is local.
    pub hosts: Vec<String>,
    /// Its size in bytes, where the store knows it.
    pub bytes: Option<u64>,
}

/// One attempt at one task of one execution. Each name holds only letters, digits, `_` and `-`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Attempt {
    /// Unique to the execution.
    pub job: String,
    /// The same for all attempts at a task, such as `r_000002`.
    pub task: String,
    /// Counts the task's attempts.
    pub number: u32,
}

impl Attempt {
    /// From Hadoop's id for an attempt of `job`, such as `attempt_1700000000000_0001_r_000002_0`.
    pub fn parse(job: &str, id: &str) -> Result<Self> {
        let parts = || {
            let [number, index, phase] = id.rsplit('_').take(3).collect::<Vec<_>>().try_into().ok()?;
            let task = format!("{phase}_{:06}", index.parse::<u32>().ok().filter(|_| matches!(phase, "m" | "r"))?);
            Some(Self { job: job.into(), task, number: number.parse().ok()? })
        };
        parts().ok_or_else(|| Error::Config(format!("{id:?} is not the id of a task attempt")))
    }
}

/// A decision on what was written.
#[derive(Clone, Copy, Debug)]
pub enum Outcome<'a> {
    /// This attempt's writes, if it made any, stand for its task in place of any other attempt's.
    CommitAttempt(&'a Attempt),
    /// This attempt's writes are discarded.
    AbortAttempt(&'a Attempt),
    /// The committed attempts of the job with this name become part of the table.
    CommitJob(&'a str),
    /// Nothing that the job with this name wrote will become part of the table.
    AbortJob(&'a str),
}
