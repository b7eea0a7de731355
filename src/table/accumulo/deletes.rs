//! Row and family deletes. Accumulo deletes only single columns, so the columns are looked up first,
//! in one scan for all of a batch's rows in a tablet, and deleted in the row's own atomic mutation.

use std::collections::{BTreeMap, HashMap};

use super::scan::{BUSY, EXPIRED, NO_SAMPLE};
use super::wire::{self, Entry, Method, ScanIterator, Thrown, untraced};
use super::write::TableWrite;
use crate::table::server::{Connection, Fault, Part, Row, Span};
use crate::table::thrift::{Decoder, List, Map, Protocol};
use crate::table::{Change, Column, Mutation};

const START: Method = Method("scan:startMultiScan", &[Thrown::Security, NO_SAMPLE, BUSY]);
const CONTINUE: Method = Method("scan:continueMultiScan", &[EXPIRED, NO_SAMPLE, BUSY]);
const KEYS_ONLY: &str = "org.apache.accumulo.core.iterators.SortedKeyIterator";

/// The family, qualifier and label of each stored column of the rows that have such deletes.
#[derive(Default)]
pub(super) struct Doomed(HashMap<Vec<u8>, Vec<[Vec<u8>; 3]>>);

fn is_wide(mutation: &Mutation<'_>) -> bool {
    matches!(mutation.change, Change::DeleteRow | Change::DeleteFamily)
}

impl Doomed {
    /// Gives each column that the row's wide deletes hide, and up to which timestamp.
    #[inline]
    pub fn each(&self, row: &Row<'_>, mut delete: impl FnMut([&[u8]; 3], i64)) {
        let Some(stored) = self.0.get(row.key()) else { return };
        // By family, or `None` for the whole row.
        let mut newest = BTreeMap::new();
        for Mutation { change, cell } in row.mutations().filter(is_wide) {
            let until = newest.entry((change == Change::DeleteFamily).then_some(cell.family.as_bytes())).or_default();
            *until = Some(cell.timestamp).max(*until);
        }
        let until = |family: &[u8]| *newest.get(&None).max(newest.get(&Some(family)))?;
        // Even a column whose newest version survives may have older ones beneath it.
        for column in stored.iter().map(|column| column.each_ref().map(Vec::as_slice)) {
            until(column[0]).into_iter().for_each(|until| delete(column, until));
        }
        for Mutation { cell, .. } in row.mutations().filter(|mutation| mutation.change == Change::Put) {
            if let Some(until) = until(cell.family.as_bytes()).filter(|&until| cell.timestamp <= until) {
                delete([cell.family.as_bytes(), cell.qualifier, cell.visibility], until);
            }
        }
    }
}

/// Reads the columns that the wide deletes of `part` concern. Without any, it makes no call.
pub(super) fn find(write: &TableWrite, connection: &mut Connection, part: &Part<'_>) -> Result<Doomed, Fault> {
    let rows: Vec<_> = part.rows.iter().filter(|row| row.mutations().any(|mutation| is_wide(&mutation))).collect();
    let mut doomed = Doomed(rows.iter().map(|row| (row.key().to_vec(), Vec::new())).collect());
    if rows.is_empty() {
        return Ok(doomed);
    }
    let spans: Vec<_> =
        rows.iter().map(|row| Span { start: row.key().to_vec(), end: Some(Span::after(row.key())) }).collect();
    let subject = format!("finding the cells to delete while {}", write.subject);

    let (mut session, mut more, mut moved) = (0, false, false);
    let mut read_result = |result: &mut Decoder<'_>, more: &mut bool| {
        result.fields(|field, id| match id {
            1 => Entry::each(field, |entry| {
                let column = [entry.family, entry.qualifier, entry.visibility];
                match doomed.0.get_mut(entry.row) {
                    Some(columns) if columns.last().is_none_or(|last| *last != column) => {
                        columns.push(column.map(Vec::from));
                    }
                    _ => {}
                }
                Ok(())
            }),
            2 => field.entries(
                |_| Ok(()),
                |_, ()| {
                    moved = true;
                    Ok(())
                },
            ),
            7 => field.bool().map(|value| *more = value),
            _ => Ok(()),
        })
    };
    START.call(
        connection,
        &subject,
        |call| {
            let ranges = List(spans.iter().map(|span| wire::range(span, None)));
            call.field(1, write.instance.credentials()).field(2, Map([(wire::extent(&part.shard), ranges)]));
            call.field(3, wire::columns(&families(&rows)));
            wire::put_iterators(call, 4, &[ScanIterator { class: KEYS_ONLY, options: Vec::new() }]);
            call.field(6, List(write.authorizations.iter().map(Vec::as_slice)));
            // Wait for writes in flight. No time limit on a batch, nor on waiting for the server.
            call.field(7, true).field(8, untraced()).field(10, i64::MAX).field(13, 0i64);
        },
        |initial| {
            initial.fields(|field, id| match id {
                1 => field.integer().map(|id| session = id),
                2 => read_result(field, &mut more),
                _ => Ok(()),
            })
        },
    )?;
    while more {
        CONTINUE.call(
            connection,
            &subject,
            |call| {
                call.field(1, session).field(2, untraced()).field(3, 0i64);
            },
            |result| read_result(result, &mut more),
        )?;
    }
    Protocol::Compact.call(connection, "scan:closeMultiScan", |call| {
        call.field(1, session).field(2, untraced());
    })?;
    if moved {
        return Err(Fault::retry(format!("{} no longer serves the tablet", connection.server())));
    }
    Ok(doomed)
}

/// The families that the deletes name, or none, which selects all, if a whole row is deleted.
fn families(rows: &[&Row<'_>]) -> Vec<Column> {
    let named = |Mutation { change, cell }| (change == Change::DeleteFamily).then_some(cell.family);
    let families: Option<std::collections::BTreeSet<_>> =
        rows.iter().flat_map(|row| row.mutations()).filter(is_wide).map(named).collect();
    families.into_iter().flatten().map(|family| Column { family: family.to_owned(), qualifier: None }).collect()
}
