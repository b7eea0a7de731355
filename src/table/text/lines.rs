//! Cuts a file into lines of fields.

use std::io::{self, BufRead, BufReader, Read};

use csv::ByteRecord;

use super::layout::{LineEnd, Syntax};
use super::unescape;

const READ_BYTES: usize = 256 << 10;
/// A line is held whole in memory.
const MAX_LINE_BYTES: u64 = 512 << 20;
/// Follows a CSV file as a line of its own, unless a quote is left open. No UTF-8 file holds these bytes.
const END_MARK: &[u8] = b"\n\xff\xfe\xff";

/// The number of the line at fault, counted from the reader's start, and the cause.
pub(super) type Fault = (u64, String);

/// Calls `take` with the fields of each line that is not blank. With `skip_nulls`, Hypertable's two marks for a
/// missing value become empty.
pub(super) fn read(
    text: impl Read,
    syntax: Syntax,
    skip_nulls: bool,
    mut take: impl FnMut(&ByteRecord) -> Result<(), String>,
) -> Result<(), Fault> {
    let take = |fields: &ByteRecord| if fields.as_slice().trim_ascii().is_empty() { Ok(()) } else { take(fields) };
    match syntax {
        Syntax::Tabs(end) => read_tabs(BufReader::with_capacity(READ_BYTES, text), end, skip_nulls, take),
        Syntax::Csv { separator, padded, end } => read_csv(text, separator, padded, end, take),
    }
}

fn too_long() -> String {
    format!("the line is longer than {MAX_LINE_BYTES} bytes")
}

fn unreadable(cause: io::Error) -> String {
    format!("cannot read on: {cause}")
}

fn read_tabs(
    mut text: impl BufRead,
    end: LineEnd,
    skip_nulls: bool,
    mut take: impl FnMut(&ByteRecord) -> Result<(), String>,
) -> Result<(), Fault> {
    let last_byte = if end == LineEnd::Cr { b'\r' } else { b'\n' };
    let (mut fields, mut long_line, mut unescaped) = (ByteRecord::new(), Vec::new(), Vec::new());
    let mut split = |mut line: &[u8]| {
        if end == LineEnd::CrLf {
            line = line.strip_suffix(b"\r").unwrap_or(line);
        }
        fields.clear();
        let (mut start, mut escaped) = (0, false);
        for at in memchr::memchr2_iter(b'\t', b'\\', line).chain([line.len()]) {
            if line.get(at) == Some(&b'\\') {
                escaped = true;
                continue;
            }
            let field = &line[start..at];
            if skip_nulls && start > 0 && matches!(field, b"NULL" | b"\\N") {
                fields.push_field(b"");
            } else if escaped {
                unescaped.clear();
                unescape(field, &mut unescaped);
                fields.push_field(&unescaped);
            } else {
                fields.push_field(field);
            }
            (start, escaped) = (at + 1, false);
        }
        take(&fields)
    };
    let mut number = 1;
    loop {
        let buffer = text.fill_buf().map_err(|cause| (number, unreadable(cause)))?;
        if buffer.is_empty() {
            return split(&long_line).map_err(|cause| (number, cause));
        }
        let mut start = 0;
        for at in memchr::memchr_iter(last_byte, buffer) {
            let mut line = &buffer[start..at];
            if !long_line.is_empty() {
                long_line.extend_from_slice(line);
                line = &long_line;
            }
            split(line).map_err(|cause| (number, cause))?;
            long_line.clear();
            (start, number) = (at + 1, number + 1);
        }
        long_line.extend_from_slice(&buffer[start..]);
        if long_line.len() as u64 > MAX_LINE_BYTES {
            return Err((number, too_long()));
        }
        let used = buffer.len();
        text.consume(used);
    }
}

fn read_csv(
    text: impl Read,
    separator: u8,
    padded: bool,
    end: LineEnd,
    mut take: impl FnMut(&ByteRecord) -> Result<(), String>,
) -> Result<(), Fault> {
    let mut reader = csv::ReaderBuilder::new()
        .has_headers(false)
        .flexible(true)
        .delimiter(separator)
        .trim(if padded { csv::Trim::All } else { csv::Trim::None })
        .buffer_capacity(READ_BYTES)
        .from_reader(text.chain(END_MARK).take(MAX_LINE_BYTES));
    let mut fields = ByteRecord::new();
    loop {
        let read = reader.read_byte_record(&mut fields);
        let refuse = |cause: String| Err((first_line(&fields, reader.position().line(), end), cause));
        if let Err(cause) = read {
            return refuse(unreadable(cause.into()));
        } else if reader.get_ref().limit() == 0 {
            return refuse(too_long() + "; is a quote left open?");
        } else if fields.as_slice() == &END_MARK[1..] {
            return Ok(());
        } else if reader.is_done() || fields.as_slice().ends_with(END_MARK) {
            return refuse("a quote is opened here and never closed".into());
        } else if str::from_utf8(fields.as_slice()).is_err() {
            return refuse("the text is not UTF-8; save the file as UTF-8".into());
        } else if let Err(cause) = take(&fields) {
            return refuse(cause);
        }
        reader.get_mut().set_limit(MAX_LINE_BYTES);
    }
}

/// The line on which a CSV record starts, given the line that the reader has reached.
fn first_line(fields: &ByteRecord, reached: u64, end: LineEnd) -> u64 {
    // The record's own position may still be on a blank line before it. The reader counts LF alone, and
    // takes the LF of a CRLF only with the next record.
    let passed = memchr::memchr_iter(b'\n', fields.as_slice()).count() as u64 + u64::from(end == LineEnd::Lf);
    fields.position().map_or(1, |start| start.line().max(start.record() + 1)).max(reached.saturating_sub(passed))
}
