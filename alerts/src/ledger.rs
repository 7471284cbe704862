//! Puts symptoms together into incidents, and says when those begin and end.

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;
use std::time::Duration;

use rib::Time;
use serde::{Deserialize, Serialize};

use crate::symptom::{Key, Place, Symptom, Symptoms};
use crate::{Evidence, Incident, Kind, Severity, Timing};

/// Beyond so many open incidents, a new warning waits for room.
pub const MOST_OPEN: usize = 10_000;
/// So many are kept once they have ended.
pub const MOST_ENDED: usize = 1000;
/// Related symptoms that begin further apart have different causes. TCP may take two minutes to miss a dead router.
const KIN_TIME: Duration = Duration::from_secs(300);

/// What receivers should know.
#[derive(Clone, Debug)]
pub enum Notice {
    /// It has begun, or come back after its end.
    Began(Arc<Incident>),
    /// It has ended.
    Ended(Arc<Incident>),
}

#[derive(Clone, Serialize, Deserialize)]
struct Entry {
    incident: Arc<Incident>,
    /// Since when it has had no symptom.
    calm_since: Option<Time>,
    /// Twice the longest time that it was calm, only to come back.
    damping: Duration,
}

impl Entry {
    fn is_open(&self) -> bool {
        self.incident.end.is_none()
    }

    fn learn_from(&mut self, symptom: &Symptom) {
        let incident = Arc::make_mut(&mut self.incident);
        incident.evidence.add(&symptom.evidence);
        if symptom.is_root_cause {
            incident.summary.clone_from(&symptom.summary);
        }
    }
}

/// The incident that a key has last led to, and when.
#[derive(Clone, Copy, Serialize, Deserialize)]
struct Link {
    number: u64,
    time: Time,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Ledger {
    /// By number, and so the oldest first.
    entries: BTreeMap<u64, Entry>,
    next_number: u64,
    by_symptom: BTreeMap<Key, Link>,
    by_kin: BTreeMap<Key, Link>,
    /// How many symptoms have found no room.
    #[serde(skip)]
    pub waiting: usize,
    /// Whether any has ended so long ago that it is no longer kept.
    pub has_forgotten: bool,
    /// It grows with each change.
    #[serde(skip)]
    pub revision: u64,
}

/// What one update has done so far.
struct Update<'a> {
    now: Time,
    timing: &'a Timing,
    open: usize,
    /// The numbers from this one on are new, and receivers know nothing of them.
    first_new: u64,
    began: Vec<u64>,
}

impl Ledger {
    pub fn incidents(&self) -> impl Iterator<Item = &Arc<Incident>> {
        self.entries.values().map(|entry| &entry.incident)
    }

    /// Keeps incidents that have ended before any of its own.
    pub fn adopt(&mut self, incident: Arc<Incident>) {
        let entry = Entry {
            calm_since: incident.end,
            damping: Duration::ZERO,
            incident,
        };
        self.entries.insert(self.next_number, entry);
        self.next_number += 1;
        self.revision += 1;
    }

    fn open_with(&self, key: &Key) -> Option<u64> {
        let number = self.by_symptom.get(key)?.number;
        self.entries.get(&number)?.is_open().then_some(number)
    }

    /// That which had the same symptom, or has a related one.
    fn find(&self, key: &Key, symptom: &Symptom, update: &Update<'_>) -> Option<u64> {
        let had_it = |link: &&Link| {
            let entry = self.entries.get(&link.number);
            let is_recent = |end| symptom.since <= end + update.timing.flap_time;
            entry.is_some_and(|entry| entry.incident.end.is_none_or(is_recent))
        };
        let has_kin = |link: &&Link| {
            let entry = self.entries.get(&link.number);
            // What should page must not vanish into a warning that was sent already.
            let is_as_grave = |entry: &Entry| {
                entry.incident.severity >= symptom.severity || link.number >= update.first_new
            };
            symptom.since <= link.time + KIN_TIME
                && entry.is_some_and(|entry| entry.calm_since.is_none() && is_as_grave(entry))
        };
        let mut of_kin = symptom.kin.iter().filter_map(|kin| self.by_kin.get(kin));
        // What goes on now is a likelier cause than what is over.
        let same = self.by_symptom.get(key).filter(had_it);
        let open = same.filter(|link| self.entries[&link.number].is_open());
        let link = open.or_else(|| of_kin.find(has_kin)).or(same)?;
        Some(link.number)
    }

