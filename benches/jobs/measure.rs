//! The time and memory of one command, with all the processes that it waits for.

use std::fs::{self, File};
use std::os::unix::process::ExitStatusExt;
use std::path::Path;
use std::process::{Command, ExitStatus, Stdio};
use std::time::Instant;

use crate::Result;

#[derive(Clone, Copy)]
pub struct Cost {
    pub wall: f64,
    /// User and system seconds.
    pub cpu: f64,
    /// The peak resident megabytes of the largest process.
    pub memory: f64,
}

impl Cost {
    pub fn median(runs: &[Self]) -> Self {
        let median = |of: fn(&Self) -> f64| {
            let mut values: Vec<_> = runs.iter().map(of).collect();
            values.sort_by(f64::total_cmp);
            (values[(values.len() - 1) / 2] + values[values.len() / 2]) / 2.0
        };
        Self { wall: median(|run| run.wall), cpu: median(|run| run.cpu), memory: median(|run| run.memory) }
    }
}

/// Runs a command that must succeed. What it prints goes to `log`.
pub fn measure(command: &mut Command, log: &Path) -> Result<Cost> {
    let file = File::create(log)?;
    command.stdin(Stdio::null()).stdout(file.try_clone()?).stderr(file);
    // On Linux a child's peak starts at its parent's, so forget ours.
    let _ = fs::write("/proc/self/clear_refs", "5");
    let start = Instant::now();
    let child = command.spawn().map_err(|cause| format!("cannot start {command:?}: {cause}"))?.id();
    let mut status = 0;
    // SAFETY: `rusage` is plain numbers, so zeros are valid; both pointers are to live locals.
    let (waited, usage) = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        (libc::wait4(child as libc::pid_t, &mut status, 0, &mut usage), usage)
    };
    let wall = start.elapsed().as_secs_f64();
    if waited < 0 {
        return Err(std::io::Error::last_os_error().into());
    }
    let status = ExitStatus::from_raw(status);
    if !status.success() {
        let printed = String::from_utf8_lossy(&fs::read(log)?).into_owned();
        let lines: Vec<_> = printed.lines().collect();
        return Err(format!(
            "{command:?} ended with {status}:\n{}",
            lines[lines.len().saturating_sub(30)..].join("\n")
        )
        .into());
    }
    let seconds = |time: libc::timeval| time.tv_sec as f64 + time.tv_usec as f64 / 1e6;
    Ok(Cost { wall, cpu: seconds(usage.ru_utime) + seconds(usage.ru_stime), memory: usage.ru_maxrss as f64 / 1024.0 })
}
