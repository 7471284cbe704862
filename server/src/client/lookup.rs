//! `ribstream lookup`: many addresses at once.

use std::fs::File;
use std::io::{IsTerminal, Read, Write};
use std::path::Path;
use std::process::ExitCode;

use anyhow::{Context, Result, ensure};
use query::Format;
use query::lookup::{Batches, Resumption};
use render::sinks::Joined;
use rib::Family;

use super::error::{AskError, cut, refused};
use super::output;
use super::source::Source;
use crate::cli::LookupOptions;
use crate::params::{FIRST_LINE, LINE_FORMAT, Params, ROUTE_TARGET, SKIP};
use crate::settings::Limits;

fn open(file: Option<&Path>) -> Result<Box<dyn Read>> {
    if let Some(path) = file {
        return Ok(Box::new(
            File::open(path).with_context(|| format!("cannot read {}", path.display()))?,
        ));
    }
    if std::io::stdin().is_terminal() {
        tracing::info!("type an address or a prefix on each line, and then Ctrl-D");
    }
    Ok(Box::new(std::io::stdin()))
}

struct Asking<'a> {
    source: Source,
    family: Family,
    params: Params<'a>,
}

impl Asking<'_> {
    /// A file that the daemon takes whole is one request, and so is answered from one instant.
    fn ask(&self, input: impl Read, out: &mut dyn Write) -> Result<(), AskError> {
        let usual = Limits::default();
        let layout = self.params.body_layout().map_err(refused)?;
        let mut batches = Batches::new(input, layout, usual.max_body, usual.max_lookups);
        let first = batches.present().map_err(refused)?;
        if first.is_last() {
            match self
                .source
                .ask_lookups(self.family, &self.params, first.body.clone(), out)
            {
                Err(AskError::TooLarge(_)) if batches.shrink(&first) => {}
                outcome => return outcome,
            }
        }
        drop(first);
        tracing::info!("the file is asked in batches, each at an instant of its own");
        self.ask_in_batches(
            batches,
            Joined::new(self.params.sink().map_err(refused)?, out),
        )
    }

    fn ask_in_batches(
        &self,
        mut batches: Batches<impl Read>,
        mut out: Joined<'_>,
    ) -> Result<(), AskError> {
        let mut params = self
            .params
            .with(LINE_FORMAT, Format::from(out.input()).name());
        let mut failed: fn(String) -> AskError = refused;
        loop {
            let batch = batches
                .present()
                .map_err(|error| failed(error.to_string()))?;
            if let Some(Resumption { skipped, line }) = batch.resumption {
                params = params.with(SKIP, skipped).with(FIRST_LINE, line);
            }
            match self
                .source
                .ask_lookups(self.family, &params, batch.body.clone(), &mut out)
            {
                Ok(()) if batch.is_last() => return Ok(out.finish()?),
                Ok(()) => {}
                Err(AskError::TooLarge(_)) if batches.shrink(&batch) => continue,
                Err(error @ (AskError::Output(_) | AskError::Cut(_))) => return Err(error),
                Err(error) => return Err(failed(error.to_string())),
            }
            out.end_reply();
            batches.advance(&batch);
            // Some of the answer has been written.
            failed = cut;
        }
    }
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
    let input = open(file)?;
    let asking = Asking {
        source: Source::open(&options.source)?,
        family: options.family.unwrap_or(Family::Ipv4),
        params,
    };
    output::exit_status(asking.ask(input, &mut out))
}
