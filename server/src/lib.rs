//! The daemon, and the commands that ask it. It is a library only so that fuzzers and tests can reach its parsers.

mod accept;
mod alerting;
mod allowance;
mod cli;
mod client;
mod clock;
mod command;
mod counters;
mod daemon;
#[cfg(feature = "deadlock-detection")]
mod deadlocks;
mod diff;
mod feeds;
mod http;
mod kernel;
mod load;
mod logs;
mod lookup;
mod memory;
mod metrics;
mod narrowing;
mod open_files;
mod outline;
mod params;
mod past;
mod pump;
mod replies;
mod roa_status;
mod rpki;
mod serve;
mod settings;
mod state;
mod threads;
mod upkeep;
mod upstream;
mod vty;
mod watches;

use std::io::Write;
use std::process::ExitCode;

use anyhow::Result;
use clap::Parser;

use crate::cli::Cli;
use crate::settings::LogFormat;
pub use crate::state::Restorer;

fn run(cli: Cli) -> Result<ExitCode> {
    if !matches!(cli, Cli::Serve(_)) {
        logs::start(LogFormat::Text, false);
    }
    match cli {
        Cli::Serve(_) => serve::run(std::env::args_os().skip(2).collect())?,
        Cli::Show(options) => return client::show::run(options),
        Cli::History(options) => return client::history::run(options),
        Cli::Incidents(options) => return client::incidents::run(options),
        Cli::Lookup(options) => return client::lookup::run(options),
        Cli::Diff(options) => return Ok(client::diff::run(options)),
        Cli::Import(options) => return past::import::run(options),
        Cli::Shell(options) => client::shell::run(options)?,
        Cli::CheckConfig(options) => serve::check(options.path(), options.test_page)?,
        Cli::Completions { shell } => std::io::stdout().write_all(&cli::completions(shell))?,
        Cli::Man => std::io::stdout().write_all(&cli::manual()?)?,
    }
    Ok(ExitCode::SUCCESS)
}

/// Does what the command line says.
pub fn main() -> ExitCode {
    #[cfg(feature = "deadlock-detection")]
    deadlocks::watch();
    run(Cli::parse()).unwrap_or_else(|error| {
        logs::fatal(&error);
        ExitCode::FAILURE
    })
}

/// Whether a line is a command of the vty socket.
pub fn is_command(line: &str) -> bool {
    command::parse(line).is_ok()
}

/// Whether a query string is one that `/bgp/ipv4` takes.
pub fn is_query(query: &str) -> bool {
    let mut request = query::Request::new(
        query::Families::Bare(rib::Family::Ipv4),
        query::Subject::ROUTES,
    );
    static LIMITS: std::sync::LazyLock<settings::Limits> =
        std::sync::LazyLock::new(settings::Limits::default);
    params::Params::parse(query, params::TABLE)
        .and_then(|params| params.apply(&mut request, &LIMITS))
        .is_ok()
}
