//! The calls that read a tablet.

use std::sync::Arc;

use super::instance::Instance;
use super::settings::VERSIONING;
use super::wire::{self, Entry, Method, ScanIterator, Thrown, untraced};
use crate::error::Result;
use crate::table::server::{Fault, ScanCalls, Shard, Sink, Span, millis_within};
use crate::table::thrift::{Decoder, List, Protocol};
use crate::table::{Cell, CellBatch, Column, Scan};

pub(super) const MOVED: Thrown = Thrown::Transient("no longer serves the tablet");
pub(super) const BUSY: Thrown = Thrown::Transient("is too busy to scan");
pub(super) const EXPIRED: Thrown = Thrown::Transient("has ended the scan's session");
pub(super) const NO_SAMPLE: Thrown = Thrown::Refused("the table has no sample");
const FILES: Thrown = Thrown::Transient("has too many files to open for the tablet");
const START: Method = Method("scan:startScan", &[Thrown::Security, MOVED, FILES, NO_SAMPLE, BUSY]);
const CONTINUE: Method = Method("scan:continueScan", &[EXPIRED, MOVED, FILES, NO_SAMPLE, BUSY]);

const TIMESTAMP_FILTER: &str = "org.apache.accumulo.core.iterators.user.TimestampFilter";

/// What a scan asks of each tablet.
pub(super) struct Request {
    /// For messages, like "reading table x".
    pub subject: String,
    pub columns: Vec<Column>,
    pub iterators: Vec<ScanIterator>,
    pub authorizations: Vec<Vec<u8>>,
    pub batch_size: i32,
}

impl Request {
    /// Scans `rows` of one tablet, from the column of `from` if there is one. `read` is given each
    /// reply's entries; then `go_on` says whether more are wanted.
    #[expect(clippy::too_many_arguments, reason = "both callbacks need the state")]
    pub fn run<S>(
        &self,
        instance: &Instance,
        shard: &Shard,
        rows: &Span,
        from: Option<Cell<'_>>,
        state: &mut S,
        mut read: impl FnMut(&mut S, &mut Decoder<'_>) -> Result,
        go_on: impl Fn(&mut S) -> Result<bool, Fault>,
    ) -> Result<(), Fault> {
        let mut read_result = |state: &mut S, result: &mut Decoder<'_>| {
            let mut more = false;
            result.fields(|field, id| match id {
                1 => read(state, field),
                2 => field.bool().map(|value| more = value),
                _ => Ok(()),
            })?;
            Ok(more)
        };
        instance.pool.with(&shard.server, |connection| {
            let (mut session, mut more) = (0, false);
            START.call(
                connection,
                &self.subject,
                |call| {
                    call.field(1, instance.credentials()).field(2, wire::extent(shard));
                    call.field(3, wire::range(rows, from)).field(4, wire::columns(&self.columns));
                    call.field(5, self.batch_size);
                    wire::put_iterators(call, 6, &self.iterators);
                    call.field(8, List(self.authorizations.iter().map(Vec::as_slice)));
                    // Wait for writes in flight; no isolation; the server reads ahead from the second batch on.
                    call.field(9, true).field(10, false).field(11, untraced()).field(12, 1i64);
                    // No time limit on a batch, nor on waiting for the server.
                    call.field(14, i64::MAX).field(17, 0i64);
                },
                |initial| {
                    initial.fields(|field, id| match id {
                        1 => field.integer().map(|id| session = id),
                        2 => read_result(state, field).map(|value| more = value),
                        _ => Ok(()),
                    })
                },
            )?;
            loop {
                let wanted = go_on(state);
                if !more {
                    return wanted.map(drop);
                }
                if !matches!(wanted, Ok(true)) {
                    let closed = Protocol::Compact.notify(connection, "scan:closeScan", |call| {
                        call.field(1, session).field(2, untraced());
                    });
                    return wanted.and(closed);
                }
                more = CONTINUE.call(
                    connection,
                    &self.subject,
                    |call| {
                        call.field(1, session).field(2, untraced()).field(3, 0i64);
                    },
                    |result| read_result(state, result),
                )?;
            }
        })
    }
}

/// A user's scan of one table.
pub(super) struct TableScan {
    instance: Arc<Instance>,
    request: Request,
    versions: Option<u32>,
}

impl TableScan {
    /// `newest_only` says that the table drops older versions itself.
    pub fn new(instance: Arc<Instance>, table: &str, scan: &Scan, labels: &[Vec<u8>], newest_only: bool) -> Self {
        let mut iterators = Vec::new();
        let time = millis_within(&scan.time);
        if time != (i64::MIN..=i64::MAX) {
            let options = vec![("start", format!("LONG{}", time.start())), ("end", format!("LONG{}", time.end()))];
            iterators.push(ScanIterator { class: TIMESTAMP_FILTER, options });
        }
        // The server would count a cell that was written twice as two versions, so it can only do the first.
        if scan.versions == Some(1) && !newest_only {
            iterators.push(ScanIterator { class: VERSIONING, options: vec![("maxVersions", "1".into())] });
        }
        let request = Request {
            subject: format!("reading table {table}"),
            columns: scan.columns.clone(),
            iterators,
            authorizations: labels.to_vec(),
            // The table's `table.scan.max.memory` ends a batch long before this.
            batch_size: 100_000,
        };
        Self { instance, request, versions: scan.versions }
    }
}

impl ScanCalls for TableScan {
    fn scan(&mut self, shard: &Shard, rows: &Span, after: Option<Cell<'_>>, sink: &mut Sink) -> Result<(), Fault> {
        // Resuming at the first version of the last column lets the versions be counted afresh.
        let mut versions = Versions { most: self.versions.unwrap_or(u32::MAX), ..Versions::default() };
        let read = |sink: &mut Sink, list: &mut Decoder<'_>| versions.read(list, sink.batch());
        self.request.run(&self.instance, shard, rows, after, sink, read, |sink| sink.deliver().map(|()| true))
    }
}

/// Drops surplus versions, and the older of two writes to one key and timestamp, which Accumulo keeps both of.
#[derive(Default)]
struct Versions {
    most: u32,
    /// How many versions of the last column have been seen.
    seen: u32,
    /// Holds the last cell of the previous reply.
    carried: CellBatch,
}

impl Versions {
    fn read(&mut self, list: &mut Decoder<'_>, batch: &mut CellBatch) -> Result {
        let mut last = self.carried.iter().next();
        Entry::each(list, |entry| {
            let cell = entry.cell()?;
            let same_column = |last: &Cell<'_>| {
                (last.row, last.qualifier, last.family, last.visibility)
                    == (cell.row, cell.qualifier, cell.family, cell.visibility)
            };
            match last.replace(cell).filter(same_column) {
                Some(last) if last.timestamp == cell.timestamp => return Ok(()),
                Some(_) => self.seen = self.seen.saturating_add(1),
                None => self.seen = 1,
            }
            if self.seen <= self.most {
                batch.push(cell);
            }
            Ok(())
        })?;
        let mut carried = CellBatch::default();
        last.into_iter().for_each(|last| carried.push(Cell { value: b"", ..last }));
        self.carried = carried;
        Ok(())
    }
}