    fn begin(&mut self, key: &Key, symptom: &Symptom, update: &mut Update<'_>) -> u64 {
        let number = self.next_number;
        self.adopt(Arc::new(Incident {
            id: format!("{}-{}", symptom.since.seconds(), number + 1),
            kind: symptom.kind,
            subject: key.subject().into(),
            severity: symptom.severity,
            summary: symptom.summary.clone(),
            start: symptom.since,
            end: None,
            recurrences: 0,
            paths: None,
            evidence: Evidence::default(),
        }));
        update.open += 1;
        update.began.push(number);
        number
    }

    /// Makes a calm or ended incident go on.
    fn revive(&mut self, number: u64, since: Time, update: &mut Update<'_>) {
        let Some(entry) = self.entries.get_mut(&number) else {
            return;
        };
        let Some(calm_since) = entry.calm_since.take() else {
            return;
        };
        entry.damping = entry.damping.max(2 * since.since(calm_since));
        let incident = Arc::make_mut(&mut entry.incident);
        incident.recurrences += 1;
        if incident.end.take().is_some() {
            update.open += 1;
            update.began.push(number);
        }
    }

    fn lead(&mut self, key: &Key, symptom: &mut Symptom, update: &mut Update<'_>) {
        let has_room = update.open < MOST_OPEN
            || symptom.severity == Severity::Critical && update.open < 2 * MOST_OPEN;
        let number = match self.find(key, symptom, update) {
            Some(number) => number,
            None if has_room => self.begin(key, symptom, update),
            None => return self.waiting += 1,
        };
        self.revive(number, symptom.since, update);
        let time = symptom.since;
        let link = Link { number, time };
        self.by_symptom.insert(key.clone(), link);
        self.by_kin
            .extend(symptom.kin.iter().map(|kin| (kin.clone(), link)));
        symptom.place = Place::Leading(number);
        symptom.has_news = true;
    }

    /// Finds a place for a symptom that has none, if its time has come.
    fn place(&mut self, key: &Key, symptom: &mut Symptom, update: &mut Update<'_>) {
        let is_due = match symptom.place {
            Place::Leading(_) => false,
            Place::Waiting(due) => update.now >= due,
            Place::Doubted(due) => update.now >= due && symptom.ended.is_none_or(|end| end > due),
            Place::Explained(number) => {
                let is_explained = self.entries.get(&number).is_some_and(Entry::is_open);
                !is_explained && !symptom.may_pass && symptom.ended.is_none()
            }
        };
        if !is_due {
            return;
        }
        match symptom
            .causes
            .iter()
            .find_map(|cause| self.open_with(cause))
        {
            Some(number) => {
                symptom.place = Place::Explained(number);
                symptom.has_news = true;
            }
            None => self.lead(key, symptom, update),
        }
    }

    fn learn_from(&mut self, symptom: &mut Symptom, update: &Update<'_>) {
        let (Place::Leading(number) | Place::Explained(number)) = symptom.place else {
            return;
        };
        let Some(entry) = self.entries.get_mut(&number).filter(|_| symptom.has_news) else {
            return;
        };
        let before = entry.incident.clone();
        entry.learn_from(symptom);
        if number >= update.first_new {
            let incident = Arc::make_mut(&mut entry.incident);
            incident.severity = incident.severity.max(symptom.severity);
        }
        symptom.has_news = false;
        self.revision += u64::from(entry.incident != before);
    }

