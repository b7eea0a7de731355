//! Helpers shared by the test binaries. Each binary uses only some of them.
#![allow(dead_code)]

pub mod conformance;
pub mod file_system;
pub mod hadoop;
pub mod java;
pub mod local;
pub mod oracle;
pub mod samples;
pub mod server_jobs;
