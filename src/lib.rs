//! Rust map and reduce functions on stock Hadoop, through the Pipes protocol.

pub mod conf;
mod error;
pub mod files;
pub mod launch;
pub mod table;
pub mod wire;

pub use conf::Conf;
pub use error::Error;
