//! Hadoop's variable-length integers, and the strings that they prefix.
//!
//! -112 to 127 take one byte. Otherwise the first byte is -113 to -120 for a positive number of 1
//! to 8 big-endian bytes, or -121 to -128 for the complement of a negative one.

/// Appends `value`.
#[inline]
pub fn put(out: &mut Vec<u8>, value: i64) {
    if (-112..=127).contains(&value) {
        out.push(value as u8);
    } else {
        put_long(out, value);
    }
}

fn put_long(out: &mut Vec<u8>, value: i64) {
    let (magnitude, base) = if value < 0 { (!value, -120i8) } else { (value, -112) };
    let skipped = magnitude.leading_zeros() as usize / 8;
    out.push((base - (8 - skipped) as i8) as u8);
    out.extend_from_slice(&magnitude.to_be_bytes()[skipped..]);
}

/// Appends the length of `bytes`, then `bytes`.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

/// Splits a number off the front of `input`. `None` means that `input` ends inside it.
#[inline]
pub fn take(input: &[u8]) -> Option<(i64, &[u8])> {
    let (&first, rest) = input.split_first()?;
    let first = first as i8;
    if first >= -112 {
        return Some((first.into(), rest));
    }
    let negative = first < -120;
    let length = if negative { -120 - first } else { -112 - first };
    let (digits, rest) = rest.split_at_checked(length as usize)?;
    let magnitude = digits.iter().fold(0i64, |sum, &byte| sum << 8 | i64::from(byte));
    Some((if negative { !magnitude } else { magnitude }, rest))
}

/// Splits a string off the front of `input`. `None` means that it is cut short or its length is negative.
#[inline]
pub fn take_bytes(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = take(input)?;
    rest.split_at_checked(usize::try_from(length).ok()?)
}
