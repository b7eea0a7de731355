//! Which cells to read.

use std::ops::Bound;

/// An interval of rows, in the order of their bytes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct RowRange {
    /// The lower bound.
    pub start: Bound<Vec<u8>>,
    /// The upper bound.
    pub end: Bound<Vec<u8>>,
}

impl RowRange {
    /// Every row.
    pub const ALL: Self = Self { start: Bound::Unbounded, end: Bound::Unbounded };

    /// Exactly one row.
    pub fn only(row: &[u8]) -> Self {
        Self { start: Bound::Included(row.to_vec()), end: Bound::Included(row.to_vec()) }
    }
}

/// A whole family, or one qualifier of it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Column {
    /// The family.
    pub family: String,
    /// The qualifier, or `None` for all of them.
    pub qualifier: Option<Vec<u8>>,
}

/// Which cells to read. The default is the newest version of every cell.
#[derive(Clone, Debug)]
pub struct Scan {
    /// Intervals in rising order that do not overlap. An empty list selects nothing.
    pub rows: Vec<RowRange>,
    /// An empty list selects every column.
    pub columns: Vec<Column>,
    /// The oldest and newest timestamps to return, in nanoseconds.
    pub time: std::ops::RangeInclusive<i64>,
    /// How many versions of a cell to return, counted within `time`. `None` means all.
    pub versions: Option<u32>,
}

impl Default for Scan {
    fn default() -> Self {
        Self { rows: vec![RowRange::ALL], columns: Vec::new(), time: i64::MIN..=i64::MAX, versions: Some(1) }
    }
}
