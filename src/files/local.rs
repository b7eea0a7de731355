//! This machine's disks.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{FileExt, FileTypeExt};
use std::path::Path;

use super::{FileReader, FileSystem, FileWriter, Status};

pub(super) struct Local;

struct OpenFile {
    file: File,
    size: u64,
}

impl FileReader for OpenFile {
    fn size(&self) -> u64 {
        self.size
    }

    fn read_exact_at(&self, buffer: &mut [u8], offset: u64) -> io::Result<()> {
        self.file.read_exact_at(buffer, offset)
    }
}

impl FileWriter for File {
    fn finish(self: Box<Self>) -> io::Result<()> {
        self.sync_all()
    }

    fn close(self: Box<Self>) -> io::Result<()> {
        Ok(())
    }
}

fn status_of(path: &Path) -> io::Result<Status> {
    let metadata = fs::metadata(path)?;
    Ok(Status {
        name: path.file_name().unwrap_or_default().to_string_lossy().into_owned(),
        is_dir: metadata.is_dir(),
        size: metadata.len(),
        modified: metadata.modified()?,
    })
}

impl FileSystem for Local {
    fn prefix(&self) -> &str {
        "file:"
    }

    fn open(&self, path: &str) -> io::Result<Box<dyn FileReader>> {
        // A pipe has no size, and would read as an empty file.
        if fs::metadata(path)?.file_type().is_fifo() {
            return Err(io::Error::other("it is a pipe; save its contents in a file"));
        }
        let file = File::open(path)?;
        Ok(Box::new(OpenFile { size: file.metadata()?.len(), file }))
    }

    fn create(&self, path: &str) -> io::Result<Box<dyn FileWriter>> {
        Path::new(path).parent().map_or(Ok(()), fs::create_dir_all)?;
        Ok(Box::new(File::create_new(path)?))
    }

    fn status(&self, path: &str) -> io::Result<Status> {
        status_of(Path::new(path))
    }

    fn list(&self, path: &str) -> io::Result<Vec<Status>> {
        let mut found = Vec::new();
        for entry in fs::read_dir(path)? {
            let path = entry?.path();
            match status_of(&path) {
                // Removed since the folder was read. A dangling link is still there, and an error.
                Err(error) if error.kind() == ErrorKind::NotFound && !path.is_symlink() => {}
                status => found.push(status?),
            }
        }
        Ok(found)
    }

    fn create_dirs(&self, path: &str) -> io::Result<()> {
        fs::create_dir_all(path)
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(from, to)
    }

    fn sync_name(&self, path: &str) -> io::Result<()> {
        Path::new(path).parent().map_or(Ok(()), |parent| File::open(parent)?.sync_all())
    }

    fn publish(&self, from: &str, to: &str) -> io::Result<()> {
        fs::hard_link(from, to)?;
        // The file is published; a leftover first name does no harm.
        let _ = fs::remove_file(from);
        self.sync_name(to)
    }

    fn remove(&self, path: &str) -> io::Result<()> {
        if fs::symlink_metadata(path)?.is_dir() { fs::remove_dir_all(path) } else { fs::remove_file(path) }
    }
}
