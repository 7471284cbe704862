//! The reply that lists incidents.

use std::sync::Arc;

use alerts::{Incident, Kind, ReplayError};
use query::history::Gap;
use query::{Format, Views};
use rib::{Aspect, Completeness, Reason, Status, Time};
use serde_json::{Value, json};

use super::board::Findings;
use super::spelling::Speller;
use crate::daemon::Daemon;
use crate::replies::Prepared;
use crate::settings::Settings;

/// A reply names so many own prefixes that no router has had.
const MOST_UNSEEN: usize = 100;

/// Which incidents are asked for.
pub struct IncidentsRequest {
    /// `None` for those that the daemon has found. Else the rules are run over this span of the archive.
    pub times: Option<(Option<Time>, Option<Time>)>,
    /// None is all.
    pub kinds: Vec<Kind>,
    pub is_open: Option<bool>,
    pub limit: usize,
    pub format: Format,
}

#[derive(Debug, thiserror::Error)]
pub enum IncidentsError {
    #[error(
        "no incidents are looked for: the configuration has no [network], [[neighbor]] or [alerts]"
    )]
    Off,
    #[error("there is no feed to find incidents in; give from= to run the rules over the archive")]
    NoFeed,
    #[error(
        "no ROAs are loaded, so it is not known what was RPKI-invalid; give --rpki, or --roas with --archive"
    )]
    NoRoas,
    #[error("the daemon is starting, and has not looked for incidents yet")]
    Starting,
    #[error(transparent)]
    Replay(#[from] ReplayError),
}

/// The worst state of the tables that the rules look at.
fn present_status(daemon: &Daemon, findings: &Findings) -> Status {
    let catalog = daemon.catalog();
    let views = Views::Instances.choose(&catalog).unwrap_or_default();
    let snapshots = catalog.snapshots(views, Aspect::Routes);
    // A family that a router does not send has no incidents to miss.
    let of_view = |view: rib::Snapshot| Status {
        reason: Reason::doubt(
            view.caveats(),
            format!("{}: {}", view.label(), rib::View::status(&view).reason.text),
        ),
        ..rib::View::status(&view).clone()
    };
    let loading = |text| {
        Status::new(
            Completeness::Loading,
            0,
            Reason::doubt(rib::Caveat::Loading, text),
        )
    };
    let counting = findings
        .is_counting
        .then(|| loading("paths are being judged anew"));
    let worst = query::worst(snapshots.iter().map(of_view).chain(counting));
    worst.unwrap_or_else(|| loading("no source has sent a table"))
}

/// What a text says before its incidents.
fn notes(findings: &Findings, status: &Status, is_empty: bool) -> String {
    let unseen = &findings.unseen;
    let notes = [
        (status.state != Completeness::Synced).then(|| {
            format!(
                "Some may be missing, since a table is {}: {}",
                status.state.name(),
                status.reason
            )
        }),
        unseen
            .first()
            .filter(|_| !findings.is_counting)
            .map(|first| {
                format!(
                    "No router has had {} of our prefixes, such as {first}, so they cannot vanish",
                    unseen.len()
                )
            }),
        (findings.waiting > 0)
            .then(|| format!("{} more wait, since too many are open", findings.waiting)),
        findings
            .has_forgotten
            .then(|| "Older ones are no longer kept".into()),
        is_empty.then(|| "There are no such incidents".into()),
    ];
    notes
        .into_iter()
        .flatten()
        .map(|note| format!("% {}\n", note.replace(char::is_control, " ")))
        .collect()
}

fn tail(findings: &Findings, status: &Status) -> String {
    let unseen = findings
        .unseen
        .iter()
        .take(MOST_UNSEEN)
        .map(ToString::to_string);
    let members = json!({
        "unseenPrefixes": Value::from_iter(unseen),
        "waiting": findings.waiting,
        "hasForgotten": findings.has_forgotten,
        "viewState": status.state.name(),
        "viewStateReason": status.reason.text,
        "viewCaveats": status.reason.caveats.codes(),
    });
    format!("],{}\n", &members.to_string()[1..])
}

/// The latest first. With times it may take long, and asks `is_abandoned` meanwhile.
pub fn list(
    daemon: &Daemon,
    settings: &Settings,
    request: &IncidentsRequest,
    is_abandoned: &dyn Fn() -> bool,
) -> Result<Prepared, IncidentsError> {
    let (findings, status) = match request.times {
        _ if !settings.alerting.is_on => return Err(IncidentsError::Off),
        Some(_) if request.kinds.contains(&Kind::RpkiInvalid) && daemon.rib.roas().is_none() => {
            return Err(IncidentsError::NoRoas);
        }
        Some(times) => {
            let past = super::past::replay(daemon, settings, times, is_abandoned)?;
            (past.findings, Gap::status(&past.gaps))
        }
        None if !settings.has_feed() => return Err(IncidentsError::NoFeed),
        None => {
            let findings = daemon
                .alerts
                .findings
                .lock()
                .clone()
                .ok_or(IncidentsError::Starting)?;
            let status = present_status(daemon, &findings);
            (findings, status)
        }
    };
    let is_wanted = |incident: &&Arc<Incident>| {
        (request.kinds.is_empty() || request.kinds.contains(&incident.kind))
            && request
                .is_open
                .is_none_or(|is_open| is_open == incident.end.is_none())
    };
    let wanted = findings.incidents.iter().rev().filter(is_wanted);
    let incidents: Vec<Arc<Incident>> = wanted.take(request.limit).cloned().collect();
    let format = request.format;
    let (head, tail) = match format {
        Format::Text => (
            notes(&findings, &status, incidents.is_empty()),
            String::new(),
        ),
        Format::Json => ("{\"incidents\":[".into(), tail(&findings, &status)),
        _ => Default::default(),
    };
    let speller = Speller::of(daemon, settings);
    let piece = move |out: &mut Vec<u8>, incident: Arc<Incident>, follows: bool| {
        let piece = match format {
            Format::Text => format!(
                "{}{}",
                if follows { "\n" } else { "" },
                speller.text(&incident)
            ),
            Format::Json => format!(
                "{}{}\n",
                if follows { "," } else { "" },
                speller.json(&incident)
            ),
            _ => format!("{}\n", speller.json(&incident)),
        };
        out.extend_from_slice(piece.as_bytes());
    };
    Ok(Prepared {
        status: Some(status),
        tells_status: format != Format::Ndjson,
        ..Prepared::light(
            query::reply::list(head.into(), incidents, piece, tail.into()),
            format,
        )
    })
}
