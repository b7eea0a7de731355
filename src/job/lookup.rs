//! Reads chosen rows of any table, many at a time.

use std::ops::Range;

use super::{LookupScan, Reporter, Row};
use crate::error::Result;
use crate::table::{CellBatch, Column, RowRange, Scan};

/// A table opened by [`Task::table`](super::Task::table).
pub struct Lookup {
    start: LookupScan,
    reporter: Reporter,
    scan: Scan,
    batch: CellBatch,
    found: Found,
}

/// The rows that one look-up found.
#[derive(Default)]
pub struct Found {
    cells: CellBatch,
    rows: Vec<Range<usize>>,
}

impl Lookup {
    pub(super) fn new(start: LookupScan, reporter: Reporter) -> Self {
        Self { start, reporter, scan: Scan::default(), batch: CellBatch::default(), found: Found::default() }
    }

    /// Reads only these families.
    pub fn families(mut self, families: impl IntoIterator<Item = impl Into<String>>) -> Self {
        self.scan.columns = families.into_iter().map(|name| Column { family: name.into(), qualifier: None }).collect();
        self
    }

    /// Fetches the newest cells of these rows, which may repeat and come in any order.
    /// Each call goes to the store, so ask for hundreds or thousands of rows at once.
    pub fn rows(&mut self, keys: impl IntoIterator<Item = impl AsRef<[u8]>>) -> Result<&Found> {
        let mut keys: Vec<_> = keys.into_iter().collect();
        keys.sort_unstable_by(|a, b| a.as_ref().cmp(b.as_ref()));
        keys.dedup_by(|a, b| a.as_ref() == b.as_ref());
        self.scan.rows = keys.iter().map(|key| RowRange::only(key.as_ref())).collect();

        let Found { cells, rows } = &mut self.found;
        cells.clear();
        rows.clear();
        let mut scanner = self.reporter.waiting(|| (self.start)(&self.scan))?;
        while self.reporter.waiting(|| scanner.next_batch(&mut self.batch))? {
            for cell in self.batch.iter() {
                match rows.last_mut() {
                    Some(row) if cells.get(row.start).row == cell.row => row.end += 1,
                    _ => rows.push(cells.len()..cells.len() + 1),
                }
                cells.push(cell);
            }
        }
        Ok(&self.found)
    }
}

impl Found {
    /// The row with this key, if it has any cells.
    pub fn get(&self, key: impl AsRef<[u8]>) -> Option<Row<'_>> {
        let index = self.rows.binary_search_by(|row| self.cells.get(row.start).row.cmp(key.as_ref())).ok()?;
        Some(Row::new(&self.cells, self.rows[index].clone()))
    }

    /// The rows, in order.
    pub fn iter(&self) -> impl Iterator<Item = Row<'_>> {
        self.rows.iter().map(|row| Row::new(&self.cells, row.clone()))
    }
}
