//! Counts rows and cells.

use super::{CellBatch, Limits, Scanner, Source, parallel};
use crate::conf::Conf;
use crate::error::Result;

/// How much a scan returns.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Count {
    /// Rows with at least one cell.
    pub rows: u64,
    /// Cells, each version counted.
    pub cells: u64,
}

impl Source {
    /// Counts what [`scan_all`](Self::scan_all) would return, on all cores.
    pub fn count(mut self, conf: &Conf) -> Result<Count> {
        self.scan.options.keys_only = true;
        if self.scan.options.limits != Limits::default() {
            return count(self.scan_all()?);
        }
        let counts = parallel::map(&self.plan(conf, parallel::cores())?, |split| count(self.open(split)?))?;
        let (rows, cells) = (counts.iter().map(|part| part.rows).sum(), counts.iter().map(|part| part.cells).sum());
        Ok(Count { rows, cells })
    }
}

fn count(mut scanner: Box<dyn Scanner>) -> Result<Count> {
    let (mut batch, mut count, mut row) = (CellBatch::default(), Count::default(), Vec::new());
    while scanner.next_batch(&mut batch)? {
        let mut rows = batch.iter().map(|cell| cell.row);
        let Some(mut last) = rows.next() else { continue };
        count.rows += u64::from(last != row || count.cells == 0);
        count.rows += rows.filter(|&next| std::mem::replace(&mut last, next) != next).count() as u64;
        count.cells += batch.len() as u64;
        last.clone_into(&mut row);
    }
    Ok(count)
}
