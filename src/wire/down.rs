//! Messages from the parent to the child.

use nom::Parser;
use nom::multi::count;

use super::field::{Field, Malformed, Message, Parsed, bounded, flag, index, outcome, put_record, string};
use super::vint;

const START: u8 = 0;
const SET_JOB_CONF: u8 = 1;
const SET_INPUT_TYPES: u8 = 2;
const RUN_MAP: u8 = 3;
pub(crate) const MAP_ITEM: u8 = 4;
const RUN_REDUCE: u8 = 5;
pub(crate) const REDUCE_KEY: u8 = 6;
pub(crate) const REDUCE_VALUE: u8 = 7;
const CLOSE: u8 = 8;
const ABORT: u8 = 9;
const AUTHENTICATION_REQ: u8 = 10;

/// Names and values together. Hadoop's defaults come to about 2,000.
const MAX_CONF_STRINGS: usize = 2_000_000;

/// A message from the parent to the child. Names follow the specification.
#[derive(Clone, Debug, PartialEq)]
#[allow(missing_docs)]
pub enum Down<'a> {
    Start { version: u32 },
    SetJobConf(Vec<(&'a [u8], &'a [u8])>),
    SetInputTypes { key_class: &'a [u8], value_class: &'a [u8] },
    RunMap { split: &'a [u8], reducers: u32, piped_input: bool },
    MapItem { key: &'a [u8], value: &'a [u8] },
    RunReduce { partition: u32, piped_output: bool },
    ReduceKey(&'a [u8]),
    ReduceValue(&'a [u8]),
    Close,
    Abort,
    AuthenticationReq { digest: &'a [u8], challenge: &'a [u8] },
}

impl Message for Down<'_> {
    type Borrowed<'a> = Down<'a>;

    fn parse(input: &[u8]) -> Parsed<Down<'_>> {
        outcome(input, message(input))
    }
}

fn message(input: &[u8]) -> Field<'_, Down<'_>> {
    let (body, code) = bounded("downward message code", AUTHENTICATION_REQ.into())(input)?;
    match code as u8 {
        START => index("protocol version").map(|version| Down::Start { version }).parse(body),
        SET_JOB_CONF => match bounded("count of configuration strings", MAX_CONF_STRINGS)(body)? {
            (rest, strings) if strings % 2 == 0 => {
                count((string, string), strings as usize / 2).map(Down::SetJobConf).parse(rest)
            }
            (_, odd) => Err(nom::Err::Failure(Malformed("count of configuration strings", odd.into()))),
        },
        SET_INPUT_TYPES => {
            (string, string).map(|(key_class, value_class)| Down::SetInputTypes { key_class, value_class }).parse(body)
        }
        RUN_MAP => (string, index("reducer count"), flag)
            .map(|(split, reducers, piped_input)| Down::RunMap { split, reducers, piped_input })
            .parse(body),
        MAP_ITEM => (string, string).map(|(key, value)| Down::MapItem { key, value }).parse(body),
        RUN_REDUCE => (index("partition"), flag)
            .map(|(partition, piped_output)| Down::RunReduce { partition, piped_output })
            .parse(body),
        REDUCE_KEY => string.map(Down::ReduceKey).parse(body),
        REDUCE_VALUE => string.map(Down::ReduceValue).parse(body),
        CLOSE => Ok((body, Down::Close)),
        ABORT => Ok((body, Down::Abort)),
        _ => (string, string).map(|(digest, challenge)| Down::AuthenticationReq { digest, challenge }).parse(body),
    }
}

impl Down<'_> {
    /// Appends the message's bytes.
    #[inline]
    pub fn encode(&self, out: &mut Vec<u8>) {
        match *self {
            Self::Start { version } => {
                out.push(START);
                vint::put(out, version.into());
            }
            Self::SetJobConf(ref pairs) => {
                out.push(SET_JOB_CONF);
                vint::put(out, 2 * pairs.len() as i64);
                for (name, value) in pairs {
                    vint::put_bytes(out, name);
                    vint::put_bytes(out, value);
                }
            }
            Self::SetInputTypes { key_class, value_class } => {
                put_record(out, SET_INPUT_TYPES, [key_class, value_class])
            }
            Self::RunMap { split, reducers, piped_input } => {
                put_record(out, RUN_MAP, [split]);
                vint::put(out, reducers.into());
                out.push(piped_input.into());
            }
            Self::MapItem { key, value } => put_record(out, MAP_ITEM, [key, value]),
            Self::RunReduce { partition, piped_output } => {
                out.push(RUN_REDUCE);
                vint::put(out, partition.into());
                out.push(piped_output.into());
            }
            Self::ReduceKey(key) => put_record(out, REDUCE_KEY, [key]),
            Self::ReduceValue(value) => put_record(out, REDUCE_VALUE, [value]),
            Self::Close => out.push(CLOSE),
            Self::Abort => out.push(ABORT),
            Self::AuthenticationReq { digest, challenge } => put_record(out, AUTHENTICATION_REQ, [digest, challenge]),
        }
    }

    /// The message's name in the specification.
    pub fn name(&self) -> &'static str {
        match self {
            Self::Start { .. } => "START",
            Self::SetJobConf(_) => "SET_JOB_CONF",
            Self::SetInputTypes { .. } => "SET_INPUT_TYPES",
            Self::RunMap { .. } => "RUN_MAP",
            Self::MapItem { .. } => "MAP_ITEM",
            Self::RunReduce { .. } => "RUN_REDUCE",
            Self::ReduceKey(_) => "REDUCE_KEY",
            Self::ReduceValue(_) => "REDUCE_VALUE",
            Self::Close => "CLOSE",
            Self::Abort => "ABORT",
            Self::AuthenticationReq { .. } => "AUTHENTICATION_REQ",
        }
    }
}
