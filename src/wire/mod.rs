//! Bytes to and from Pipes messages, vints and Writables. No I/O and no clock.

pub mod vint;
