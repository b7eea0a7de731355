//! The library's one error type.

use std::fmt::Display;
use std::io;

pub(crate) type Result<T = (), E = Error> = std::result::Result<T, E>;

/// A failure in the library. The text alone names the cause and the place.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The operating system, HDFS or the network refused something.
    #[error("{action}: {cause}")]
    Io {
        /// What was being done, and to what.
        action: String,
        /// What the system said.
        cause: io::Error,
    },
    /// A flag, job key or job file is missing or wrong.
    #[error("{0}")]
    Config(String),
    /// A peer sent something that its protocol does not allow.
    #[error("{0}")]
    Protocol(String),
    /// A record, cell or file is malformed, or cannot be stored as it is.
    #[error("{0}")]
    Data(String),
    /// A store refused a request or could not be reached.
    #[error("{0}")]
    Store(String),
    /// The request is valid, but this build or store cannot carry it out.
    #[error("{0}")]
    Unsupported(String),
    /// A task or a whole job failed.
    #[error("{0}")]
    Job(String),
}

impl Error {
    /// The kind of the underlying I/O error, if there is one.
    pub fn io_kind(&self) -> Option<io::ErrorKind> {
        match self {
            Self::Io { cause, .. } => Some(cause.kind()),
            _ => None,
        }
    }
}

/// Says what an I/O call was for.
pub(crate) trait IoContext<T> {
    /// `action` reads like "cannot open x". Pass `format_args!`, which costs nothing on success.
    fn context(self, action: impl Display) -> Result<T>;
}

impl<T> IoContext<T> for io::Result<T> {
    #[inline]
    fn context(self, action: impl Display) -> Result<T> {
        self.map_err(|cause| Error::Io { action: action.to_string(), cause })
    }
}

/// Shows bytes in a message: quoted, escaped, and cut short when long.
pub(crate) fn quoted(bytes: &[u8]) -> String {
    const SHOWN: usize = 200;
    let mut text = String::from('"');
    for chunk in bytes[..bytes.len().min(SHOWN)].utf8_chunks() {
        text.extend(chunk.valid().escape_debug());
        text.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    text.push('"');
    if bytes.len() > SHOWN {
        text += &format!("... ({} bytes)", bytes.len());
    }
    text
}
