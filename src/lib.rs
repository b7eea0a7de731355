//! Rust map and reduce functions on stock Hadoop, through the Pipes protocol.

pub mod conf;
mod entry;
mod error;
pub mod files;
mod harness;
mod job;
pub mod launch;
mod pipe;
mod shuffle;
pub mod table;
mod task;
pub mod wire;

pub use conf::Conf;
pub use entry::{is_launched, main};
pub use error::Error;
pub use harness::{Harness, Outcome};
pub use job::{
    Cells, Counter, Final, Found, Groups, Input, Job, Lookup, Output, Partitioner, Record, RecordReader, RecordWriter,
    Result, Row, Rows, Sink, TableWriter, Task, Values,
};
pub use table::{Cell, Change, Mutation};
pub use wire::{
    Binary, Bool, Byte, Double, Encode, Float, Grouped, Int, Key, Long, Null, Short, ShuffleKey, Text, Utf8, VInt,
    VLong, Writable,
};
