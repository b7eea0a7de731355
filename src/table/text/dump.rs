//! Writes cells in Hypertable's format.

use std::io::Write;

use super::escape;
use crate::error::{Error, IoContext, Result};
use crate::table::{CellBatch, Source};

const WRITE_BYTES: usize = 64 << 10;

/// What [`dump`] writes beside each cell's row, column and value.
#[derive(Clone, Copy, Debug)]
pub struct DumpOptions {
    /// Whether a first line names the fields.
    pub header: bool,
    /// Whether each line begins with the timestamp, in nanoseconds.
    pub timestamps: bool,
    /// What becomes of visibility labels.
    pub labels: Labels,
}

/// What becomes of visibility labels, for which Hypertable's format has no place.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Labels {
    /// A labelled cell is an error.
    Refuse,
    /// A labelled cell has one more field.
    Keep,
    /// They are left out.
    Drop,
}

/// Writes the source's cells to `out`, in the order of their rows.
pub fn dump(source: &Source, options: DumpOptions, out: &mut dyn Write) -> Result {
    let mut scanner = source.scan_all()?;
    let mut text = Vec::with_capacity(2 * WRITE_BYTES);
    if options.header {
        let before = if options.timestamps { "timestamp\t" } else { "" };
        let after = if options.labels == Labels::Keep { "\tlabel" } else { "" };
        text.extend_from_slice(format!("#{before}row\tcolumn\tvalue{after}\n").as_bytes());
    }
    let (mut batch, mut digits) = (CellBatch::default(), itoa::Buffer::new());
    while scanner.next_batch(&mut batch)? {
        for cell in batch.iter() {
            if options.timestamps {
                text.extend_from_slice(digits.format(cell.timestamp).as_bytes());
                text.push(b'\t');
            }
            escape(cell.row, &mut text);
            text.push(b'\t');
            if cell.family.as_bytes().contains(&b':') {
                return Err(Error::Data(format!("{cell}: the text format cannot hold a family with a colon in it")));
            }
            escape(cell.family.as_bytes(), &mut text);
            if !cell.qualifier.is_empty() {
                text.push(b':');
                escape(cell.qualifier, &mut text);
            }
            text.push(b'\t');
            escape(cell.value, &mut text);
            if !cell.visibility.is_empty() && options.labels != Labels::Drop {
                if options.labels == Labels::Refuse {
                    return Err(Error::Data(format!("{cell} has a visibility label: give --labels or --drop-labels")));
                }
                text.push(b'\t');
                escape(cell.visibility, &mut text);
            }
            text.push(b'\n');
            if text.len() >= WRITE_BYTES {
                out.write_all(&text).context("cannot write the cells")?;
                text.clear();
            }
        }
    }
    out.write_all(&text).and_then(|()| out.flush()).context("cannot write the cells")
}
