//! Cells, scans and the stores that hold them.

#[cfg(feature = "accumulo")]
pub(crate) mod accumulo;
mod address;
mod batch;
mod cell;
#[cfg(feature = "cli")]
mod count;
pub mod cut_file;
#[cfg(feature = "embedded")]
pub(crate) mod embedded;
mod fields;
#[cfg(feature = "hbase")]
pub(crate) mod hbase;
#[cfg(feature = "hypertable")]
pub(crate) mod hypertable;
#[cfg(any(feature = "cli", feature = "embedded"))]
mod parallel;
#[cfg(feature = "tables")]
mod refine;
mod rows;
mod scan;
#[cfg(feature = "tables")]
mod scan_keys;
#[cfg(any(feature = "accumulo", feature = "hbase", feature = "hypertable"))]
mod server;
mod source;
mod split;
mod store;
#[cfg(feature = "cli")]
pub mod text;
#[cfg(any(feature = "accumulo", feature = "hypertable"))]
mod thrift;
#[cfg(feature = "tables")]
mod time;

pub use address::{open, open_source_store, pin_addresses};
pub use batch::CellBatch;
pub use cell::{Cell, Change, Mutation};
#[cfg(feature = "tables")]
pub use refine::refine;
pub use rows::RowRange;
pub use scan::{Column, ColumnPattern, Limits, Pattern, Scan, ScanOptions};
pub use source::{Source, Target};
pub use split::TableSplit;
pub use store::{
    Attempt, Boundary, Capabilities, Family, Outcome, Scanner, Store, TableFiles, TableInfo, Tablet, Writer,
};
#[cfg(feature = "tables")]
pub use time::parse_time;
