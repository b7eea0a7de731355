//! From `-input` to a list of files: comma lists, globs, folders and hidden names.

use glob::Pattern;

use super::{Location, Status};
use crate::conf::{Conf, keys};
use crate::error::{Error, Result};

/// The most paths that the braces of one glob may stand for.
const MAX_ALTERNATIVES: usize = 100_000;
const MAX_FOLDER_DEPTH: usize = 256;

/// The paths and globs of the job's input key, with Hadoop's backslash before each comma and backslash removed.
pub fn input_paths(conf: &Conf) -> Result<Vec<String>> {
    let list = conf.get(keys::INPUT_DIR)?.unwrap_or_default();
    let mut paths = Vec::new();
    for item in split_at_commas(&list) {
        let (mut path, mut characters) = (String::new(), item.trim().chars().peekable());
        while let Some(character) = characters.next() {
            path.push(characters.next_if(|next| character == '\\' && matches!(next, ',' | '\\')).unwrap_or(character));
        }
        paths.extend((!path.is_empty()).then_some(path));
    }
    Ok(paths)
}

/// The value of the input key for what a user typed after `-input`.
pub fn input_list(typed: &str) -> String {
    let escaped = split_at_commas(typed).into_iter().map(|path| path.replace('\\', "\\\\").replace(',', "\\,"));
    escaped.collect::<Vec<_>>().join(",")
}

/// Each character with its offset, leaving out backslashes and what they escape.
fn unescaped(text: &str) -> impl Iterator<Item = (usize, char)> {
    let mut escaped = false;
    text.char_indices().filter(move |&(_, character)| {
        let plain = !escaped && character != '\\';
        escaped = !escaped && character == '\\';
        plain
    })
}

/// Splits at the commas that are outside braces and not escaped.
fn split_at_commas(text: &str) -> Vec<&str> {
    let (mut items, mut start, mut depth) = (Vec::new(), 0, 0usize);
    for (offset, character) in unescaped(text) {
        match character {
            '{' => depth += 1,
            '}' => depth = depth.saturating_sub(1),
            ',' if depth == 0 => {
                items.push(&text[start..offset]);
                start = offset + 1;
            }
            _ => {}
        }
    }
    items.push(&text[start..]);
    items
}

/// Every input file with its size, in the order of the job's paths and then of names.
pub(super) fn input_files(conf: &Conf) -> Result<Vec<(Location, u64)>> {
    let paths = input_paths(conf)?;
    if paths.is_empty() {
        return Err(Error::Config(format!("the job has no input: pass -input, or set {}", keys::INPUT_DIR)));
    }
    let mut listing = Listing {
        recursive: conf.flag(keys::INPUT_RECURSIVE)? == Some(true),
        ignore_folders: conf.flag(keys::INPUT_IGNORE_FOLDERS)? == Some(true),
        files: Vec::new(),
    };
    for path in paths {
        let mut matches = Vec::new();
        for pattern in without_braces(&path)? {
            matches.extend(find(&pattern, conf)?);
        }
        matches.sort_by_cached_key(|(location, _)| location.uri());
        matches.dedup_by_key(|(location, _)| location.uri());
        let existing = matches.len();
        matches.retain(|(location, _)| !is_hidden(location.name()));
        if matches.is_empty() {
            let cause = match existing {
                0 if path.contains(['*', '?', '[', '{']) => "matches no files",
                0 => "does not exist",
                _ => "is hidden: Hadoop passes over names that start with _ or .",
            };
            return Err(Error::Config(format!("the input {path} {cause}")));
        }
        for (location, status) in matches {
            if status.is_dir { listing.add_folder(&location, 0)? } else { listing.files.push((location, status.size)) }
        }
    }
    Ok(listing.files)
}

fn is_hidden(name: &str) -> bool {
    name.starts_with(['_', '.'])
}

struct Listing {
    recursive: bool,
    ignore_folders: bool,
    files: Vec<(Location, u64)>,
}

