//! The HBase store against a real HBase with two region servers.

mod cluster;
mod faults;
mod interop;
mod jobs;
mod settings;
#[path = "../support/mod.rs"]
mod support;

mod conformance {
    crate::conformance_tests!(crate::cluster::subject());
}