    /// Ends those that have had no symptom for long enough.
    fn end_calm(&mut self, symptoms: &Symptoms, update: &Update<'_>) -> Vec<Notice> {
        let mut paths = HashMap::<u64, u64>::new();
        let mut ends = HashMap::<u64, Time>::new();
        for symptom in symptoms.0.values() {
            match (symptom.place, symptom.ended) {
                (Place::Leading(number), None) => {
                    *paths.entry(number).or_default() += symptom.paths()
                }
                (Place::Leading(number), Some(end)) => _ = ends.insert(number, end),
                _ => {}
            }
        }
        let mut notices = Vec::new();
        for (number, entry) in self.entries.iter_mut().filter(|(_, entry)| entry.is_open()) {
            if let Some(&paths) = paths.get(number) {
                if paths > entry.incident.paths.unwrap_or(0) {
                    Arc::make_mut(&mut entry.incident).paths = Some(paths);
                    self.revision += 1;
                }
                continue;
            }
            let last_end = ends.get(number).copied().unwrap_or(update.now);
            let calm_since = *entry.calm_since.get_or_insert(last_end);
            let patience = entry
                .damping
                .min(update.timing.flap_time)
                .max(update.timing.end_after);
            if update.now >= calm_since + patience && !update.began.contains(number) {
                Arc::make_mut(&mut entry.incident).end = Some(calm_since);
                notices.push(Notice::Ended(entry.incident.clone()));
            }
        }
        notices
    }

    fn forget_oldest(&mut self, most_ended: usize) {
        let end_of = |(&number, entry): (&u64, &Entry)| Some((entry.incident.end?, number));
        let mut ended: Vec<_> = self.entries.iter().filter_map(end_of).collect();
        if ended.len() <= most_ended {
            return;
        }
        ended.sort_unstable();
        for (_, number) in &ended[..ended.len() - most_ended] {
            self.entries.remove(number);
        }
        self.has_forgotten = true;
        for links in [&mut self.by_symptom, &mut self.by_kin] {
            links.retain(|_, link| self.entries.contains_key(&link.number));
        }
    }

    /// Takes in what the rules have found, and drops the symptoms that are over.
    pub fn update(
        &mut self,
        symptoms: &mut Symptoms,
        now: Time,
        timing: &Timing,
        most_ended: usize,
    ) -> Vec<Notice> {
        let mut update = Update {
            now,
            timing,
            open: self
                .entries
                .values()
                .filter(|entry| entry.is_open())
                .count(),
            first_new: self.next_number,
            began: Vec::new(),
        };
        self.waiting = 0;
        // A cause must have its incident before what it explains looks for one. So it need not wait out its own delay.
        let is_due =
            |symptom: &&Symptom| matches!(symptom.place, Place::Doubted(due) if now >= due);
        let due = symptoms.0.values().filter(is_due);
        let causes: Vec<Key> = due.flat_map(|symptom| symptom.causes.clone()).collect();
        for cause in causes {
            if let Some(Symptom {
                place: Place::Waiting(due),
                ..
            }) = symptoms.0.get_mut(&cause)
            {
                *due = now;
            }
        }
        for is_effect in [false, true] {
            let in_turn =
                |(_, symptom): &(&Key, &mut Symptom)| (symptom.kind == Kind::Vanished) == is_effect;
            for (key, symptom) in symptoms.0.iter_mut().filter(in_turn) {
                self.place(key, symptom, &mut update);
                self.learn_from(symptom, &update);
            }
        }
        let ended = self.end_calm(symptoms, &update);
        symptoms.0.retain(|_, symptom| {
            symptom.ended.is_none() || matches!(symptom.place, Place::Waiting(due) if now < due)
        });
        let began = update
            .began
            .iter()
            .map(|number| self.entries[number].incident.clone());
        let notices: Vec<Notice> = began.map(Notice::Began).chain(ended).collect();
        if !notices.is_empty() {
            self.revision += 1;
            self.forget_oldest(most_ended);
        }
        notices
    }
}
