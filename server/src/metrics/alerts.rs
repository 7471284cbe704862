//! The metrics of incidents, of their delivery and of ASPA.

use std::sync::atomic::Ordering;

use alerts::{Kind, Severity};
use rib::{Afi, AspaState};

use super::Text;
use crate::alerting::{Board, Counts};

type Sample = fn(Counts) -> u64;

const OF_RECEIVERS: [(&str, &str, Sample); 4] = [
    (
        "alerts_delivered_total",
        "Beginnings and ends of incidents that a receiver took.",
        |counts| counts.delivered,
    ),
    (
        "alerts_failures_total",
        "Attempts to deliver that failed.",
        |counts| counts.failures,
    ),
    (
        "alerts_dropped_total",
        "Beginnings and ends that were given up.",
        |counts| counts.dropped,
    ),
    ("alerts_queued", "Those that wait.", |counts| {
        counts.queued as u64
    }),
];

fn incidents(text: &mut Text, board: &Board) {
    let Some(findings) = board.findings.lock().clone() else {
        return;
    };
    text.metric("incidents", "Incidents that are open.");
    for kind in Kind::ALL {
        for severity in [Severity::Warning, Severity::Critical] {
            let open = findings
                .incidents
                .iter()
                .filter(|incident| incident.end.is_none());
            let such =
                open.filter(|incident| (incident.kind, incident.severity) == (kind, severity));
            text.sample(
                &[("kind", kind.name()), ("severity", severity.name())],
                such.count(),
            );
        }
    }
    text.metric(
        "incidents_waiting",
        "Symptoms without an incident, since too many are open.",
    )
    .sample(&[], findings.waiting);
    text.metric(
        "incidents_counting",
        "1 while paths are judged anew, after a start, a reload or new ASPAs.",
    )
    .sample(&[], u8::from(findings.is_counting));
    text.metric(
        "incidents_save_failed",
        "1 if the last save of the incidents failed.",
    )
    .sample(&[], u8::from(board.has_save_failed.load(Ordering::Relaxed)));
    text.metric(
        "own_prefixes_unseen",
        "Own prefixes that no router has had.",
    )
    .sample(&[], findings.unseen.len());
}

pub fn write(text: &mut Text, board: &Board) {
    incidents(text, board);
    let outboxes = board.outboxes.lock().clone();
    for (name, help, sample) in OF_RECEIVERS.into_iter().filter(|_| !outboxes.is_empty()) {
        text.metric(name, help);
        for outbox in &outboxes {
            text.sample(&[("receiver", &outbox.name)], sample(outbox.counts()));
        }
    }
    let views = board.aspa_counts.lock().clone();
    if !views.is_empty() {
        text.metric(
            "aspa_paths",
            "Paths by ASPA state. A view has no sample while it is counted anew.",
        );
    }
    for counts in views {
        for (afi, state) in Afi::ALL
            .into_iter()
            .flat_map(|afi| AspaState::ALL.map(|state| (afi, state)))
        {
            let labels = [
                ("view", counts.view.as_str()),
                ("afi", afi.keyword()),
                ("state", state.name()),
            ];
            text.sample(&labels, counts.paths[afi][state as usize]);
        }
    }
}
