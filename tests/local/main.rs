//! `hyperpipes run`, with real child processes and the embedded store.

mod faults;
mod flags;
mod large;
mod partitions;
#[path = "../support/mod.rs"]
mod support;
mod tables;
mod text;
