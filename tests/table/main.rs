//! The table model, the embedded store and the `table` commands.

mod embedded;
#[path = "../support/mod.rs"]
mod support;
