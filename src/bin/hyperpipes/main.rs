//! The `hyperpipes` command: parses arguments, calls the library, prints.

mod hadoop;
mod run;
mod table;
mod table_args;

use std::io::{self, BufWriter, ErrorKind};
use std::path::PathBuf;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};
use hyperpipes::Error;

/// Runs Rust map and reduce functions on this machine or on Hadoop, and manages their tables.
#[derive(Parser)]
#[command(name = "hyperpipes", version)]
struct Cli {
    #[command(subcommand)]
    command: Command,
}

#[derive(Subcommand)]
enum Command {
    /// Run a job on this machine, with no JVM
    #[command(after_help = run::HELP)]
    Run(run::Flags),
    /// Run a job on the Hadoop in HADOOP_HOME or on the PATH
    #[command(after_help = hadoop::SUBMIT_HELP)]
    Submit(run::Flags),
    /// Create, load, read, compact and copy tables, in any store
    #[command(after_help = "Example:\n  hyperpipes table count MyTable --store hbase://zookeeper:2181")]
    Table(Box<table_args::Args>),
    /// Run an attempt that failed under `submit` again, on this machine
    #[command(after_help = hadoop::REPLAY_HELP)]
    Replay(run::Flags),
    /// Write a job as an Oozie application
    #[command(after_help = hadoop::OOZIE_HELP)]
    Oozie(run::Flags),
    /// Write the Java half, for plain `mapred pipes`
    #[command(after_help = "Example:\n  hyperpipes jar hyperpipes.jar")]
    Jar { file: PathBuf },
    /// Print a recorded Pipes stream, of either direction, as text
    #[command(after_help = "Example:\n  hyperpipes trace downlink.data")]
    Trace { file: PathBuf },
    /// Print a shell's completion script
    #[command(
        after_help = "Example:\n  hyperpipes completions bash > ~/.local/share/bash-completion/completions/hyperpipes"
    )]
    Completions { shell: clap_complete::Shell },
}

fn dispatch(command: Command) -> Result<(), Error> {
    match command {
        Command::Run(flags) => run::run(&flags),
        Command::Submit(flags) => hadoop::submit(&flags),
        Command::Table(args) => table::run(*args),
        Command::Replay(flags) => hadoop::replay(&flags),
        Command::Oozie(flags) => hadoop::oozie(&flags),
        Command::Jar { file } => hyperpipes::launch::hadoop::write_jar(&file),
        Command::Trace { file } => hyperpipes::launch::trace::print(&file, &mut BufWriter::new(io::stdout().lock())),
        Command::Completions { shell } => {
            clap_complete::generate(shell, &mut Cli::command(), "hyperpipes", &mut io::stdout());
            Ok(())
        }
    }
}

fn main() -> ExitCode {
    // This executable is also the job of `table copy`.
    if hyperpipes::is_launched() {
        return hyperpipes::main(|| Ok(hyperpipes::launch::copy::job()));
    }
    match dispatch(Cli::parse().command) {
        Ok(()) => ExitCode::SUCCESS,
        // A reader such as `head` has all that it wants. The status is that of a death by SIGPIPE.
        Err(error) if error.io_kind() == Some(ErrorKind::BrokenPipe) && stdout_is_closed() => ExitCode::from(141),
        Err(error) => {
            eprintln!("hyperpipes: {error}");
            ExitCode::FAILURE
        }
    }
}

/// Tells a closed standard output from a broken connection to a server.
fn stdout_is_closed() -> bool {
    let mut watched = libc::pollfd { fd: libc::STDOUT_FILENO, events: 0, revents: 0 };
    // SAFETY: the pointer is to one live `pollfd`, as the count says.
    unsafe { libc::poll(&mut watched, 1, 0) > 0 }
}
