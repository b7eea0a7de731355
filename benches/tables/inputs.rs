//! The cells that are loaded, and what a dump of them must hold.

use std::fs::File;
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher};
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::path::Path;

use crate::Result;

pub const FAMILIES: [&str; 2] = ["contact", "person"];
const COLUMNS: [&str; 5] = ["contact:address", "contact:city", "contact:email", "person:name", "person:phone"];
/// Every value ends in a number, so about one in a hundred matches.
pub const PATTERN: &str = "77$";

pub struct Shape {
    pub name: &'static str,
    pub cells: usize,
    /// The number of files. Cells are dealt to them in turn, so each spans all the rows.
    pub loads: usize,
    pub shuffled: bool,
    pub one_row: bool,
}

/// A set of lines.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub struct Digest {
    pub lines: usize,
    sum: u64,
}

impl Digest {
    fn add(&mut self, line: &[u8]) {
        self.lines += 1;
        self.sum = self.sum.wrapping_add(BuildHasherDefault::<DefaultHasher>::new().hash_one(line));
    }

    /// Of a file of cells, which must be in order of row and column.
    pub fn of(path: &Path) -> Result<Self> {
        let (mut file, mut digest) = (BufReader::new(File::open(path)?), Self::default());
        let (mut line, mut before) = (Vec::new(), Vec::new());
        while file.read_until(b'\n', &mut line)? > 0 {
            if line <= before {
                return Err(format!("WRONG OUTPUT: line {} is out of order", digest.lines + 1).into());
            }
            digest.add(&line);
            std::mem::swap(&mut line, &mut before);
            line.clear();
        }
        Ok(digest)
    }
}

#[derive(Default)]
pub struct Input {
    pub files: Vec<String>,
    pub all: Digest,
    /// The cells whose values match [`PATTERN`].
    pub matching: Digest,
    /// A row from the middle, and its cells.
    pub row: (String, Digest),
}

impl Shape {
    fn row(&self, cell: usize) -> String {
        format!("user{:012}", if self.one_row { 0 } else { cell / COLUMNS.len() * 7 })
    }

    /// Writes lines of about 55 bytes.
    pub fn write(&self, folder: &Path) -> Result<Input> {
        let mut input = Input { row: (self.row(self.cells / 2), Digest::default()), ..Input::default() };
        let mut rng = fastrand::Rng::with_seed(1);
        for load in 0..self.loads {
            let mut cells: Vec<_> = (load..self.cells).step_by(self.loads).collect();
            if self.shuffled {
                rng.shuffle(&mut cells);
            }
            input.files.push(format!("{load:04}.tsv"));
            let mut file = BufWriter::new(File::create(folder.join(&input.files[load]))?);
            for cell in cells {
                let (row, number) = (self.row(cell), rng.u16(..));
                let column = if self.one_row { format!("contact:{cell:09}") } else { COLUMNS[cell % 5].into() };
                let line = format!("{row}\t{column}\tsome text {:x} {number}\n", rng.u32(..));
                file.write_all(line.as_bytes())?;
                input.all.add(line.as_bytes());
                if number % 100 == 77 {
                    input.matching.add(line.as_bytes());
                }
                if row == input.row.0 {
                    input.row.1.add(line.as_bytes());
                }
            }
            file.into_inner()?.sync_all()?;
        }
        Ok(input)
    }
}
