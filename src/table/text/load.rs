//! Loads a text file into a table.

use std::io::{self, Cursor, Read};

use csv::ByteRecord;

use super::layout::{self, CellFields, Layout, Meaning, Schema, Syntax, split_column};
use super::{Input, lines};
use crate::error::{Error, IoContext, Result, quoted};
use crate::table::{Attempt, Capabilities, Cell, Change, Mutation, Outcome, TableInfo, Target, parse_time};

/// A header must end within this much of the file.
const HEAD_BYTES: u64 = 1 << 20;
const MILLISECOND: i64 = 1_000_000;
/// How far ahead of the load's own time its cells may be dated, to keep puts and deletes in order.
const MOST_DRIFT: i64 = 1000 * MILLISECOND;

/// How [`load`] writes.
pub struct LoadOptions<'a> {
    /// Names this execution, as in [`Attempt::job`].
    pub job: String,
    /// The timestamp of cells that the file gives none.
    pub timestamp: i64,
    /// The label of cells that the file gives none.
    pub visibility: Vec<u8>,
    /// Whether to round timestamps down to what the store can hold, instead of refusing them.
    pub truncate_timestamps: bool,
    /// The bytes to use for sorting.
    pub memory: usize,
    /// Hears how many bytes of the file each read took. An error stops the load.
    pub progress: &'a (dyn Fn(u64) -> io::Result<()> + Sync),
}

/// Loads all of `input` or, if a line is at fault, none of it. Returns the number of puts and deletes.
///
/// For a store that is not atomic the input is read twice: once to check it, and once to write it.
pub fn load(target: &Target, mut input: Input, options: &LoadOptions<'_>) -> Result<u64> {
    let Target { store, table, .. } = target;
    let loader = Loader { table, info: store.describe(table)?, capabilities: store.capabilities(), options };
    if !loader.capabilities.atomic {
        loader.read(input.twin()?, |mutation| loader.check(mutation))?;
    }
    let attempt = Attempt { job: options.job.clone(), task: "load".into(), number: 0 };
    let write = || {
        let mut writer = store.writer(table, &attempt, options.memory)?;
        let count = loader.read(input, |mutation| writer.write(mutation))?;
        writer.finish()?;
        (options.progress)(0).context("the load was stopped")?;
        store.settle(table, Outcome::CommitAttempt(&attempt))?;
        store.settle(table, Outcome::CommitJob(&attempt.job)).map(|()| count)
    };
    // The first failure is the one to report, and what an abort leaves is cleaned up later.
    write().inspect_err(|_| drop(store.settle(table, Outcome::AbortJob(&attempt.job))))
}

struct Loader<'a> {
    table: &'a str,
    info: TableInfo,
    capabilities: Capabilities,
    options: &'a LoadOptions<'a>,
}

