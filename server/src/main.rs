//! The `ribstream` binary: the daemon, and the commands that ask it.

mod cli;
mod client;
mod command;
mod daemon;
mod http;
mod load;
mod memory;
mod pump;
mod serve;
mod vty;

use std::io::Write;
use std::process::ExitCode;

use clap::Parser;

use crate::cli::Cli;

/// It reports what it holds, and gives freed pages back to the system from a thread of its own.
#[global_allocator]
static ALLOCATOR: tikv_jemallocator::Jemalloc = tikv_jemallocator::Jemalloc;

fn main() -> ExitCode {
    let cli = Cli::parse();
    let logs = tracing_subscriber::fmt().with_writer(std::io::stderr).with_target(false).log_internal_errors(false);
    match cli {
        Cli::Serve(_) => logs.init(),
        _ => logs.without_time().init(),
    }
    let result = match cli {
        Cli::Serve(options) => serve::run(options).map(|()| ExitCode::SUCCESS),
        Cli::Show(options) => client::show::run(options),
        Cli::Shell(options) => client::shell::run(options).map(|()| ExitCode::SUCCESS),
    };
    result.unwrap_or_else(|error| {
        let _ = writeln!(std::io::stderr(), "ribstream: {error:#}");
        ExitCode::FAILURE
    })
}
