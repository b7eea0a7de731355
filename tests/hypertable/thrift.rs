//! Thrift's binary protocol and the broker's serialized cells, read independently of the library.

use std::collections::BTreeMap;
use std::io::Read;

/// Any value. A map is a list of keys and values in turn.
#[derive(Clone, Debug, PartialEq)]
pub enum Value {
    Number(i64),
    Bytes(Vec<u8>),
    List(Vec<Value>),
    Struct(Fields),
}

pub type Fields = BTreeMap<i64, Value>;

/// A frame without its length, or `None` at the end of the stream.
pub fn read_frame(stream: &mut impl Read) -> Option<Vec<u8>> {
    let mut length = [0; 4];
    stream.read_exact(&mut length).ok()?;
    let mut frame = vec![0; u32::from_be_bytes(length) as usize];
    stream.read_exact(&mut frame).ok().map(|()| frame)
}

/// Bytes with their length before them, as a frame or a string has.
pub fn sized(bytes: &[u8]) -> Vec<u8> {
    [&(bytes.len() as u32).to_be_bytes(), bytes].concat()
}

/// A call or a reply.
#[derive(Clone)]
pub struct Message {
    pub method: String,
    /// Where in the frame the four bytes of the sequence number are.
    pub sequence_at: usize,
    pub fields: Fields,
}

impl Message {
    pub fn parse(frame: &[u8]) -> Self {
        let mut input = frame.strip_prefix(&[0x80, 1, 0]).map(|rest| &rest[1..]).expect("a binary message");
        let method = String::from_utf8(bytes(&mut input)).unwrap();
        let sequence_at = frame.len() - input.len();
        number(&mut input, 4);
        let fields = fields(&mut input);
        assert!(input.is_empty(), "bytes follow {method}");
        Self { method, sequence_at, fields }
    }
}

fn number(input: &mut &[u8], width: usize) -> i64 {
    let bytes = input.split_off(..width).unwrap();
    bytes[1..].iter().fold(i64::from(bytes[0] as i8), |sum, &byte| sum << 8 | i64::from(byte))
}

fn bytes(input: &mut &[u8]) -> Vec<u8> {
    let length = number(input, 4) as usize;
    input.split_off(..length).unwrap().to_vec()
}

/// Leaves out zeros and empty lists, which the broker cannot tell from absent fields.
fn fields(input: &mut &[u8]) -> Fields {
    let mut fields = Fields::new();
    while let kind @ 1.. = number(input, 1) {
        fields.insert(number(input, 2), value(input, kind));
    }
    fields.retain(|_, value| ![Value::Number(0), Value::List(Vec::new())].contains(value));
    fields
}

fn value(input: &mut &[u8], kind: i64) -> Value {
    match kind {
        2 | 3 => Value::Number(number(input, 1)),
        6 => Value::Number(number(input, 2)),
        8 => Value::Number(number(input, 4)),
        4 | 10 => Value::Number(number(input, 8)),
        11 => Value::Bytes(bytes(input)),
        12 => Value::Struct(fields(input)),
        13..=15 => {
            let kinds: Vec<_> = (0..if kind == 13 { 2 } else { 1 }).map(|_| number(input, 1)).collect();
            let count = number(input, 4) as usize * kinds.len();
            Value::List(kinds.iter().cycle().take(count).map(|&kind| value(input, kind)).collect())
        }
        _ => panic!("unknown type {kind}"),
    }
}

/// Describes each cell of a buffer in full, whatever the buffer left out.
pub fn cells(buffer: &[u8]) -> Vec<String> {
    let mut input = buffer.strip_prefix(&[1, 0, 0, 0]).expect("version 1");
    let (mut cells, mut row) = (Vec::new(), String::new());
    while let flags @ (0x20 | 0x40) = number(&mut input, 1) {
        let timestamp = (flags == 0x40).then(|| number(&mut input, 8).swap_bytes());
        let [key, family, qualifier] = [(); 3].map(|()| {
            let name = input.split_off(..=input.iter().position(|&byte| byte == 0).unwrap()).unwrap();
            name[..name.len() - 1].escape_ascii().to_string()
        });
        row = if key.is_empty() { row } else { key };
        let length = (number(&mut input, 4) as u32).swap_bytes() as usize;
        let value = input.split_off(..length).unwrap().escape_ascii();
        cells.push(format!("{row} {family}:{qualifier} {timestamp:?} {value} {}", number(&mut input, 1)));
    }
    assert!(input.is_empty(), "bytes follow the end of the cells");
    cells
}
