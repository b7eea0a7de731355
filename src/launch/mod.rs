//! Starting jobs: the local runner, Hadoop submission and Oozie.

pub mod flags;
