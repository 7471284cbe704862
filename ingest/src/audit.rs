//! Holds a router's own counts against ours.
//!
//! A count and the routes that it counts do not arrive together, so one difference proves nothing. It
//! counts once it has lasted: either no route has come since, or report after report shows it.

use std::collections::BTreeMap;
use std::time::Duration;

const LASTING_TIME: Duration = Duration::from_secs(10);
const LASTING_REPORTS: u32 = 3;

struct Finding {
    text: String,
    /// When the first of an unbroken run of reports differed.
    since: Duration,
    /// How many of them came while nothing was loading.
    reports: u32,
    /// The count of UPDATEs at the latest.
    updates: u64,
    has_lasted: bool,
}

/// The differences that the latest reports showed, by what each is about.
pub(crate) struct Audit<K> {
    findings: BTreeMap<K, Finding>,
}

impl<K> Default for Audit<K> {
    fn default() -> Self {
        Audit {
            findings: BTreeMap::new(),
        }
    }
}

/// What one report shows about one subject.
pub(crate) struct Comparison {
    /// `None` if the counts agree.
    pub difference: Option<String>,
    /// How many UPDATEs about the subject have come so far.
    pub updates: u64,
    pub is_loading: bool,
}

impl<K: Ord> Audit<K> {
    pub fn report(
        &mut self,
        subject: K,
        now: Duration,
        Comparison {
            difference,
            updates,
            is_loading,
        }: Comparison,
    ) {
        let Some(text) = difference else {
            self.findings.remove(&subject);
            return;
        };
        let new = || Finding {
            text: String::new(),
            since: now,
            reports: 0,
            updates,
            has_lasted: false,
        };
        let finding = self.findings.entry(subject).or_insert_with(new);
        finding.text = text;
        finding.reports += u32::from(!is_loading);
        finding.updates = updates;
    }

    /// Notes which differences have lasted, given the present count of UPDATEs about each subject.
    pub fn review(&mut self, now: Duration, updates: impl Fn(&K) -> u64) {
        for (subject, finding) in &mut self.findings {
            let is_unexplained =
                finding.reports >= LASTING_REPORTS || updates(subject) == finding.updates;
            finding.has_lasted |= is_unexplained && now >= finding.since + LASTING_TIME;
        }
    }

    /// When a review may next find something.
    pub fn due(&self, now: Duration) -> Option<Duration> {
        self.findings
            .values()
            .map(|finding| finding.since + LASTING_TIME)
            .filter(|&time| time > now)
            .min()
    }

    pub fn lasting(&self) -> impl Iterator<Item = (&K, &str)> {
        let lasting = self
            .findings
            .iter()
            .filter(|(_, finding)| finding.has_lasted);
        lasting.map(|(subject, finding)| (subject, finding.text.as_str()))
    }

    pub fn retain(&mut self, is_kept: impl Fn(&K) -> bool) {
        self.findings.retain(|subject, _| is_kept(subject));
    }
}
