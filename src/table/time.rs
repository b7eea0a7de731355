//! Timestamps as people write them.

use jiff::fmt::temporal::{Pieces, PiecesOffset};
use jiff::tz::Offset;

use crate::error::{Error, Result};

/// Reads `YYYY[-MM[-DD[ HH:MM[:SS[.fraction]][offset]]]]` as nanoseconds since 1970. With no offset it is UTC.
///
/// Four digits are a year and eight are a date. Any other whole number is itself the nanoseconds.
pub fn parse_time(text: &str) -> Result<i64> {
    let refuse = |why: &str| Error::Data(format!("{text:?} {why}"));
    let date = text.trim();
    if let Some(nanoseconds) = date.parse().ok().filter(|_| !matches!(date.len(), 4 | 8)) {
        return Ok(nanoseconds);
    }
    let date = date.strip_suffix("UTC").map_or(date, str::trim_end);
    let whole = match date.len() {
        4 => format!("{date}-01-01"),
        7 => format!("{date}-01"),
        _ => date.replace(" +", "+").replace(" -", "-"),
    };
    let pieces = Pieces::parse(&whole)
        .ok()
        .filter(|pieces| pieces.offset().is_some() || pieces.time_zone_annotation().is_none())
        .ok_or_else(|| refuse("is not a time such as 2014-05-13, 2014-05-13 16:53:20.5 or 2014-05-13T16:53+02:00"))?;
    let offset = pieces.offset().as_ref().map_or(Offset::UTC, PiecesOffset::to_numeric_offset);
    let instant = offset.to_timestamp(pieces.date().to_datetime(pieces.time().unwrap_or_default())).ok();
    instant
        .and_then(|instant| i64::try_from(instant.as_nanosecond()).ok())
        .ok_or_else(|| refuse("is outside the years 1678 to 2261, which timestamps can hold"))
}
