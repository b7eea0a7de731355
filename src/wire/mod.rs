//! Bytes to and from Pipes messages, vints and Writables. No I/O and no clock.
//!
//! `protocol-spec/` in the repository specifies every format here.

mod class;
mod digest;
mod down;
mod field;
mod key;
mod types;
mod up;
pub mod vint;
mod writable;

pub(crate) use class::{Class, carries_bytes};
pub use digest::digest;
pub use down::Down;
pub(crate) use field::Record;
pub use field::{MAX_FIELD, Message, Parsed};
pub use key::{Grouped, Key, ShuffleKey};
pub use types::{Binary, Bool, Byte, Double, Float, Int, Long, Null, Short, Text, Utf8, VInt, VLong};
pub use up::Up;
pub use writable::{Encode, Writable};
pub(crate) use writable::{is_null, print_line};

/// The codes of the messages that carry records, for the loops that read nothing else.
pub(crate) mod code {
    pub(crate) use super::down::{MAP_ITEM, REDUCE_KEY, REDUCE_VALUE};
}
