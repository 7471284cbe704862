//! `ribstream lookup`: many addresses at once.

use std::io::{IsTerminal, Read};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use rib::Family;

use super::output;
use super::source::Source;
use crate::cli::LookupOptions;
use crate::params::ROUTE_TARGET;

fn read_input() -> Result<Vec<u8>> {
    let (mut input, mut body) = (std::io::stdin(), Vec::new());
    if input.is_terminal() {
        tracing::info!("type an address or a prefix on each line, and then Ctrl-D");
    }
    input
        .read_to_end(&mut body)
        .context("cannot read standard input")?;
    Ok(body)
}

pub fn run(options: LookupOptions) -> Result<ExitCode> {
    let is_input = |path: &Path| path == Path::new("-");
    let file = options.file.as_deref().filter(|path| !is_input(path));
    let others_read_input = options.source.table.mrt.iter().any(|path| is_input(path))
        || options.list.0.check_without_body().is_err();
    ensure!(
        file.is_some() || !others_read_input,
        "standard input can be read only once"
    );
    ensure!(
        options.family.is_some() || !options.list.0.has(ROUTE_TARGET),
        "--route-target needs --family, as in --family ipv4-vpn"
    );
    let params = options.list.0.with_files_or_input()?;
    let mut out = output::open(&params)?;
    let read_file = |path: &Path| {
        std::fs::read(path).with_context(|| format!("cannot read {}", path.display()))
    };
    let (body, family) = (
        file.map_or_else(read_input, read_file)?,
        options.family.unwrap_or(Family::Ipv4),
    );
    output::exit_status(Source::open(&options.source)?.ask_lookups(family, &params, body, &mut out))
}
