//! The fields that messages are made of, in both directions.

use std::ops::Range;

use nom::error::{ErrorKind, ParseError};
use nom::{Err, Needed};

use super::vint;
use crate::error::{Error, Result};

/// The longest key, value, split or other string, in bytes.
pub const MAX_FIELD: usize = 1 << 29;

/// A message and the number of bytes that it took, or `None` if the input ends inside it.
pub type Parsed<M> = Result<Option<(M, usize)>, Error>;

/// One direction of the protocol.
pub trait Message {
    /// A message that borrows from its input.
    type Borrowed<'a>;

    /// Parses the message at the start of `input`.
    fn parse(input: &[u8]) -> Parsed<Self::Borrowed<'_>>;
}

/// Why bytes are not a message. Holds no text, so that the parsers stay cheap.
#[derive(Debug)]
pub(super) struct Malformed(pub &'static str, pub i64);

impl<I> ParseError<I> for Malformed {
    fn from_error_kind(_: I, kind: ErrorKind) -> Self {
        Self("parser state", kind as i64)
    }

    fn append(_: I, _: ErrorKind, other: Self) -> Self {
        other
    }
}

pub(super) type Field<'a, T> = nom::IResult<&'a [u8], T, Malformed>;

#[inline]
pub(super) fn long(input: &[u8]) -> Field<'_, i64> {
    vint::take(input).map(|(value, rest)| (rest, value)).ok_or(Err::Incomplete(Needed::Unknown))
}

/// A number from 0 to `max`; `what` names it in the error.
#[inline]
pub(super) fn bounded<'a>(what: &'static str, max: usize) -> impl Fn(&'a [u8]) -> Field<'a, u32> {
    move |input| match long(input)? {
        (rest, value) if (0..=max as i64).contains(&value) => Ok((rest, value as u32)),
        (_, value) => Err(Err::Failure(Malformed(what, value))),
    }
}

/// A Java `int` that is never negative.
#[inline]
pub(super) fn index<'a>(what: &'static str) -> impl Fn(&'a [u8]) -> Field<'a, u32> {
    bounded(what, i32::MAX as usize)
}

pub(super) fn flag(input: &[u8]) -> Field<'_, bool> {
    bounded("flag", 1)(input).map(|(rest, value)| (rest, value == 1))
}

#[inline]
pub(super) fn string(input: &[u8]) -> Field<'_, &[u8]> {
    let (rest, length) = bounded("string length", MAX_FIELD)(input)?;
    nom::bytes::streaming::take(length)(rest)
}

/// Turns nom's three outcomes into ours.
#[inline]
pub(super) fn outcome<M>(input: &[u8], parsed: Field<'_, M>) -> Parsed<M> {
    match parsed {
        Ok((rest, message)) => Ok(Some((message, input.len() - rest.len()))),
        Err(Err::Incomplete(_)) => Ok(None),
        Err(Err::Error(Malformed(what, value)) | Err::Failure(Malformed(what, value))) => {
            Err(Error::Protocol(format!("{value} is not a valid {what}")))
        }
    }
}

/// Appends a message that is a code and strings.
#[inline]
pub(crate) fn put_record<const N: usize>(out: &mut Vec<u8>, code: u8, strings: [&[u8]; N]) {
    out.push(code);
    for string in strings {
        vint::put_bytes(out, string);
    }
}

/// Where the strings of one message lie. Offsets, unlike slices, let a reader refill its buffer.
pub(crate) struct Record<const N: usize>(pub [Range<usize>; N]);

impl<const N: usize> Record<N> {
    /// Finds the message at `start`, if it is whole and has this code.
    #[inline(always)]
    pub(crate) fn locate(input: &[u8], start: usize, code: u8) -> Option<Self> {
        let (found, mut rest) = vint::take(input.get(start..)?)?;
        if found != i64::from(code) {
            return None;
        }
        let mut strings = [const { 0..0 }; N];
        for range in &mut strings {
            let string;
            (string, rest) = vint::take_bytes(rest)?;
            let end = input.len() - rest.len();
            *range = end - string.len()..end;
        }
        Some(Self(strings))
    }
}