impl Loader<'_> {
    fn check(&self, Mutation { change, cell }: &Mutation<'_>) -> Result {
        if !cell.visibility.is_empty() && !self.capabilities.labels {
            return Err(Error::Data(format!("{cell} has a visibility label, which this store cannot hold")));
        }
        if *change == Change::DeleteRow { Ok(()) } else { self.info.check_family(self.table, cell.family) }
    }

    fn read(&self, input: Input, mut write: impl FnMut(&Mutation<'_>) -> Result) -> Result<u64> {
        let name = input.name.clone();
        let at_line = |(number, cause)| Error::Data(format!("{name}, line {number}: {cause}"));
        let mut head = Vec::new();
        let text = input.text(self.options.progress).and_then(|mut text| {
            text.by_ref().take(HEAD_BYTES).read_to_end(&mut head)?;
            Ok(text)
        });
        let text = text.context(format_args!("cannot read {name}"))?;
        let schema = Schema { table: self.table, families: self.info.families.as_deref() };
        let Layout { syntax, meaning, preamble } = match layout::detect(&head, schema).map_err(at_line)? {
            Some(layout) if (layout.preamble.0 as u64) < HEAD_BYTES => layout,
            None if (head.len() as u64) < HEAD_BYTES => return Ok(0),
            _ => return Err(Error::Data(format!("{name} has no whole header in its first {HEAD_BYTES} bytes"))),
        };

        let mut count = 0;
        let mut write = |change, cell: Cell<'_>| {
            count += 1;
            write(&Mutation { change, cell }).map_err(|error| error.to_string())
        };
        let mut clock = Clock::new(self.options, self.capabilities.time_unit);
        let text = Cursor::new(&head[preamble.0..]).chain(text);
        let read = match &meaning {
            Meaning::Cells(places) => lines::read(text, syntax, false, |fields| {
                let (change, cell) = self.cell(fields, places, &mut clock)?;
                write(change, cell)
            }),
            Meaning::Rows { key, columns } => lines::read(text, syntax, true, |fields| {
                self.row(fields, key, columns, syntax, |cell| write(Change::Put, cell))
            }),
        };
        read.map_err(|(number, cause)| at_line((number + preamble.1, cause)))?;
        Ok(count)
    }

    #[inline]
    fn cell<'a>(
        &'a self,
        fields: &'a ByteRecord,
        places: &CellFields,
        clock: &mut Clock,
    ) -> Result<(Change, Cell<'a>), String> {
        // A label that comes last may be left out.
        let needed = places.count - usize::from(places.label == Some(places.count - 1));
        if fields.len() < needed || fields.iter().skip(places.count + 1).any(|field| !field.is_empty()) {
            return Err(wrong_count(fields, places.count));
        }
        let (row, (family, qualifier)) = (key(&fields[places.row])?, split_column(&fields[places.column]));
        let family = str::from_utf8(family).map_err(|_| format!("the family {} is not UTF-8", quoted(family)))?;
        let written = places.timestamp.map(|place| fields[place].trim_ascii()).filter(|text| !text.is_empty());
        let change = match fields.get(places.count).unwrap_or_default() {
            b"" if family.is_empty() && self.info.families.is_some() => return Err("the column is empty".into()),
            b"" => Change::Put,
            b"DELETE" | b"DELETE_ROW" if family.is_empty() => Change::DeleteRow,
            b"DELETE" if places.timestamp.is_some() => Change::DeleteCell,
            b"DELETE" | b"DELETE_COLUMN_FAMILY" => Change::DeleteFamily,
            b"DELETE_ROW" => Change::DeleteRow,
            b"DELETE_CELL" => Change::DeleteCell,
            b"DELETE_CELL_VERSION" if written.is_some() => Change::DeleteVersion,
            b"DELETE_CELL_VERSION" => return Err("DELETE_CELL_VERSION needs a timestamp".into()),
            other => {
                return Err(format!(
                    "{}, and {} is not a kind of delete",
                    wrong_count(fields, places.count),
                    quoted(other)
                ));
            }
        };
        let timestamp = match written {
            Some(text) => clock.read(text)?,
            None => clock.next(change, row)?,
        };
        let label = places.label.and_then(|place| fields.get(place)).filter(|label| !label.is_empty());
        let visibility = label.unwrap_or(&self.options.visibility);
        Ok((change, Cell { row, family, qualifier, timestamp, value: &fields[places.value], visibility }))
    }

    fn row(
        &self,
        fields: &ByteRecord,
        key_name: &[u8],
        columns: &[(String, Vec<u8>)],
        syntax: Syntax,
        mut put: impl FnMut(Cell<'_>) -> Result<(), String>,
    ) -> Result<(), String> {
        // Hypertable lets a line stop short, but not in the middle of a value that a spreadsheet has quoted.
        let opens_quote = |field: &[u8]| field.starts_with(b"\"") && !field[1..].ends_with(b"\"");
        let may_stop = matches!(syntax, Syntax::Tabs(_)) && fields.len() > 1 && !opens_quote(&fields[fields.len() - 1]);
        let is_short = fields.len() <= columns.len() && !may_stop;
        if is_short || fields.iter().skip(columns.len() + 1).any(|field| !field.is_empty()) {
            return Err(wrong_count(fields, columns.len() + 1));
        }
        let (row, timestamp, visibility) = (key(&fields[0])?, self.options.timestamp, &self.options.visibility[..]);
        let mut values = columns.iter().zip(fields.iter().skip(1));
        if row == key_name
            && values.clone().all(|((family, _), name)| split_column(name).0.eq_ignore_ascii_case(family.as_bytes()))
        {
            // The header again, where files were joined.
            return Ok(());
        }
        values.try_for_each(|((family, qualifier), value)| match value {
            [] => Ok(()),
            _ => put(Cell { row, family, qualifier, timestamp, value, visibility }),
        })
    }
}

fn key(field: &[u8]) -> Result<&[u8], String> {
    if field.is_empty() { Err("the row's key is empty".into()) } else { Ok(field) }
}

#[cold]
fn wrong_count(fields: &ByteRecord, expected: usize) -> String {
    format!("{expected} fields are expected, but it has {}", fields.len())
}

/// Dates each line.
struct Clock {
    start: i64,
    unit: i64,
    truncate: bool,
    /// The time of the next put that has none, and whether a delete has taken that time.
    now: i64,
    deleted_now: bool,
    /// The greatest row of such a put so far.
    greatest_row: Vec<u8>,
    /// The latest time that a line gave, since neighbours often give the same.
    last_text: Vec<u8>,
    last_read: i64,
}

impl Clock {
    fn new(options: &LoadOptions<'_>, unit: i64) -> Self {
        let (start, truncate) = (options.timestamp, options.truncate_timestamps);
        Self {
            start,
            unit,
            truncate,
            now: start,
            deleted_now: false,
            greatest_row: Vec::new(),
            last_text: Vec::new(),
            last_read: 0,
        }
    }

    #[inline]
    fn read(&mut self, text: &[u8]) -> Result<i64, String> {
        if text != self.last_text {
            let written = String::from_utf8_lossy(text);
            let exact: i64 =
                written.parse().or_else(|_| parse_time(&written)).map_err(|cause| format!("the timestamp {cause}"))?;
            self.last_read = exact.saturating_sub(exact.rem_euclid(self.unit));
            if self.last_read != exact && !self.truncate {
                let unit = self.unit;
                return Err(format!(
                    "the store counts time in steps of {unit} ns, and {written} is finer: give --truncate-timestamps"
                ));
            }
            text.clone_into(&mut self.last_text);
        }
        Ok(self.last_read)
    }

    /// A time that makes the lines take effect in the order of the file, and is the load's own where it can be.
    #[inline]
    fn next(&mut self, change: Change, row: &[u8]) -> Result<i64, String> {
        let is_new_row = row > &self.greatest_row[..];
        if change != Change::Put {
            self.deleted_now |= !is_new_row;
            return Ok(if is_new_row { self.start.saturating_sub(MILLISECOND) } else { self.now });
        }
        if is_new_row {
            row.clone_into(&mut self.greatest_row);
        }
        if std::mem::take(&mut self.deleted_now) {
            self.now = self.now.saturating_add(self.unit);
            if self.now - self.start > MOST_DRIFT {
                return Err(
                    "puts and deletes alternate too often to keep their order: add timestamps, or sort by row".into()
                );
            }
        }
        Ok(self.now)
    }
}
