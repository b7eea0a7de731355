//! What a key or value type must say about itself.

use super::Null;
use crate::error::Result;

/// A type of key or value. Implementors are markers: records travel as [`Ref`](Self::Ref).
///
/// A type of your own works with Hadoop's default `Text` classes, which carry any bytes.
pub trait Writable: 'static {
    /// The Java class with the same bytes and text, or any other name if there is none.
    const CLASS: &'static str;

    /// A value, borrowed where it has a length.
    type Ref<'a>: Copy;

    /// A value that a combiner can keep and change.
    type Owned;

    /// Reads a value from exactly its bytes on the wire.
    fn decode(bytes: &[u8]) -> Result<Self::Ref<'_>>;

    /// A value's bytes on the wire: its own, or ones built in `scratch`, which may hold leftovers.
    fn encode<'v: 's, 's>(value: Self::Ref<'v>, scratch: &'s mut Vec<u8>) -> &'s [u8];

    /// Appends the text that Java's `TextOutputFormat` writes for the value.
    fn print(value: Self::Ref<'_>, out: &mut Vec<u8>);

    /// Copies a value.
    fn own(value: Self::Ref<'_>) -> Self::Owned;

    /// Borrows a copied value.
    fn lend(owned: &Self::Owned) -> Self::Ref<'_>;

    /// The heap memory that a copied value holds, which counts against the task's budget.
    fn heap_size(_owned: &Self::Owned) -> usize {
        0
    }
}

/// A Rust value that can be emitted as the Writable `W`, such as `&str` for `Text`.
pub trait Encode<W: Writable> {
    /// The value as `W` borrows it.
    fn view(&self) -> W::Ref<'_>;
}

#[inline]
pub(crate) fn is_null<W: Writable>() -> bool {
    W::CLASS == Null::CLASS
}

/// Appends a line as `TextOutputFormat` does: a null is left out with its separator, and two give no line.
#[inline]
pub(crate) fn print_line(
    out: &mut Vec<u8>,
    key: Option<impl FnOnce(&mut Vec<u8>) -> Result>,
    separator: &[u8],
    value: Option<impl FnOnce(&mut Vec<u8>) -> Result>,
) -> Result {
    match (key, value) {
        (None, None) => return Ok(()),
        (Some(key), None) => key(out)?,
        (None, Some(value)) => value(out)?,
        (Some(key), Some(value)) => {
            key(out)?;
            match separator {
                [byte] => out.push(*byte),
                _ => out.extend_from_slice(separator),
            }
            value(out)?;
        }
    }
    out.push(b'\n');
    Ok(())
}
