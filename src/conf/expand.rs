//! `${...}` expansion, as Hadoop's `Configuration` does it.

use std::env;
use std::ops::Range;

use super::{Conf, invalid, jvm};
use crate::error::Result;

/// Hadoop's own limit: it gives up on a value that needs this many substitutions.
const MAX_SUBSTITUTIONS: usize = 20;

/// Substitutes from left to right, innermost first, and stops at the first name with no value.
pub(super) fn expand(conf: &Conf, key: &str, written: &str) -> Result<String> {
    let mut value = written.to_owned();
    for _ in 0..MAX_SUBSTITUTIONS {
        let Some(reference) = first_reference(&value) else { return Ok(value) };
        let Some(replacement) = look_up(conf, &value[reference.start + 2..reference.end - 1]) else {
            return Ok(value);
        };
        if replacement.contains(&value[reference.clone()]) {
            return Ok(written.to_owned());
        }
        value.replace_range(reference, &replacement);
    }
    let most = MAX_SUBSTITUTIONS - 1;
    Err(invalid(key, written, format_args!("its references form a loop, or need more than {most} substitutions")))
}

/// The first `${name}` whose name is not empty and holds no space or `$`.
fn first_reference(text: &str) -> Option<Range<usize>> {
    text.match_indices("${").find_map(|(start, _)| {
        let name = &text[start + 2..];
        let length = name.find(['}', ' ', '$'])?;
        (length > 0 && name[length..].starts_with('}')).then_some(start..start + length + 3)
    })
}

fn look_up(conf: &Conf, name: &str) -> Option<String> {
    let outside = match name.strip_prefix("env.") {
        Some(variable) => environment(variable),
        None => jvm::property(name),
    };
    outside.or_else(|| conf.raw(name).map(str::to_owned))
}

/// `NAME`, `NAME-default` (if unset) or `NAME:-default` (if unset or empty).
fn environment(variable: &str) -> Option<String> {
    let Some((name, default)) = variable.split_once('-') else { return env::var(variable).ok() };
    let value = match name.strip_suffix(':') {
        Some(name) => env::var(name).ok().filter(|value| !value.is_empty()),
        None => env::var(name).ok(),
    };
    value.or_else(|| Some(default.to_owned()))
}
