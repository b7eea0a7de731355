//! Adds one day of the families `clicks` and `views` to monthly totals in a second table.
//!
//! Each source cell holds a whole number, and its timestamp gives its day, in UTC. For each row and family the output
//! table gets `day:2024-05-13/clicks` and `month:2024-05/clicks`. A month is summed afresh from its days, and only
//! totals that change are written, so running a day again leaves the same table.
//!
//! ```sh
//! hyperpipes table create totals day month --max-versions 1
//! hyperpipes run -program daily_summary -input events -D hypertable.table.output=totals \
//!   -D hypertable.table.columns=clicks,views \
//!   -D "hypertable.mapreduce.input.scan_spec.timestamp_interval=2024-05-13 <= TIMESTAMP < 2024-05-14"
//! ```

use std::collections::BTreeMap;

use hyperpipes::{Input, Job, Lookup, Result, Row, Rows, TableWriter, Task};
use jiff::Timestamp;
use jiff::civil::Date;
use jiff::tz::Offset;

/// Each look-up is a trip to the store, so rows wait for company.
const ROWS_PER_LOOKUP: usize = 2000;

/// One row's totals, by family and day.
type Totals = BTreeMap<(String, Date), i64>;

fn number(value: &[u8]) -> Result<i64> {
    let text = String::from_utf8_lossy(value);
    text.trim().parse().map_err(|_| format!("{text:?} is not a whole number").into())
}

fn add(total: i64, amount: i64) -> Result<i64> {
    Ok(total.checked_add(amount).ok_or("a total does not fit in 64 bits")?)
}

fn totals_of(row: Row<'_>) -> Result<Totals> {
    let mut totals = Totals::new();
    for cell in row.cells() {
        let day = Offset::UTC.to_datetime(Timestamp::from_nanosecond(cell.timestamp.into())?).date();
        let total = totals.entry((cell.family.into(), day)).or_default();
        *total = add(*total, number(cell.value)?)?;
    }
    Ok(totals)
}

fn update(pending: &mut Vec<(Vec<u8>, Totals)>, stored: &mut Lookup, table: &mut TableWriter) -> Result {
    let found = stored.rows(pending.iter().map(|(key, _)| key))?;
    for (key, totals) in pending.drain(..) {
        let old = found.get(&key);
        let mut days = BTreeMap::new();
        for cell in old.iter().flat_map(|row| row.family("day")) {
            days.insert(String::from_utf8(cell.qualifier.to_vec())?, number(cell.value)?);
        }
        days.extend(totals.iter().map(|((family, day), total)| (format!("{day}/{family}"), *total)));

        let mut store = |family, name: String, total: i64| match old.and_then(|row| row.get(family, &name)) {
            Some(cell) if cell.value == total.to_string().as_bytes() => Ok(()),
            _ => table.put(&key, family, name, total.to_string()),
        };
        for ((family, day), total) in totals {
            let month = day.strftime("%Y-%m").to_string();
            let in_month =
                |name: &str| name.starts_with(&month) && name.split_once('/').is_some_and(|(_, of)| of == family);
            let sum = days.iter().filter(|(name, _)| in_month(name)).try_fold(0, |sum, (_, total)| add(sum, *total))?;
            store("day", format!("{day}/{family}"), total)?;
            store("month", format!("{month}/{family}"), sum)?;
        }
    }
    Ok(())
}

fn map(task: &Task, rows: &mut Input<Rows>, table: &mut TableWriter) -> Result {
    let mut stored = task.table(&task.conf().require("hypertable.table.output")?)?;
    let mut pending = Vec::new();
    while let Some(row) = rows.next()? {
        pending.push((row.key().to_vec(), totals_of(row)?));
        if pending.len() == ROWS_PER_LOOKUP {
            update(&mut pending, &mut stored, table)?;
        }
    }
    update(&mut pending, &mut stored, table)
}

fn main() -> std::process::ExitCode {
    hyperpipes::main(|| Ok(Job::new(map)))
}
