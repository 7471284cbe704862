//! `ribstream history`: what happened to a prefix.

use std::process::ExitCode;

use anyhow::{Result, anyhow, ensure};
use query::Families;
use rib::{Family, Prefix};

use super::output;
use super::source::Source;
use crate::cli::HistoryOptions;
use crate::params::{COUNT, FIELDS, FORMAT, GROUP_BY, MATCH, PREFIX, Params, ROUTE_TARGET};

/// The parameters and the families that a prefix, an address or a list stands for. The format is text, unless they name another.
pub fn narrowed(
    mut params: Params<'static>,
    word: Option<&str>,
) -> Result<(Families, Params<'static>)> {
    let mut usual = Families::Every;
    let word = word.map(str::trim);
    if let Some(list) = word.filter(|word| word.starts_with(['@', '!'])) {
        params = params.with(PREFIX, list);
    } else if let Some(text) = word {
        let prefix: Prefix = text.parse().map_err(|error| anyhow!("{text:?}: {error}"))?;
        // A route target says that the prefix may be one of a VPN.
        if !params.has(ROUTE_TARGET) {
            usual = Families::Bare(Family::unicast(prefix.afi()));
        }
        params = params.with(PREFIX, prefix);
        if !text.contains('/') && !params.has(MATCH) {
            params = params.with(MATCH, "shorter");
        }
    }
    if ![FORMAT, FIELDS, COUNT, GROUP_BY]
        .into_iter()
        .any(|param| params.has(param))
    {
        params = params.with(FORMAT, "text");
    }
    Ok((usual, params))
}

pub fn run(options: HistoryOptions) -> Result<ExitCode> {
    ensure!(
        !options.source.table.has_files(),
        "a history needs an archive: `ribstream import --archive DIR FILE...` makes one"
    );
    let (usual, params) = narrowed(options.list.0, options.prefix.as_deref())?;
    let params = params.with_files_or_input()?;
    let mut out = output::open(&params)?;
    output::exit_status(Source::open(&options.source)?.ask_history(
        options.family.unwrap_or(usual),
        &params,
        &mut out,
    ))
}
