//! Cells, scans and the stores that hold them.

mod batch;
mod cell;
mod scan;
mod store;

pub use batch::CellBatch;
pub use cell::{Cell, Change, Mutation};
pub use scan::{Column, RowRange, Scan};
pub use store::{Attempt, Boundary, Capabilities, Family, Outcome, Scanner, Store, TableInfo, Tablet, Writer};
