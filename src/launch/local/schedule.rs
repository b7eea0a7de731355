//! Runs tasks on all cores, with retries.

use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};

use super::display::Bar;
use super::workspace::Workspace;
use crate::error::{Error, Result};

/// How many tasks run at once.
pub(super) fn slots() -> usize {
    std::thread::available_parallelism().map_or(1, usize::from)
}

/// One try at one task.
pub(super) struct Turn<'a> {
    pub task: usize,
    /// Counts from 0.
    pub attempt: u32,
    pub is_last: bool,
    /// No other turn has this slot at the same time.
    pub slot: usize,
    pub check_stop: &'a (dyn Fn() -> Result + Sync),
    pub show_progress: &'a (dyn Fn(f32) + Sync),
}

/// Returns each task's result in order. The first task to run out of attempts stops the others.
pub(super) fn run_all<T: Send>(
    workspace: &Workspace,
    kind: &'static str,
    tasks: usize,
    attempts: u32,
    run: impl Fn(&Turn<'_>) -> Result<T> + Sync,
) -> Result<Vec<T>> {
    let (bar, next_task, failure) = (Bar::new(kind, tasks), AtomicUsize::new(0), OnceLock::new());
    let check_stop = || {
        workspace.check_interrupt().and(failure.get().map_or(Ok(()), |_| Err(Error::Job("another task failed".into()))))
    };
    let retry = |task, slot| {
        let show_progress = &|fraction| bar.advance(task, fraction);
        let mut attempt = 0;
        loop {
            check_stop()?;
            let is_last = attempt + 1 >= attempts;
            let cause = match run(&Turn { task, attempt, is_last, slot, check_stop: &check_stop, show_progress }) {
                Ok(result) => return Ok(result),
                Err(cause) => check_stop().map(|()| cause.to_string())?,
            };
            attempt += 1;
            if is_last {
                return Err(Error::Job(format!(
                    "{kind} task {task} failed on attempt {attempt} of {attempt}: {cause}"
                )));
            }
            bar.note(&format!(
                "{kind} task {task} failed and is tried again: {}",
                cause.lines().next().unwrap_or_default()
            ));
        }
    };
    let work = |slot| {
        let mut results = Vec::new();
        while let task = next_task.fetch_add(1, Ordering::Relaxed)
            && task < tasks
            && failure.get().is_none()
        {
            match retry(task, slot) {
                Ok(result) => results.push((task, result)),
                Err(cause) => drop(failure.set(cause)),
            }
            bar.advance(task, 1.0);
        }
        results
    };
    let mut results: Vec<_> = std::thread::scope(|scope| {
        let workers: Vec<_> = (0..slots().min(tasks)).map(|slot| scope.spawn(move || work(slot))).collect();
        workers
            .into_iter()
            .flat_map(|worker| worker.join().unwrap_or_else(|panic| std::panic::resume_unwind(panic)))
            .collect()
    });
    results.sort_by_key(|(task, _)| *task);
    failure.into_inner().map_or(Ok(results.into_iter().map(|(_, result)| result).collect()), Err)
}
