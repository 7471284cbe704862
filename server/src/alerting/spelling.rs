//! An incident as JSON, as text, and as an alert of Alertmanager.

use std::fmt::Write;
use std::time::Duration;

use alerts::{Incident, Observation};
use rib::{DEFAULT_VIEW, Time};
use serde_json::{Value, json};

use crate::daemon::Daemon;
use crate::settings::Settings;

/// Alertmanager ends an alert that is not sent again within this time. A restart is over sooner.
const ALERT_LIFETIME: Duration = Duration::from_secs(3600);
/// A message for people has so many members of a list.
const MOST_SHOWN: usize = 10;

/// Spells incidents with their links.
#[derive(Clone)]
pub struct Speller {
    /// That of the page. `None` if there is none.
    pub base_url: Option<String>,
    /// Whether the page can show the past.
    pub has_archive: bool,
}

fn seconds(time: Time) -> f64 {
    time.0 as f64 / 1e6
}

fn observation(observation: &Observation) -> Value {
    json!({
        "time": seconds(observation.time),
        "router": observation.router,
        "peer": observation.peer,
        "peerAs": observation.peer_as,
        "prefix": observation.prefix,
        "asPath": observation.as_path,
        "text": observation.text,
    })
}

fn some_of(list: &[impl ToString]) -> String {
    let shown = list.iter().take(MOST_SHOWN).map(ToString::to_string);
    let more = (list.len() > MOST_SHOWN).then(|| "and more".to_owned());
    Vec::from_iter(shown.chain(more)).join(", ")
}

fn sentence(observation: &Observation) -> String {
    let mut text = observation.router.clone();
    if let Some((peer, asn)) = observation.peer.zip(observation.peer_as) {
        let _ = write!(text, ", from {peer} in AS{asn}");
    }
    if let Some((prefix, path)) = observation
        .prefix
        .as_ref()
        .zip(observation.as_path.as_ref())
    {
        let _ = write!(text, ", {prefix} by [{path}]");
    }
    format!("{text}: {}", observation.text)
}

/// The lines for people after its summary.
fn details(incident: &Incident) -> Vec<String> {
    let evidence = &incident.evidence;
    let mut lines = Vec::from_iter(
        evidence
            .observations
            .iter()
            .take(MOST_SHOWN / 2)
            .map(sentence),
    );
    if !evidence.prefixes.is_empty() {
        lines.push(format!("prefixes: {}", some_of(&evidence.prefixes)));
    }
    lines.push(format!("routers: {}", some_of(&evidence.routers)));
    lines.extend(
        incident
            .paths
            .map(|paths| format!("paths, at most: {paths}")),
    );
    lines.extend(
        evidence
            .is_best
            .map(|is_best| format!("chosen as best: {}", if is_best { "yes" } else { "no" })),
    );
    if incident.recurrences > 0 {
        lines.push(format!("times that it came back: {}", incident.recurrences));
    }
    lines
}

fn only_origin(incident: &Incident) -> Option<u32> {
    match incident.evidence.origins[..] {
        [only] => Some(only),
        _ => None,
    }
}

impl Speller {
    pub fn of(daemon: &Daemon, settings: &Settings) -> Speller {
        let external = settings
            .alerting
            .block
            .external_url
            .as_ref()
            .map(ToString::to_string);
        Speller {
            base_url: external.or_else(|| daemon.alerts.base_url.get().cloned()),
            has_archive: daemon.past.get().is_some(),
        }
    }

    /// The page's screen of its first observation, at that time.
    fn url(&self, incident: &Incident) -> Option<String> {
        let first = incident.evidence.observations.first();
        let mut place = form_urlencoded::Serializer::new(String::new());
        place.append_pair(
            "q",
            first
                .and_then(|first| first.prefix.as_deref())
                .unwrap_or_default(),
        );
        if let Some(first) = first.filter(|first| first.router != DEFAULT_VIEW) {
            place.append_pair("view", &first.router);
        }
        if self.has_archive {
            place.append_pair("at", &incident.start.to_string());
        }
        Some(format!(
            "{}/#{}",
            self.base_url.as_ref()?.trim_end_matches('/'),
            place.finish()
        ))
    }

    pub fn json(&self, incident: &Incident) -> Value {
        let evidence = &incident.evidence;
        json!({
            "id": incident.id,
            "kind": incident.kind.name(),
            "severity": incident.severity.name(),
            "subject": incident.subject,
            "summary": incident.summary,
            "start": seconds(incident.start),
            "end": incident.end.map(seconds),
            "recurrences": incident.recurrences,
            "prefixes": evidence.prefixes,
            "originAs": only_origin(incident),
            "routers": evidence.routers,
            "peers": evidence.peers,
            "hasMore": evidence.is_cut,
            "paths": incident.paths,
            "best": evidence.is_best,
            "evidence": Value::from_iter(evidence.observations.iter().map(observation)),
            "url": self.url(incident),
        })
    }

    pub fn text(&self, incident: &Incident) -> String {
        let whole = |time: Time| Time::of_seconds(time.seconds());
        let end = incident
            .end
            .map_or("now".into(), |end| whole(end).to_string());
        let head = format!(
            "{} ({}) from {} until {end}, id {}",
            incident.kind.name(),
            incident.severity.name(),
            whole(incident.start),
            incident.id,
        );
        let lines = [head, incident.summary.clone()]
            .into_iter()
            .chain(details(incident));
        // A router's words must not steer a terminal.
        let lines = lines
            .chain(self.url(incident))
            .map(|line| line.replace(char::is_control, " "));
        Vec::from_iter(lines).join("\n  ") + "\n"
    }

    /// Its labels are the same from every daemon and after a restart, so that Alertmanager pages once.
    pub fn alert(&self, incident: &Incident, now: Time) -> Value {
        let evidence = &incident.evidence;
        let mut alert = json!({
            "labels": {
                "alertname": incident.kind.name(),
                "kind": incident.kind.name(),
                "severity": incident.severity.name(),
                "subject": incident.subject,
                "service": "ribstream",
            },
            "annotations": {
                "id": incident.id,
                "summary": incident.summary,
                "description": details(incident).join("\n"),
                "prefixes": some_of(&evidence.prefixes),
                "originAs": some_of(&evidence.origins),
                "routers": some_of(&evidence.routers),
                "peers": some_of(&evidence.peers),
            },
            "startsAt": incident.start.to_string(),
            "endsAt": incident.end.unwrap_or(now + ALERT_LIFETIME).to_string(),
        });
        if let Some(url) = self.url(incident) {
            alert["generatorURL"] = url.into();
        }
        alert
    }
}
