//! Helpers shared by the test binaries. Each binary uses only some of them.
#![allow(dead_code)]

pub mod conformance;
pub mod hadoop;
pub mod java;
