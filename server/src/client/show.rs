//! `ribstream show`: one command.

use std::io::Write;
use std::process::ExitCode;

use anyhow::{Result, ensure};

use super::error::AskError;
use super::output;
use super::source::Source;
use crate::cli::ShowOptions;
use crate::command::{self, Command};
use crate::narrowing;
use crate::params::{BEST, FIELDS, FORMAT, MAC, ROUTE_TYPE, VNI};

/// The parameters with which a command needs no other prefixes than its words name.
const NO_WIDER: [&str; 3] = [FORMAT.name, FIELDS.name, BEST.name];

pub fn run(mut options: ShowOptions) -> Result<ExitCode> {
    let params = &options.list.0.with_files_or_input()?;
    ensure!(
        !options.words.is_empty() || params.size() > 0,
        "give a command, as in `ribstream show bgp summary`; '?' lists them"
    );
    let mut out = output::open(params)?;
    let is_about_evpn = params
        .pairs()
        .any(|(name, _)| [MAC.name, VNI.name, ROUTE_TYPE.name].contains(&name));
    let usual = if is_about_evpn {
        "bgp l2vpn evpn"
    } else {
        "bgp all"
    };
    let words = if options.words.is_empty() {
        usual.into()
    } else {
        options.words.join(" ")
    };
    // People paste whole commands.
    let line = if matches!(words.split_whitespace().next(), Some("show" | "sh")) {
        words
    } else {
        format!("show {words}")
    };
    // Mistakes and help need no table, which may take long to load.
    let result = match command::parse(&line) {
        // A daemon may pass on to its router what it does not know itself.
        Err(failure) if options.source.vty_dir.is_none() => Err(AskError::Refused(failure.message)),
        Ok(Command::Print(text)) if line.ends_with('?') => {
            out.write_all(text.as_bytes()).map_err(Into::into)
        }
        Ok(Command::Ask(request)) if params.pairs().all(|(name, _)| NO_WIDER.contains(&name)) => {
            options.source.table.only_covering =
                narrowing::target_of(&request).filter(|_| !options.source.table.demo);
            Source::open(&options.source)?.ask_with(&line, params, &mut out)
        }
        _ => Source::open(&options.source)?.ask_with(&line, params, &mut out),
    };
    output::exit_status(result)
}
