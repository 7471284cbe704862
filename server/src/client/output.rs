//! Standard output, for a command that has one reply.

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::{Result, bail};

use super::error::AskError;
use crate::params::Params;

const CUT_SHORT: u8 = 3;

/// Unlike `Stdout`, a file does not search every chunk for its last line.
pub fn open(params: &Params<'_>) -> Result<File> {
    for (format, name) in [("mrt", "MRT"), ("parquet", "Parquet"), ("arrow", "Arrow")] {
        if params.pairs().any(|pair| pair == ("format", format)) && std::io::stdout().is_terminal()
        {
            bail!("{name} is binary; send it to a file or a pipe");
        }
    }
    Ok(File::from(std::io::stdout().as_fd().try_clone_to_owned()?))
}

/// Says what went wrong, if anything did.
pub fn exit_status(result: Result<(), AskError>) -> Result<ExitCode> {
    let (message, code) = match result {
        Ok(()) => return Ok(ExitCode::SUCCESS),
        Err(AskError::Output(error)) if error.kind() == ErrorKind::BrokenPipe => {
            return Ok(ExitCode::SUCCESS);
        }
        Err(AskError::Refused(message) | AskError::TooLarge(message)) => {
            (message, ExitCode::FAILURE)
        }
        Err(error @ AskError::Cut(_)) => (format!("ribstream: {error}"), ExitCode::from(CUT_SHORT)),
        Err(error) => return Err(error.into()),
    };
    let _ = writeln!(std::io::stderr(), "{message}");
    Ok(code)
}
