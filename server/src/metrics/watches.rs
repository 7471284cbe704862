//! The metrics of watches.

use rib::Completeness;

use super::Text;
use crate::watches::Reading;

/// `None` is not known, and has no sample.
type Sample = fn(&Reading) -> Option<u64>;

const METRICS: [(&str, &str, Sample); 5] = [
    ("watch_paths", "Paths that match a watch.", |reading| {
        Some(reading.count?.paths)
    }),
    ("watch_prefixes", "Their prefixes.", |reading| {
        Some(reading.count?.prefixes)
    }),
    (
        "watch_entered_total",
        "How often a path has come to match it.",
        |reading| Some(reading.entered),
    ),
    (
        "watch_listed_prefixes",
        "The prefixes that it names, if it matches no others.",
        |reading| Some(reading.watch.listed? as u64),
    ),
    (
        "watch_synced",
        "1 if it is counted, in views that are synced.",
        |reading| Some((reading.state == Completeness::Synced).into()),
    ),
];

pub fn write(text: &mut Text, readings: &[Reading]) {
    for (name, help, sample) in METRICS.into_iter().filter(|_| !readings.is_empty()) {
        text.metric(name, help);
        for reading in readings {
            if let Some(value) = sample(reading) {
                text.sample(&[("name", &reading.watch.name)], value);
            }
        }
    }
}
