//! Counts rows and cells.

use super::{CellBatch, Limits, Scanner, Source, parallel};
use crate::conf::Conf;
use crate::error::Result;

impl Source {
    /// Counts the cells that [`scan_all`](Self::scan_all) would return, on all cores.
    pub fn count_cells(self, conf: &Conf) -> Result<u64> {
        self.store.known_count(&self.table, &self.scan)?.map_or_else(|| self.sum(conf, cells), Ok)
    }

    /// Counts the rows in which those cells are.
    pub fn count_rows(self, conf: &Conf) -> Result<u64> {
        self.sum(conf, rows)
    }

    fn sum(mut self, conf: &Conf, count: fn(Box<dyn Scanner>) -> Result<u64>) -> Result<u64> {
        self.scan.options.keys_only = true;
        if self.scan.options.limits != Limits::default() {
            return count(self.scan_all()?);
        }
        let cores = parallel::cores();
        Ok(parallel::map(&self.plan(conf, cores)?, cores, |split| count(self.open(split)?))?.iter().sum())
    }
}

fn cells(mut scanner: Box<dyn Scanner>) -> Result<u64> {
    let (mut batch, mut count) = (CellBatch::default(), 0);
    while scanner.next_batch(&mut batch)? {
        count += batch.len() as u64;
    }
    Ok(count)
}

fn rows(mut scanner: Box<dyn Scanner>) -> Result<u64> {
    let (mut batch, mut count, mut row) = (CellBatch::default(), 0, Vec::new());
    while scanner.next_batch(&mut batch)? {
        let mut rows = batch.iter().map(|cell| cell.row);
        let Some(mut last) = rows.next() else { continue };
        count += u64::from(last != row || count == 0);
        count += rows.filter(|&next| std::mem::replace(&mut last, next) != next).count() as u64;
        last.clone_into(&mut row);
    }
    Ok(count)
}
