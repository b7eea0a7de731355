//! Hadoop's variable-length integers, and the strings that they prefix.
//!
//! -112 to 127 take one byte. Otherwise the first byte is -113 to -120 for a positive number of 1
//! to 8 big-endian bytes, or -121 to -128 for the complement of a negative one.

/// The longest encoding.
pub(crate) const MAX_BYTES: usize = 9;

/// Appends `value`.
#[inline]
pub fn put(out: &mut Vec<u8>, value: i64) {
    if (-112..=127).contains(&value) {
        out.push(value as u8);
    } else {
        out.extend_from_slice(long_form(value, &mut [0; MAX_BYTES]));
    }
}

fn long_form(value: i64, bytes: &mut [u8; MAX_BYTES]) -> &[u8] {
    let (magnitude, base) = if value < 0 { (!value, -120i8) } else { (value, -112) };
    let skipped = magnitude.leading_zeros() as usize / 8;
    bytes[1..].copy_from_slice(&magnitude.to_be_bytes());
    bytes[skipped] = (base - (8 - skipped) as i8) as u8;
    &bytes[skipped..]
}

/// Appends the length of `bytes`, then `bytes`.
#[inline]
pub fn put_bytes(out: &mut Vec<u8>, bytes: &[u8]) {
    put(out, bytes.len() as i64);
    out.extend_from_slice(bytes);
}

/// Like [`put_bytes`], at the start of a slice that has room. Returns how much it wrote.
#[inline(always)]
pub(crate) fn write_bytes(out: &mut [u8], bytes: &[u8]) -> usize {
    let mut start = 1;
    if let Ok(length) = i8::try_from(bytes.len()) {
        out[0] = length as u8;
    } else {
        let mut scratch = [0; MAX_BYTES];
        let length = long_form(bytes.len() as i64, &mut scratch);
        start = length.len();
        out[..start].copy_from_slice(length);
    }
    out[start..][..bytes.len()].copy_from_slice(bytes);
    start + bytes.len()
}

/// Splits a number off the front of `input`. `None` means that `input` ends inside it.
#[inline(always)]
pub fn take(input: &[u8]) -> Option<(i64, &[u8])> {
    let (&first, rest) = input.split_first()?;
    let first = first as i8;
    if first >= -112 {
        return Some((first.into(), rest));
    }
    let negative = first < -120;
    let length = if negative { -120 - first } else { -112 - first };
    let (digits, rest) = rest.split_at_checked(length as usize)?;
    let magnitude = big_endian(digits);
    Some((if negative { !magnitude } else { magnitude }, rest))
}

/// Kept apart so that [`take`] is small enough to copy into every loop.
#[cold]
#[inline(never)]
fn big_endian(digits: &[u8]) -> i64 {
    digits.iter().fold(0, |sum, &byte| sum << 8 | i64::from(byte))
}

/// Splits a string off the front of `input`. `None` means that it is cut short or its length is negative.
#[inline(always)]
pub fn take_bytes(input: &[u8]) -> Option<(&[u8], &[u8])> {
    let (length, rest) = take(input)?;
    rest.split_at_checked(usize::try_from(length).ok()?)
}