impl Listing {
    fn add_folder(&mut self, folder: &Location, depth: usize) -> Result {
        if depth > MAX_FOLDER_DEPTH {
            return Err(Error::Config(format!(
                "the input folder {folder} is more than {MAX_FOLDER_DEPTH} levels down"
            )));
        }
        for entry in folder.list()?.into_iter().filter(|entry| !is_hidden(&entry.name)) {
            let location = folder.join(&entry.name);
            if !entry.is_dir {
                self.files.push((location, entry.size));
            } else if self.recursive {
                self.add_folder(&location, depth + 1)?;
            } else if !self.ignore_folders {
                let key = keys::INPUT_RECURSIVE;
                return Err(Error::Config(format!(
                    "the input holds the folder {location}; to read it, set {key}=true"
                )));
            }
        }
        Ok(())
    }
}

/// The patterns that `{a,b}` groups stand for. They go first, because a group may hold a slash.
fn without_braces(glob: &str) -> Result<Vec<String>> {
    let (mut done, mut pending) = (Vec::new(), vec![glob.to_owned()]);
    while let Some(pattern) = pending.pop() {
        let Some((open, _)) = unescaped(&pattern).find(|&(_, character)| character == '{') else {
            done.push(pattern);
            continue;
        };
        let mut depth = 0;
        let close = unescaped(&pattern[open..]).find(|&(_, character)| {
            depth += i32::from(character == '{') - i32::from(character == '}');
            depth == 0
        });
        let close = open + close.ok_or_else(|| bad_glob(glob, "a { is not closed"))?.0;
        let (before, after) = (&pattern[..open], &pattern[close + 1..]);
        pending.extend(split_at_commas(&pattern[open + 1..close]).iter().map(|item| format!("{before}{item}{after}")));
        if done.len() + pending.len() > MAX_ALTERNATIVES {
            return Err(bad_glob(glob, format_args!("it has more than {MAX_ALTERNATIVES} alternatives")));
        }
    }
    Ok(done)
}

fn bad_glob(glob: &str, cause: impl std::fmt::Display) -> Error {
    Error::Config(format!("the input {glob} is not a valid glob: {cause}"))
}

/// What exists at a pattern with no braces.
fn find(pattern: &str, conf: &Conf) -> Result<Vec<(Location, Status)>> {
    let is_wild = |text: &str| unescaped(text).find(|(_, character)| matches!(character, '*' | '?' | '['));
    // The plain start is resolved alone, so that nothing in the working directory's name counts as a wildcard.
    let plain = is_wild(pattern).map_or(pattern.len(), |(at, _)| pattern[..at].rfind('/').map_or(0, |slash| slash + 1));
    let start = if plain == 0 { ".".to_owned() } else { literal(&pattern[..plain]) };
    let start = Location::resolve(&start, conf)?;
    let mut found: Vec<_> = start.status()?.map(|status| (start, status)).into_iter().collect();
    for component in pattern[plain..].split('/').filter(|component| !component.is_empty()) {
        let matcher = is_wild(component).map(|_| compile(component)).transpose();
        let matcher = matcher.map_err(|cause| bad_glob(pattern, cause.msg))?;
        for (folder, _) in std::mem::take(&mut found).into_iter().filter(|(_, status)| status.is_dir) {
            if let Some(matcher) = &matcher {
                let entries = folder.list()?.into_iter().filter(|entry| matcher.matches(&entry.name));
                found.extend(entries.map(|entry| (folder.join(&entry.name), entry)));
            } else {
                let child = folder.join(&literal(component));
                found.extend(child.status()?.map(|status| (child, status)));
            }
        }
    }
    Ok(found)
}

fn literal(pattern: &str) -> String {
    let mut characters = pattern.chars();
    std::iter::from_fn(|| characters.next().map(|c| if c == '\\' { characters.next().unwrap_or(c) } else { c }))
        .collect()
}

/// Hadoop also has `\x` and `[^x]`, and its `**` is just `*`.
fn compile(component: &str) -> Result<Pattern, glob::PatternError> {
    let (mut pattern, mut characters, mut in_set) = (String::new(), component.chars().peekable(), false);
    while let Some(character) = characters.next() {
        match character {
            '\\' if in_set => pattern.extend(characters.next()),
            '\\' => pattern += &Pattern::escape(&String::from_iter(characters.next())),
            '*' if !in_set && characters.peek() == Some(&'*') => {}
            '[' if characters.next_if_eq(&'^').is_some() => pattern += "[!",
            _ => pattern.push(character),
        }
        in_set = character == '[' || in_set && character != ']';
    }
    Pattern::new(&pattern)
}
