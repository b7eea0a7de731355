//! How a task reaches tables: real stores in a child, memory in the test harness.

use crate::conf::Conf;
use crate::error::Result;
use crate::table::{Scan, Scanner, Writer};

/// Starts scans of one table, all of the same snapshot where the store has them.
pub(crate) type LookupScan = Box<dyn Fn(&Scan) -> Result<Box<dyn Scanner>>>;

pub(crate) trait Tables {
    /// Reads a split of the source table.
    fn scan(&self, conf: &Conf, split: &[u8]) -> Result<Box<dyn Scanner>>;

    /// Starts this attempt's writes to the output table.
    fn writer(&self, conf: &Conf, memory: usize) -> Result<Box<dyn Writer>>;

    fn lookup(&self, conf: &Conf, table: &str) -> Result<LookupScan>;
}
