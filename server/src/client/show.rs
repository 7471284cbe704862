//! `ribstream show`: one command.

use std::fs::File;
use std::io::{ErrorKind, IsTerminal, Write};
use std::os::fd::AsFd;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::source::{AskError, Source};
use crate::cli::ShowOptions;
use crate::command::{self, Command};
use crate::params::{MAC, ROUTE_TYPE, VNI};

const CUT_SHORT: u8 = 3;

pub fn run(options: ShowOptions) -> Result<ExitCode> {
    let params = &options.list.0;
    ensure!(
        !options.words.is_empty() || params.size() > 0,
        "give a command, as in `ribstream show bgp summary`; '?' lists them"
    );
    let is_binary = params.pairs().any(|pair| pair == ("format", "mrt"));
    ensure!(!is_binary || !std::io::stdout().is_terminal(), "MRT is binary; send it to a file or a pipe");
    let is_about_evpn = params.pairs().any(|(name, _)| [MAC.name, VNI.name, ROUTE_TYPE.name].contains(&name));
    let usual = if is_about_evpn { "bgp l2vpn evpn" } else { "bgp all" };
    let words = if options.words.is_empty() { usual.into() } else { options.words.join(" ") };
    // People paste whole commands.
    let line =
        if matches!(words.split_whitespace().next(), Some("show" | "sh")) { words } else { format!("show {words}") };
    // Unlike `Stdout`, a file does not search every chunk for its last line.
    let mut out = File::from(std::io::stdout().as_fd().try_clone_to_owned()?);
    // Mistakes and help need no table, which may take long to load.
    let result = match command::parse(&line) {
        // A daemon may pass on to its router what it does not know itself.
        Err(failure) if options.source.vty_dir.is_none() => Err(AskError::Refused(failure.message)),
        Ok(Command::Print(text)) if line.ends_with('?') => out.write_all(text.as_bytes()).map_err(Into::into),
        _ => Source::open(&options.source)?.ask_with(&line, params, &mut out),
    };
    let (message, code) = match result {
        Ok(()) => return Ok(ExitCode::SUCCESS),
        Err(AskError::Output(error)) if error.kind() == ErrorKind::BrokenPipe => return Ok(ExitCode::SUCCESS),
        Err(AskError::Refused(message)) => (message, ExitCode::FAILURE),
        Err(error @ AskError::Cut(_)) => (format!("ribstream: {error}"), ExitCode::from(CUT_SHORT)),
        Err(error) => return Err(error.into()),
    };
    let _ = writeln!(std::io::stderr(), "{message}");
    Ok(code)
}
