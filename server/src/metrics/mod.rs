//! `/metrics`, in Prometheus's text format. Every figure is a counter that is kept anyway, so nothing is walked.
//!
//! The text is made view by view as it is sent. A registry would hold a series for each of 65535 peers at once.

mod alerts;
mod archive;
mod clients;
mod kernel;
mod process;
mod routers;
mod table;
mod watches;

use std::fmt::{Display, Write};

use query::Reply;
use rib::{Aspect, ChosenView};

pub use self::table::PeerDetail;
use crate::daemon::Daemon;

/// Lines of the text format.
#[derive(Default)]
struct Text {
    lines: String,
    /// The metric that samples belong to.
    name: &'static str,
}

impl Text {
    /// Begins a metric. One whose name ends in `_total` is a counter.
    fn metric(&mut self, name: &'static str, help: &str) -> &mut Text {
        self.typed(
            name,
            if name.ends_with("_total") {
                "counter"
            } else {
                "gauge"
            },
            help,
        )
    }

    fn typed(&mut self, name: &'static str, kind: &str, help: &str) -> &mut Text {
        self.name = name;
        let _ = write!(
            self.lines,
            "# HELP ribstream_{name} {help}\n# TYPE ribstream_{name} {kind}\n"
        );
        self
    }

    fn sample(&mut self, labels: &[(&str, &str)], value: impl Display) -> &mut Text {
        self.part("", labels, value)
    }

    fn part(&mut self, suffix: &str, labels: &[(&str, &str)], value: impl Display) -> &mut Text {
        let _ = write!(self.lines, "ribstream_{}{suffix}", self.name);
        for (at, (label, text)) in labels.iter().enumerate() {
            self.lines.push(if at == 0 { '{' } else { ',' });
            self.lines.extend([label, "=\""]);
            for letter in text.chars() {
                match letter {
                    '\\' | '"' => self.lines.extend(['\\', letter]),
                    '\n' => self.lines.push_str("\\n"),
                    _ => self.lines.push(letter),
                }
            }
            self.lines.push('"');
        }
        let _ = writeln!(
            self.lines,
            "{} {value}",
            if labels.is_empty() { "" } else { "}" }
        );
        self
    }
}

/// `None` leaves the detail to the number of peers.
pub fn reply(daemon: &Daemon, detail: Option<PeerDetail>) -> Box<dyn Reply> {
    let catalog = daemon.catalog();
    // A router's view that only a Peer Up has named has no state to alert on, but its peers count.
    let has_peers = catalog
        .views()
        .filter(|(_, view)| view.peer_count() > 0)
        .map(|(id, _)| id);
    let views: std::collections::BTreeSet<_> = catalog
        .awaited(daemon.settings().speaks_bgp())
        .chain(has_peers)
        .collect();
    let snapshots = catalog.snapshots(
        views.into_iter().map(ChosenView::from).collect(),
        Aspect::Peers,
    );
    let caveats = table::caveats(snapshots.counters_for(Aspect::Routes));
    let detail = detail.unwrap_or_else(|| PeerDetail::for_views(&snapshots));
    let of_views = table::pieces(snapshots, detail).chain(caveats);
    let mut text = Text::default();
    text.metric(
        "peer_series_brief",
        "1 if this scrape has only the brief series of each peer.",
    )
    .sample(&[], u8::from(detail == PeerDetail::Brief));
    process::write(&mut text, daemon);
    kernel::write(&mut text, daemon);
    archive::write(&mut text, daemon);
    watches::write(&mut text, &daemon.watches());
    alerts::write(&mut text, &daemon.alerts);
    clients::write(&mut text, &daemon.counters);
    let of_routers = routers::pieces(daemon);
    query::pieces(of_views.chain(of_routers).chain([text.lines]))
}
