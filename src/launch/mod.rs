//! Starting jobs: the local runner, Hadoop submission and Oozie.

pub mod flags;
#[cfg(feature = "cli")]
pub mod program;
