//! What every server store shares: retries, connections, tablet locations, resuming scans and
//! batched writes. A store adds only its wire calls.
//!
//! Sockets block. Read-ahead and writes in flight each have a thread, which meets the task once per batch.

mod batch;
mod connection;
mod exact;
#[cfg(any(feature = "hbase", feature = "hypertable"))]
mod families;
#[cfg(any(feature = "hbase", feature = "hypertable"))]
mod hosts;
mod locator;
mod retry;
mod scanner;
mod span;
#[cfg(test)]
mod tests;
mod writer;
#[cfg(any(feature = "accumulo", feature = "hbase"))]
mod zookeeper;

pub(crate) use batch::Row;
pub(crate) use connection::{Connection, Pool};
pub(crate) use exact::{MILLISECOND, from_millis, millis_within, to_millis};
#[cfg(any(feature = "hbase", feature = "hypertable"))]
pub(crate) use families::{by_family, check_family};
#[cfg(any(feature = "hbase", feature = "hypertable"))]
pub(crate) use hosts::with_port;
pub(crate) use locator::{Locator, Shard};
pub(crate) use retry::{Fault, Patience};
pub(crate) use scanner::{ScanCalls, Sink, start_scan};
pub(crate) use span::Span;
pub(crate) use writer::{Part, Unsent, WriteCalls, WriteOptions, start_writer};
#[cfg(any(feature = "accumulo", feature = "hbase"))]
pub(crate) use zookeeper::ZooKeeper;
