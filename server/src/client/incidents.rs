//! `ribstream incidents`: what has gone wrong, from the daemon or over an archive.

use std::process::ExitCode;

use anyhow::{Result, bail, ensure};

use super::error::refused;
use super::output;
use super::source::{Source, pass_on};
use crate::alerting;
use crate::cli::IncidentsOptions;
use crate::params::INCIDENT_FORMAT;
use crate::settings::Settings;

pub fn run(options: IncidentsOptions) -> Result<ExitCode> {
    ensure!(
        !options.source.table.has_files(),
        "incidents need a daemon or an archive: `ribstream import --archive DIR FILE...` makes one"
    );
    let mut params = options.list.0;
    if !params.has(INCIDENT_FORMAT) {
        params = params.with(INCIDENT_FORMAT, "text");
    }
    let mut out = output::open(&params)?;
    let outcome = match (Source::open(&options.source)?, options.config) {
        (Source::Http(remote), None) => remote.ask("/incidents", &params, None, &mut out),
        (Source::Archive(daemon), Some(config)) => {
            let settings = Settings::load(&["--config".into(), config.into()])?;
            daemon.rib.set_roles(settings.roles().into());
            params.incidents().map_err(refused).and_then(|mut request| {
                request.times.get_or_insert_default();
                let prepared = alerting::list(&daemon, &settings, &request, &|| false);
                pass_on(prepared.map_err(refused)?, &mut out)
            })
        }
        (Source::Archive(_), None) => {
            bail!("--archive needs --config, whose rules are run over it")
        }
        (Source::Vty(_), _) => bail!("the vty socket has no incidents; leave out --vty-dir"),
        (Source::Http(_) | Source::Local(_), _) => {
            bail!("--config needs --archive; a daemon has its own rules")
        }
    };
    output::exit_status(outcome)
}
