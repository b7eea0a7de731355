//! Hadoop's common Writables.

use std::fmt::{Debug, UpperExp};
use std::io::Write;

use super::{Encode, Key, Writable, vint};
use crate::error::{Error, Result, quoted};

#[cold]
fn malformed<W: Writable>(bytes: &[u8]) -> Error {
    Error::Data(format!("{} is not a valid {}", quoted(bytes), W::CLASS))
}

#[inline]
fn fixed<W: Writable, const N: usize>(bytes: &[u8]) -> Result<[u8; N]> {
    bytes.try_into().map_err(|_| malformed::<W>(bytes))
}

#[inline]
fn staged<'s>(bytes: &[u8], scratch: &'s mut Vec<u8>) -> &'s [u8] {
    scratch.clear();
    scratch.extend_from_slice(bytes);
    scratch
}

/// Types that travel as their bare bytes.
macro_rules! string {
    ($(#[$doc:meta])* $name:ident, $class:literal, $slice:ty, $decode:expr, $print:expr) => {
        $(#[$doc])*
        pub enum $name {}

        impl Writable for $name {
            const CLASS: &'static str = $class;
            type Ref<'a> = &'a $slice;
            type Owned = <$slice as ToOwned>::Owned;

            #[inline]
            fn decode(bytes: &[u8]) -> Result<&$slice> {
                $decode(bytes)
            }

            #[inline]
            fn encode<'v: 's, 's>(value: Self::Ref<'v>, _: &'s mut Vec<u8>) -> &'s [u8] {
                value.as_ref()
            }

            #[inline]
            fn print(value: &$slice, out: &mut Vec<u8>) {
                $print(out, value.as_ref())
            }

            fn own(value: &$slice) -> Self::Owned {
                value.to_owned()
            }

            #[inline]
            fn lend(owned: &Self::Owned) -> &$slice {
                owned
            }

            #[inline]
            fn heap_size(owned: &Self::Owned) -> usize {
                // With the allocator's own header and rounding.
                owned.capacity() + 32
            }
        }

        impl Key for $name {
            #[inline]
            fn sort_form<'v: 's, 's>(key: Self::Ref<'v>, _: &'s mut Vec<u8>) -> &'s [u8] {
                key.as_ref()
            }

            #[inline]
            fn from_sort_form(bytes: &[u8]) -> Result<&$slice> {
                Self::decode(bytes)
            }

            #[inline]
            fn hash(key: &$slice) -> i32 {
                hash_bytes(key.as_ref())
            }
        }

        impl<T: AsRef<$slice>> Encode<$name> for T {
            #[inline]
            fn view(&self) -> &$slice {
                self.as_ref()
            }
        }
    };
}

string!(
    /// `Text`, lent as `&[u8]` because Hadoop does not check that it is UTF-8.
    Text, "org.apache.hadoop.io.Text", [u8], Ok, Vec::extend_from_slice
);
string!(
    /// `Text`, lent as `&str`. Bytes that are not UTF-8 are an error.
    Utf8, "org.apache.hadoop.io.Text", str, decode_utf8, Vec::extend_from_slice
);
string!(
    /// `BytesWritable`, lent as `&[u8]`. It prints as hexadecimal pairs.
    Binary, "org.apache.hadoop.io.BytesWritable", [u8], Ok, print_hex
);

#[inline]
fn decode_utf8(bytes: &[u8]) -> Result<&str> {
    std::str::from_utf8(bytes).map_err(|cause| Error::Data(format!("{} is not UTF-8: {cause}", quoted(bytes))))
}

fn print_hex(out: &mut Vec<u8>, bytes: &[u8]) {
    const DIGITS: &[u8; 16] = b"0123456789abcdef";
    for (index, &byte) in bytes.iter().enumerate() {
        let pair = [b' ', DIGITS[usize::from(byte >> 4)], DIGITS[usize::from(byte & 15)]];
        out.extend_from_slice(&pair[usize::from(index == 0)..]);
    }
}

/// Starts at 1 and takes 31 × h + each signed byte; four at a time, to shorten the chain of multiplications.
#[inline]
fn hash_bytes(bytes: &[u8]) -> i32 {
    let step = |hash: i32, &byte: &u8| hash.wrapping_mul(31).wrapping_add((byte as i8).into());
    let (quads, rest) = bytes.as_chunks::<4>();
    let hash =
        quads.iter().fold(1i32, |hash, quad| hash.wrapping_mul(31i32.pow(4)).wrapping_add(quad.iter().fold(0, step)));
    rest.iter().fold(hash, step)
}

/// Types that are lent by value. `$sorted` and `$unsorted` map to and from an unsigned number in the same order.
macro_rules! scalar {
    (
        $(#[$doc:meta])* $name:ident, $class:literal, $type:ty,
        wire: $decode:expr, $encode:expr;
        order: $unsigned:ty, $sorted:expr, $unsorted:expr;
        hash: $hash:expr;
        print: $print:expr
    ) => {
        $(#[$doc])*
        pub enum $name {}

        impl Writable for $name {
            const CLASS: &'static str = concat!("org.apache.hadoop.io.", $class);
            type Ref<'a> = $type;
            type Owned = $type;

            #[inline]
            fn decode(bytes: &[u8]) -> Result<$type> {
                $decode(bytes)
            }

            #[inline]
            fn encode<'v: 's, 's>(value: Self::Ref<'v>, scratch: &'s mut Vec<u8>) -> &'s [u8] {
                scratch.clear();
                $encode(value, &mut *scratch);
                scratch
            }

            #[inline]
            fn print(value: $type, out: &mut Vec<u8>) {
                $print(value, out)
            }

            #[inline]
            fn own(value: $type) -> $type {
                value
            }

            #[inline]
            fn lend(owned: &$type) -> $type {
                *owned
            }
        }

        impl Key for $name {
            #[inline]
            fn sort_form<'v: 's, 's>(key: Self::Ref<'v>, scratch: &'s mut Vec<u8>) -> &'s [u8] {
                staged(&<$unsigned>::to_be_bytes($sorted(key)), scratch)
            }

            #[inline]
            fn from_sort_form(bytes: &[u8]) -> Result<$type> {
                fixed::<Self, _>(bytes).map(<$unsigned>::from_be_bytes).map($unsorted)
            }

            #[inline]
            fn hash(key: $type) -> i32 {
                $hash(key)
            }
        }

        impl Encode<$name> for $type {
            #[inline]
            fn view(&self) -> $type {
                *self
            }
        }
    };
}

macro_rules! integer {
    ($(#[$doc:meta])* $name:ident, $class:literal, $type:ty, $unsigned:ty) => {
        integer!(
            $(#[$doc])* $name, $class, $type, $unsigned,
            |bytes| fixed::<$name, _>(bytes).map(<$type>::from_be_bytes),
            |value: $type, out: &mut Vec<u8>| out.extend_from_slice(&value.to_be_bytes())
        );
    };
    ($(#[$doc:meta])* $name:ident, $class:literal, $type:ty, $unsigned:ty, vint) => {
        integer!(
            $(#[$doc])* $name, $class, $type, $unsigned,
            decode_vint::<$name, $type>,
            |value: $type, out| vint::put(out, value.into())
        );
    };
    ($(#[$doc:meta])* $name:ident, $class:literal, $type:ty, $unsigned:ty, $decode:expr, $encode:expr) => {
        scalar!(
            $(#[$doc])* $name, $class, $type,
            wire: $decode, $encode;
            order: $unsigned, |key: $type| (key ^ <$type>::MIN) as $unsigned, |bits| bits as $type ^ <$type>::MIN;
            hash: |key: $type| key as i32;
            print: |value: $type, out: &mut Vec<u8>| out.extend_from_slice(itoa::Buffer::new().format(value).as_bytes())
        );
    };
}

integer!(
    #[doc = "`LongWritable`, as `i64`."]
    Long,
    "LongWritable",
    i64,
    u64
);
integer!(
    #[doc = "`IntWritable`, as `i32`."]
    Int,
    "IntWritable",
    i32,
    u32
);
integer!(
    #[doc = "`ShortWritable`, as `i16`."]
    Short,
    "ShortWritable",
    i16,
    u16
);
integer!(
    #[doc = "`ByteWritable`, as `i8`."]
    Byte,
    "ByteWritable",
    i8,
    u8
);
integer!(
    #[doc = "`VLongWritable`, as `i64`."]
    VLong,
    "VLongWritable",
    i64,
    u64,
    vint
);
integer!(
    #[doc = "`VIntWritable`, as `i32`."]
    VInt,
    "VIntWritable",
    i32,
    u32,
    vint
);

#[inline]
fn decode_vint<W: Writable, T: TryFrom<i64>>(bytes: &[u8]) -> Result<T> {
    let value = vint::take(bytes).filter(|(_, rest)| rest.is_empty()).and_then(|(value, _)| value.try_into().ok());
    value.ok_or_else(|| malformed::<W>(bytes))
}

/// The order is that of Java's `compare`: -0.0 before 0.0, and one NaN after everything.
macro_rules! float {
    ($(#[$doc:meta])* $name:ident, $class:literal, $type:ty, $unsigned:ty, $java_nan:literal) => {
        impl $name {
            const SIGN: $unsigned = 1 << (<$unsigned>::BITS - 1);

            #[inline]
            fn java_bits(value: $type) -> $unsigned {
                if value.is_nan() { $java_nan } else { value.to_bits() }
            }
        }

        scalar!(
            $(#[$doc])* $name, $class, $type,
            wire: |bytes| fixed::<$name, _>(bytes).map(<$type>::from_be_bytes),
                |value, out: &mut Vec<u8>| out.extend_from_slice(&$name::java_bits(value).to_be_bytes());
            order: $unsigned,
                |key| match $name::java_bits(key) {
                    bits if bits & $name::SIGN == 0 => bits | $name::SIGN,
                    bits => !bits,
                },
                |bits| <$type>::from_bits(if bits & $name::SIGN == 0 { !bits } else { bits ^ $name::SIGN });
            hash: |key| $name::java_bits(key) as i32;
            print: print_float
        );
    };
}

float!(
    #[doc = "`DoubleWritable`, as `f64`."]
    Double,
    "DoubleWritable",
    f64,
    u64,
    0x7ff8_0000_0000_0000
);
float!(
    #[doc = "`FloatWritable`, as `f32`."]
    Float,
    "FloatWritable",
    f32,
    u32,
    0x7fc0_0000
);

/// Java's `toString`: plain from 0.001 up to 10 million, else with an exponent, and always with a fraction.
fn print_float<F: Into<f64> + Copy + Debug + UpperExp>(value: F, out: &mut Vec<u8>) {
    let wide: f64 = value.into();
    let start = out.len();
    // Writing to a Vec cannot fail.
    if wide.is_infinite() {
        out.extend_from_slice(if wide < 0.0 { b"-Infinity" } else { b"Infinity" });
    } else if wide.is_nan() || wide == 0.0 || (1e-3..1e7).contains(&wide.abs()) {
        let _ = write!(out, "{value:?}");
    } else {
        let _ = write!(out, "{value:E}");
        if !out[start..].contains(&b'.') {
            out.truncate(start);
            let _ = write!(out, "{value:.1E}");
        }
    }
}

scalar!(
    /// `BooleanWritable`, as `bool`.
    Bool, "BooleanWritable", bool,
    wire: |bytes| fixed::<Bool, 1>(bytes).map(|[byte]| byte != 0), |value: bool, out: &mut Vec<u8>| out.push(value.into());
    order: u8, u8::from, |byte| byte != 0;
    hash: |key: bool| i32::from(!key);
    print: |value, out: &mut Vec<u8>| out.extend_from_slice(if value { b"true" } else { b"false" })
);

scalar!(
    /// `NullWritable`, as `()`. Text output leaves it out, with its separator.
    Null, "NullWritable", (),
    wire: |bytes| fixed::<Null, 0>(bytes).map(drop), |(), _| ();
    order: u8, |()| 0, drop;
    hash: |()| 0;
    print: |(), _| ()
);
