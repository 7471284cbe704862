//! `ribstream diff`: two files, with the exit status of diff(1).

use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use query::diff::{Diff, PageSearch};
use query::{Families, Progress, Selection};
use rib::{Completeness, Snapshots};

use super::error::AskError;
use super::{output, source};
use crate::cli::DiffOptions;
use crate::logs;
use crate::params::{COUNT, FORMAT, GROUP_BY};
use crate::settings::{Limits, TableOptions};

const TROUBLE: u8 = 2;

fn load(path: &Path, options: &DiffOptions, selection: &Selection) -> Result<Snapshots> {
    let table = TableOptions {
        mrt: vec![path.into()],
        local_as: options.local_as,
        ..TableOptions::default()
    };
    let daemon = source::with_roas(options.roas.as_deref(), options.rpki_keep_expired)?;
    Ok(source::load_table(&table, daemon)?.snapshots(&selection.clone().into())?)
}

/// Whether there is any difference that it would list.
fn differs(diff: Diff) -> Result<bool> {
    let mut search = PageSearch::new(diff);
    while search.step()? == Progress::More && !search.has_found() {}
    Ok(search.has_found())
}

fn compare(options: &DiffOptions) -> Result<bool> {
    ensure!(
        [&options.here, &options.there] != [Path::new("-"); 2],
        "standard input can be read only once"
    );
    let mut params = options.list.0.with_files_or_input()?;
    if !params.has(FORMAT) && !params.has(COUNT) && !params.has(GROUP_BY) {
        params = params.with(FORMAT, "text");
    }
    let families = options.family.unwrap_or(Families::Every);
    let mut here = Selection::new(families);
    let comparison = params.comparison(&mut here, &Limits::default())?;
    let mut out = output::open(&params)?;
    let sides = [
        load(&options.here, options, &here)?,
        load(&options.there, options, &comparison.there)?,
    ];
    let differs = differs(Diff::new(&here, &comparison, &sides)?)?;
    let prepared = crate::diff::prepare(&here, &comparison, &sides)?;
    match source::write_reply(prepared.reply, &mut out) {
        Err(AskError::Output(error)) if error.kind() == ErrorKind::BrokenPipe => {}
        outcome => outcome?,
    }
    // A check must not pass on a part of a table.
    if let Some(rib::Status { state, reason, .. }) = prepared
        .status
        .filter(|status| status.state != Completeness::Synced)
    {
        bail!(
            "a table is {}, so there may be other differences: {reason}",
            state.name()
        );
    }
    Ok(differs)
}

pub fn run(options: DiffOptions) -> ExitCode {
    match compare(&options) {
        Ok(differs) => ExitCode::from(u8::from(differs)),
        Err(error) => {
            logs::fatal(&error);
            ExitCode::from(TROUBLE)
        }
    }
}
