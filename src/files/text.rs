//! Small files that people type and save.

use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;

use super::Location;
use crate::error::{Error, IoContext, Result};

const MAX_TEXT_BYTES: u64 = 64 << 20;

/// Reads a file of at most 64 MB that is UTF-8, or UTF-16 with a byte order mark. The mark is dropped.
pub fn read_text(location: &Location) -> Result<String> {
    let saved = location.read(MAX_TEXT_BYTES)?;
    let mut decoder = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(&saved[..]);
    let mut bytes = Vec::with_capacity(saved.len());
    decoder.read_to_end(&mut bytes).context(format_args!("cannot read {location}"))?;
    if bytes.contains(&0) {
        return Err(Error::Data(format!("{location} is binary, or UTF-16 with no byte order mark; save it as UTF-8")));
    }
    String::from_utf8(bytes).map_err(|cause| {
        let line = 1 + memchr::memchr_iter(b'\n', &cause.as_bytes()[..cause.utf8_error().valid_up_to()]).count();
        Error::Data(format!("{location}, line {line}: the text is not UTF-8; save the file as UTF-8"))
    })
}
