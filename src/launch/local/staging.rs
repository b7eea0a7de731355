//! The hidden folder in which a job's parts gather. On a local disk its runner locks it, so that a later one can tell
//! what a killed runner left from what a live one is writing.

use std::fs::{self, File};
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use crate::error::Result;
use crate::files::Location;

const PREFIX: &str = ".hyperpipes-staged-";

pub(super) struct Staged {
    pub folder: Location,
    _lock: Option<File>,
}

impl Staged {
    /// Makes the folder of `job` in `parent`, and removes the abandoned ones there.
    pub(super) fn create(parent: &Location, job: &str) -> Result<Self> {
        // Locks may not reach across machines that share the disk, so each looks after its own folders.
        let machine = fs::read_to_string("/proc/sys/kernel/random/boot_id").ok();
        let prefix = format!("{PREFIX}{}-", machine.as_deref().unwrap_or(job).trim());
        parent.as_local().inspect(|parent| remove_abandoned(parent, &prefix));
        let folder = parent.join(&format!("{prefix}{job}"));
        loop {
            folder.create_dirs()?;
            let lock = folder.as_local().and_then(|path| File::open(path).ok()).filter(|file| file.lock().is_ok());
            // Until it is locked, another runner may take it for abandoned.
            if !lock.as_ref().is_some_and(is_gone) && folder.status()?.is_some() {
                return Ok(Self { folder, _lock: lock });
            }
        }
    }
}

fn is_gone(folder: &File) -> bool {
    folder.metadata().is_ok_and(|status| status.nlink() == 0)
}

/// What cannot be removed stays, which does this job no harm.
fn remove_abandoned(parent: &Path, prefix: &str) {
    for entry in fs::read_dir(parent).into_iter().flatten().flatten() {
        if entry.file_name().as_encoded_bytes().starts_with(prefix.as_bytes())
            && let Ok(folder) = File::open(entry.path())
            && folder.try_lock().is_ok()
            && !is_gone(&folder)
        {
            let _ = fs::remove_dir_all(entry.path());
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_folder_whose_runner_is_gone_is_removed() {
        let scratch = tempfile::tempdir().unwrap();
        let create = |job| Staged::create(&Location::local(scratch.path()).unwrap(), job).unwrap();
        let (live, dead) = (create("live"), create("dead"));
        dead._lock.unwrap().unlock().unwrap();
        let next = create("next");
        let exists = |folder: &Location| folder.status().unwrap().is_some();
        assert_eq!([&live.folder, &dead.folder, &next.folder].map(exists), [true, false, true]);
    }
}
