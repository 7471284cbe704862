//! `ribstream diff`: two files, with the exit status of diff(1).

use std::io::ErrorKind;
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Result, bail, ensure};
use render::diff::Diff;
use render::{Families, Progress, Request, Style, Subject};
use rib::{Completeness, Snapshot};

use super::{output, source};
use crate::cli::DiffOptions;
use crate::diff::Sides;
use crate::logs;
use crate::params::{COUNT, FORMAT};
use crate::settings::{Limits, TableOptions};

const TROUBLE: u8 = 2;

fn load(path: &Path, options: &DiffOptions, request: &Request) -> Result<Snapshot> {
    let table = TableOptions {
        mrt: vec![path.into()],
        local_as: options.local_as,
        ..TableOptions::default()
    };
    let daemon = source::with_roas(options.roas.as_deref(), options.rpki_keep_expired)?;
    Ok(source::load_table(&table, daemon)?
        .snapshots(request)?
        .first())
}

/// Whether there is any difference that it would list.
fn differs(request: &Request, Sides(sides): Sides) -> Result<bool> {
    let mut diff = Diff::new(request, sides)?;
    while diff.search()? == Progress::More && diff.listed() == 0 {}
    Ok(diff.listed() > 0)
}

fn compare(options: &DiffOptions) -> Result<bool> {
    ensure!(
        [&options.here, &options.there] != [Path::new("-"); 2],
        "standard input can be read only once"
    );
    let mut params = options.list.0.with_files_or_input()?;
    if !params.has(FORMAT) && !params.has(COUNT) {
        params = params.with(FORMAT, "text");
    }
    let families = options.family.map_or(Families::Every, Families::Bare);
    let mut request = Request::new(families, Subject::Routes(None, Style::Plain));
    params.apply_as_diff(&mut request, &Limits::default())?;
    let mut out = output::open(&params)?;
    let sides = Sides([
        load(&options.here, options, &request)?,
        load(&options.there, options, &request)?,
    ]);
    let rib::Status { state, reason, .. } = sides.status(&request);
    let differs = differs(&request, sides.clone())?;
    match source::write_reply(Diff::new(&request, sides.0)?.into_reply(), &mut out) {
        Err(source::AskError::Output(error)) if error.kind() == ErrorKind::BrokenPipe => {}
        outcome => outcome?,
    }
    // A check must not pass on a part of a table.
    if state != Completeness::Synced {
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
