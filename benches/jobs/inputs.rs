//! Makes each input once, together with the digest of its right output.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io::{BufRead, BufReader, BufWriter, Read, Write};
use std::path::{Path, PathBuf};

use flate2::read::MultiGzDecoder;

use crate::check::{Digest, hash};
use crate::{Options, Result};

const TEXT_BYTES: f64 = 240e6;
const SORT_BYTES: f64 = 420e6;
/// So that no one file, such as a table of numbers, makes up much of the text.
const MOST_FROM_ONE_FILE: u64 = 256 << 10;
const ALPHABET: &[u8; 64] = b"ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

#[derive(Clone, Copy, PartialEq)]
pub enum Job {
    WordCount,
    Sort,
}

impl Job {
    pub fn name(self) -> &'static str {
        match self {
            Self::WordCount => "wordcount",
            Self::Sort => "sort",
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Data {
    /// Real text.
    Text,
    ThreeLines,
    /// Random keys of 10 bytes in lines of 42.
    Records,
    /// Lines of 10 bytes.
    SmallRecords,
    /// Lines of 10 KB.
    LargeRecords,
    /// Keys that share their first 60 bytes.
    SharedPrefix,
    /// Half of the lines have one key, a quarter another, and so on.
    SkewedKeys,
}

impl Data {
    pub fn job(self) -> Job {
        if matches!(self, Self::Text | Self::ThreeLines) { Job::WordCount } else { Job::Sort }
    }
}

pub struct Input {
    pub job: Job,
    pub path: PathBuf,
    pub bytes: u64,
    pub expected: Digest,
}

pub fn make(data: Data, scale: f64, options: &Options, folder: &Path) -> Result<Input> {
    let words = (options.words as f64 * options.scale.min(1.0)) as usize;
    let source = hash(format!("{words} {:?}", options.text).as_bytes()) as u32;
    let name = if data == Data::Text { format!("Text-{source:08x}-x{scale}") } else { format!("{data:?}-x{scale}") };
    let (path, record) = (folder.join(format!("{name}.txt")), folder.join(format!("{name}.digest")));
    if !record.exists() {
        eprintln!("making {}", path.display());
        let mut file = BufWriter::with_capacity(1 << 20, File::create(&path)?);
        let digest = match data {
            Data::Text => {
                let (bytes, sample) = ((TEXT_BYTES * scale) as u64, folder.join("sample.txt"));
                gather(&text_folders(options), words, bytes, &sample)?;
                repeat(|| Ok(BufReader::new(File::open(&sample)?)), bytes, &mut file)?
            }
            Data::ThreeLines => repeat(|| Ok(&b"to be\nor not\nto be\n"[..]), 19, &mut file)?,
            _ => records(data, (SORT_BYTES * scale) as usize, &mut file)?,
        };
        file.into_inner()?.sync_all()?;
        fs::write(&record, format!("{} {}", digest.lines, digest.sum))?;
    }
    let record = fs::read_to_string(record)?;
    let (lines, sum) = record.split_once(' ').ok_or("a digest file is damaged")?;
    let expected = Digest { lines: lines.parse()?, sum: sum.parse()? };
    Ok(Input { job: data.job(), bytes: fs::metadata(&path)?.len(), path, expected })
}

fn records(data: Data, bytes: usize, out: &mut impl Write) -> Result<Digest> {
    let (prefix, key, length) = match data {
        Data::SmallRecords => ("", 6, 10),
        Data::LargeRecords => ("", 10, 10_000),
        Data::SharedPrefix => ("https://www.example.org/archive/2008/07/23/articles/by-name/", 10, 84),
        _ => ("", 10, 42),
    };
    let (mut random, mut digest) = (fastrand::Rng::with_seed(1), Digest::default());
    let mut line = vec![0; length];
    for _ in 0..bytes / length {
        random.fill(&mut line);
        line.iter_mut().for_each(|byte| *byte = ALPHABET[usize::from(*byte % 64)]);
        line[..prefix.len()].copy_from_slice(prefix.as_bytes());
        if data == Data::SkewedKeys {
            fastrand::Rng::with_seed(random.u64(..).trailing_zeros().into()).fill(&mut line[..key]);
            line[..key].iter_mut().for_each(|byte| *byte = ALPHABET[usize::from(*byte % 64)]);
        }
        (line[prefix.len() + key], line[length - 1]) = (b'\t', b'\n');
        digest.add(&line[..length - 1], 1);
        out.write_all(&line)?;
    }
    Ok(digest)
}

fn text_folders(options: &Options) -> Vec<PathBuf> {
    if !options.text.is_empty() {
        return options.text.clone();
    }
    let cargo =
        std::env::var_os("CARGO_HOME").map(PathBuf::from).or_else(|| Some(std::env::home_dir()?.join(".cargo")));
    ["/usr/share/doc".into(), "/usr/share/man".into()]
        .into_iter()
        .chain(cargo.map(|home| home.join("registry/src")))
        .collect()
}

/// Copies UTF-8 text, plain or gzipped, until it holds `words` distinct words or `bytes` bytes. Runs of white
/// space become one space, so that every peer finds the same words.
fn gather(folders: &[PathBuf], words: usize, bytes: u64, sample: &Path) -> Result {
    let mut out = BufWriter::new(File::create(sample)?);
    let (mut distinct, mut seen_files, mut written) = (HashSet::new(), HashSet::new(), 0);
    let mut pending: Vec<_> = folders.iter().rev().cloned().collect();
    while distinct.len() < words && written < bytes {
        let Some(path) = pending.pop() else {
            return Err(format!(
                "found only {} distinct words in {folders:?}; name more text with --text",
                distinct.len()
            )
            .into());
        };
        if let Ok(entries) = fs::read_dir(&path) {
            let first = pending.len();
            pending.extend(entries.flatten().map(|entry| entry.path()).filter(|path| !path.is_symlink()));
            pending[first..].sort_by(|a, b| b.cmp(a));
            continue;
        }
        let Some(text) = read_start(&path).filter(|text| seen_files.insert(hash(text.as_bytes()))) else { continue };
        for line in text.lines() {
            let found: Vec<_> = line
                .split(|c: char| c == ' ' || c == '\u{feff}' || c.is_control())
                .filter(|word| !word.is_empty())
                .collect();
            if !found.is_empty() {
                distinct.extend(found.iter().map(|word| hash(word.as_bytes())));
                let line = found.join(" ") + "\n";
                written += line.len() as u64;
                out.write_all(line.as_bytes())?;
            }
        }
    }
    eprintln!("gathered {:.1} MB of text with {} distinct words", written as f64 / 1e6, distinct.len());
    Ok(out.flush()?)
}

/// The first lines of a file, unless it is no text.
fn read_start(path: &Path) -> Option<String> {
    let file = File::open(path.is_file().then_some(path)?).ok()?;
    let is_gzip = path.extension().is_some_and(|ending| ending == "gz");
    let reader: Box<dyn Read> = if is_gzip { Box::new(MultiGzDecoder::new(file)) } else { Box::new(file) };
    let mut bytes = Vec::new();
    reader.take(MOST_FROM_ONE_FILE).read_to_end(&mut bytes).ok()?;
    bytes.truncate(memchr::memrchr(b'\n', &bytes)?);
    String::from_utf8(bytes).ok().filter(|text| !text.contains('\0'))
}

/// Writes the sample's lines over and over, up to `bytes`.
fn repeat<R: BufRead>(sample: impl Fn() -> Result<R>, bytes: u64, out: &mut impl Write) -> Result<Digest> {
    let (mut distinct, mut sum, mut written) = (HashSet::new(), 0u64, 0);
    let (mut reader, mut line, mut first_pass) = (sample()?, String::new(), true);
    while written < bytes {
        line.clear();
        if reader.read_line(&mut line)? == 0 {
            if written == 0 {
                return Err("the text is empty".into());
            }
            (reader, first_pass) = (sample()?, false);
        }
        for word in line.split_ascii_whitespace().map(|word| hash(word.as_bytes())) {
            sum = sum.wrapping_add(word);
            distinct.extend(first_pass.then_some(word));
        }
        written += line.len() as u64;
        out.write_all(line.as_bytes())?;
    }
    Ok(Digest { lines: distinct.len() as u64, sum })
}
