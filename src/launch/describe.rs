//! Asks a job's executable what it reads and writes.

use crate::job::{Reads, Shape, Writes};

/// The argument that gives a job's executable a role other than a task's.
pub(crate) const ROLE_FLAG: &str = "--hyperpipes-role";

/// Starts the line that describes a job. Only our executables contain these bytes, so no other is ever probed.
static MARK: &str = "hyperpipes job, description 1:";

/// The line that an executable prints in the role `describe`.
pub(crate) fn line(shape: &Shape) -> String {
    let facts = [
        shape.reads == Reads::Table,
        shape.reads == Reads::OwnReader,
        shape.writes == Writes::Table,
        shape.reduces,
        shape.combines,
        shape.keys_are_rows,
        cfg!(feature = "hdfs"),
    ];
    let facts: String = facts.map(|fact| if fact { '1' } else { '0' }).iter().collect();
    // Keeps the mark whole in the executable, where the compiler might otherwise fold it into instructions.
    format!("{}{facts}\t{}\t{}", std::hint::black_box(MARK), shape.classes[0], shape.classes[1])
}

#[cfg(feature = "cli")]
pub(crate) use asking::{Description, describe};

#[cfg(feature = "cli")]
mod asking {
    use std::fs::File;
    use std::io::{self, Read};
    use std::path::Path;
    use std::process::{Command, Stdio};

    use super::{MARK, ROLE_FLAG};
    use crate::error::{Error, IoContext, Result};

    /// What a launcher knows about one of our jobs.
    #[derive(Clone, Debug)]
    pub(crate) struct Description {
        pub reads_table: bool,
        pub own_reader: bool,
        pub writes_table: bool,
        /// Whether it has a reduce function.
        pub reduces: bool,
        pub combines: bool,
        pub keys_are_rows: bool,
        /// Whether it was built with a native HDFS client.
        pub has_hdfs: bool,
        /// The classes of its final output.
        pub key_class: String,
        pub value_class: String,
    }

    /// `None` for an executable that was not built with this library.
    pub(crate) fn describe(program: &Path) -> Result<Option<Description>> {
        let name = program.display();
        if !has_mark(program).context(format_args!("cannot read the program {name}"))? {
            return Ok(None);
        }
        let output = Command::new(program).args([ROLE_FLAG, "describe"]).stdin(Stdio::null()).output();
        let output = output.context(format_args!("cannot start the program {name}"))?;
        let description = String::from_utf8_lossy(&output.stdout).rsplit_once(MARK).and_then(|(_, line)| parse(line));
        description.map(Some).ok_or_else(|| {
            let said = String::from_utf8_lossy(&output.stderr);
            Error::Job(format!("the program {name} could not build its job ({}): {}", output.status, said.trim()))
        })
    }

    fn parse(line: &str) -> Option<Description> {
        let [facts, key_class, value_class] = line.lines().next()?.split('\t').collect::<Vec<_>>().try_into().ok()?;
        let [reads_table, own_reader, writes_table, reduces, combines, keys_are_rows, has_hdfs] =
            <[u8; 7]>::try_from(facts.as_bytes()).ok()?.map(|fact| fact == b'1');
        let (key_class, value_class) = (key_class.into(), value_class.into());
        Some(Description {
            reads_table,
            own_reader,
            writes_table,
            reduces,
            combines,
            keys_are_rows,
            has_hdfs,
            key_class,
            value_class,
        })
    }

    fn has_mark(program: &Path) -> io::Result<bool> {
        let (mut file, mut window) = (File::open(program)?, Vec::new());
        while (&mut file).take(1 << 18).read_to_end(&mut window)? > 0 {
            if memchr::memmem::find(&window, MARK.as_bytes()).is_some() {
                return Ok(true);
            }
            window.drain(..window.len().saturating_sub(MARK.len()));
        }
        Ok(false)
    }
}
