//! The metrics of BMP routers, and of what the feeds could not take as it was.

use std::sync::Arc;

use ingest::Notes;
use ingest::bmp::RouterCounts;

use super::Text;
use crate::daemon::Daemon;

enum Samples {
    ByRouter(fn(&RouterCounts) -> u64),
    /// Of the BGP speaker, and of each router.
    BySource(fn(&mut Text, [(&str, &str); 2], &Notes)),
}

fn skipped(text: &mut Text, [protocol, router]: [(&str, &str); 2], notes: &Notes) {
    for (family, count) in &notes.other_families {
        text.sample(&[protocol, router, ("family", &family.to_string())], count);
    }
}

fn mended(text: &mut Text, [protocol, router]: [(&str, &str); 2], notes: &Notes) {
    let faults = [
        ("path-ids", notes.guessed_path_ids),
        ("as-width", notes.guessed_as_width),
        ("attribute", notes.dropped_attributes),
    ];
    for (fault, count) in faults {
        text.sample(&[protocol, router, ("fault", fault)], count);
    }
}

use Samples::*;

static METRICS: [(&str, &str, Samples); 6] = [
    (
        "bmp_connections",
        "Open connections of a BMP router.",
        ByRouter(|router| router.connections),
    ),
    (
        "bmp_messages_total",
        "Its messages.",
        ByRouter(|router| router.messages),
    ),
    (
        "bmp_parse_errors_total",
        "Those that were skipped as malformed, or for lack of room.",
        ByRouter(|router| router.malformed),
    ),
    (
        "bmp_other_messages_total",
        "Those of a type that is not read.",
        ByRouter(|router| router.other_types),
    ),
    (
        "skipped_updates_total",
        "UPDATEs with routes of a family that is not stored.",
        BySource(skipped),
    ),
    (
        "mended_updates_total",
        "UPDATEs that were not as declared, or had an attribute dropped.",
        BySource(mended),
    ),
];

fn piece(name: &'static str, samples: &Samples, router: &RouterCounts) -> String {
    let (mut text, label) = (
        Text {
            name,
            ..Text::default()
        },
        ("router", router.name.as_str()),
    );
    match samples {
        ByRouter(value) => _ = text.sample(&[label], value(router)),
        BySource(write) => write(&mut text, [("protocol", "bmp"), label], &router.notes),
    }
    text.lines
}

pub fn pieces(daemon: &Daemon) -> impl Iterator<Item = String> + Send + use<> {
    let (routers, bgp_notes): (Arc<[RouterCounts]>, _) = daemon.inspect(|protocols| {
        (
            protocols.station.routers().collect(),
            protocols.speaker.notes(),
        )
    });
    METRICS.iter().flat_map(move |(name, help, samples)| {
        let (mut head, routers) = (Text::default(), routers.clone());
        head.metric(name, help);
        if let BySource(write) = samples {
            write(&mut head, [("protocol", "bgp"), ("router", "")], &bgp_notes);
        }
        [head.lines]
            .into_iter()
            .chain((0..routers.len()).map(move |at| piece(name, samples, &routers[at])))
    })
}
