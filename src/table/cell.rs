//! The table model: cells that are read and mutations that are written.

use std::fmt;

use crate::error::quoted;

/// One version of one value in a table.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct Cell<'a> {
    /// The row's key.
    pub row: &'a [u8],
    /// The column family.
    pub family: &'a str,
    /// The column within the family. It may be empty.
    pub qualifier: &'a [u8],
    /// Nanoseconds since 1970, UTC.
    pub timestamp: i64,
    /// The value.
    pub value: &'a [u8],
    /// Accumulo's visibility label, or empty.
    pub visibility: &'a [u8],
}

/// Names the cell for a message, without its value.
impl fmt::Display for Cell<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let column = [self.family.as_bytes(), b":", self.qualifier].concat();
        write!(f, "row {}, column {}", quoted(self.row), quoted(&column))
    }
}

/// What a mutation does. The first three deletes hide every version at or before their timestamp.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// Hides the row. Only the cell's row and timestamp count.
    DeleteRow,
    /// Hides one family of the row.
    DeleteFamily,
    /// Hides one column of the row.
    DeleteCell,
    /// Hides the one version with exactly this timestamp.
    DeleteVersion,
    /// Stores the cell, replacing a version with the same timestamp.
    Put,
}

impl Change {
    /// Every change, at the index that `as usize` gives it.
    pub const ALL: [Self; 5] = [Self::DeleteRow, Self::DeleteFamily, Self::DeleteCell, Self::DeleteVersion, Self::Put];
}

/// A put or a delete.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mutation<'a> {
    /// What to do.
    pub change: Change,
    /// Where to do it.
    pub cell: Cell<'a>,
}
