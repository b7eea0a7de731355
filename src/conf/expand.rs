//! `${...}` expansion, as Hadoop's `Configuration` does it.

use super::{Conf, invalid};
use crate::error::Result;

/// Hadoop's own limit on substitutions in one value.
const MAX_SUBSTITUTIONS: usize = 20;

pub(super) fn expand(conf: &Conf, key: &str, written: &str) -> Result<String> {
    let mut value = written.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let Some(end) = value.find("${").and_then(|start| Some(start + value[start..].find('}')?)) else {
            return Ok(value);
        };
        let start = value[..end].rfind("${").unwrap_or_default();
        let Some(replacement) = conf.raw(&value[start + 2..end]) else { return Ok(value) };
        value.replace_range(start..=end, replacement);
    }
    Err(invalid(key, written, format_args!("it takes more than {MAX_SUBSTITUTIONS} substitutions to expand")))
}
