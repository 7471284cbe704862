//! What each change replaced, from which a table is worked out as it was at an earlier version.
//!
//! Both kinds of reader live on it. A reply that is under way holds a *lease*, and reads the present
//! table with the changes since undone. A client of the change feed holds only a *token*.
//!
//! Each table has a log of its own, and records only while a lease or a token could ask. A change
//! passes through three places:
//!
//! 1. The *recent* part has every change. All logs share one budget for it, and the largest gives way
//!    first, so that a busy table does not expire the tokens of a quiet one.
//! 2. The *leased* part has what some lease has yet to read, under a second budget.
//! 3. Past that it is *spilled*. Only if that fails are leases revoked, the oldest of that table first.

mod journal;
mod lease;
mod log;
mod merge;
mod spill;
mod undos;

use std::collections::{BTreeMap, BTreeSet};
use std::sync::Arc;

use journal::{Journal, Parts, Usage};
pub(crate) use lease::Lease;
use lease::Leases;
use log::{Entry, Hold, Segment};
pub(crate) use log::{Log, Undo};
pub(crate) use spill::SpillJob;
pub use spill::{SPILL_BLOCK_BYTES, Spill, Spilled};

use crate::attrs::AttrStore;
use crate::table::Displaced;
use crate::{Family, Limits, Path, PerFamily, Span, ViewId};

type TableId = (ViewId, Family);

#[derive(Default)]
pub(crate) struct History {
    /// By view. `None` until it is first needed.
    journals: Vec<PerFamily<Option<Box<Journal>>>>,
    /// The tables whose logs are not empty.
    active: BTreeSet<TableId>,
    /// The sum over all journals.
    parts: Parts,
    leases: Leases,
    /// The tables that had a lease at the last review.
    leased: Vec<TableId>,
    /// Segments that are in no log any more, and still hold their sets.
    discarded: Vec<Entry>,
    /// The tables that may have segments whose sets are [`Hold::Inherited`].
    unpinned: Vec<TableId>,
    /// A version that any reader may yet take a lease on, while the changes since are hidden.
    shown: Option<u64>,
    /// In a copy, the tokens that it has handed out.
    new_tokens: Option<BTreeMap<TableId, u64>>,
}

impl History {
    pub fn add_view(&mut self) {
        self.journals.push(PerFamily::default());
    }

    /// Keeps every change from now on, as if each table had a lease on the present version.
    pub fn keep_all_since(&mut self, version: u64) {
        self.shown = Some(version);
    }

    /// Ends that. The leases and tokens of a [copy](Self::copy_for_readers) become its own.
    pub fn keep_only_needed(&mut self, copy: Option<&mut History>) {
        self.shown = None;
        let Some(copy) = copy else { return };
        self.leases.adopt(&mut copy.leases);
        for (table, token) in std::mem::take(&mut copy.new_tokens).unwrap_or_default() {
            self.note_token(table, token);
        }
    }

    /// One that has the same logs, and can grant leases and tokens in its place.
    pub fn copy_for_readers(&self) -> History {
        History {
            journals: self.journals.clone(),
            new_tokens: Some(BTreeMap::new()),
            ..History::default()
        }
    }

    fn journal(&self, (view, family): TableId) -> Option<&Journal> {
        self.journals[view.index()][family].as_deref()
    }

    /// The journal of a table whose last change made `version`.
    fn open_journal(&mut self, (view, family): TableId, version: u64) -> &mut Journal {
        self.journals[view.index()][family].get_or_insert_with(|| {
            Box::new(Journal {
                horizon: version,
                ..Journal::default()
            })
        })
    }

    /// Changes a journal that exists, and keeps the sums.
    fn change(
        &mut self,
        table @ (view, family): TableId,
        change: impl FnOnce(&mut Journal, &mut Vec<Entry>),
    ) {
        let Some(journal) = &mut self.journals[view.index()][family] else {
            return;
        };
        let (before, was_empty) = (journal.parts, journal.is_empty());
        change(journal, &mut self.discarded);
        self.parts.recent += journal.parts.recent;
        self.parts.recent -= before.recent;
        self.parts.leased += journal.parts.leased;
        self.parts.leased -= before.leased;
        match (was_empty, journal.is_empty()) {
            (true, false) => _ = self.active.insert(table),
            (false, true) => _ = self.active.remove(&table),
            _ => {}
        }
    }

    /// The log of a table, if it has a change after `version`.
    pub fn log_since(&self, table: TableId, version: u64) -> Option<Log> {
        self.journal(table)
            .filter(|journal| journal.log.version > version)
            .map(|journal| journal.log.clone())
    }

    /// `views` are in order. The changes so far after `version` must be there.
    pub fn lease(&mut self, version: u64, views: Arc<[ViewId]>, span: Span) -> Arc<Lease> {
        self.leases.grant(version, views, span)
    }

    /// Notes which tables have a lease. It comes before any change, so a lease that ends sooner costs nothing.
    pub fn review_leases(&mut self) {
        for (view, family) in self.leased.drain(..) {
            self.journals[view.index()][family]
                .iter_mut()
                .for_each(|journal| journal.has_lease = false);
        }
        self.leases.forget_ended();
        let leases: Vec<Arc<Lease>> = self.leases.all().collect();
        for lease in leases {
            for &view in lease.views.iter() {
                let journal = self.open_journal((view, lease.family), lease.version);
                if !std::mem::replace(&mut journal.has_lease, true) {
                    self.leased.push((view, lease.family));
                }
            }
        }
    }

    /// Records the changes to a table from now on, for a token of the present version.
    pub fn note_token(&mut self, table: TableId, token: u64) {
        if let Some(tokens) = &mut self.new_tokens {
            tokens.insert(table, token);
        }
        let journal = self.open_journal(table, token);
        journal.horizon = journal.horizon.min(token);
        journal.newest_token = journal.newest_token.max(Some(token));
    }

    /// Whether every change to a table after `version` is there. The last of them made `latest`.
    pub fn reaches_back_to(&self, table: TableId, version: u64, latest: u64) -> bool {
        version
            >= self
                .journal(table)
                .map_or(latest, |journal| journal.horizon)
    }

    /// Says whether a change of this version is to be recorded. If not, no earlier token can be answered.
    pub fn wants(&mut self, table @ (view, family): TableId, version: u64) -> bool {
        if let Some(shown) = self.shown {
            self.open_journal(table, shown);
            return true;
        }
        match &mut self.journals[view.index()][family] {
            Some(journal) if journal.is_recording() => true,
            Some(journal) => {
                journal.horizon = journal.horizon.max(version);
                false
            }
            None => false,
        }
    }

    /// Notes that the change of `version` replaced `old`, and takes over its reference to a set.
    pub fn record(&mut self, store: &mut AttrStore, view: ViewId, old: &Path, version: u64) {
        let (table, undo) = ((view, old.prefix.family()), Undo { old: *old, version });
        if !self.wants(table, version) {
            return undo
                .attrs()
                .into_iter()
                .for_each(|attrs| store.release(attrs, 1));
        }
        if let Some(attrs) = undo.attrs() {
            store.pin(attrs, 1);
        }
        self.change(table, |journal, _| journal.push_change(undo));
    }

    /// The same for whole runs. It takes over their references only if their paths were `removed`.
    pub fn record_runs(
        &mut self,
        table: TableId,
        runs: Arc<dyn Displaced>,
        removed: bool,
        version: u64,
    ) {
        let hold = if removed {
            Hold::Inherited
        } else {
            Hold::Nothing
        };
        let entry = Entry {
            segment: Arc::new(Segment::of_runs(runs, version)),
            hold,
        };
        if !self.wants(table, version) {
            return self.discarded.push(entry);
        }
        if removed && !self.unpinned.contains(&table) {
            self.unpinned.push(table);
        }
        self.change(table, |journal, _| journal.push_segment(entry));
    }

    /// The bytes of some segments, with their share of the sets that only the history holds.
    fn bytes_of(&self, usage: Usage, store: &AttrStore) -> usize {
        let discarded: usize = self
            .discarded
            .iter()
            .map(|entry| Usage::of(entry).holders)
            .sum();
        let holders = self.parts.recent.holders + self.parts.leased.holders + discarded;
        usage.bytes
            + (store.pinned_bytes() as u128 * usage.holders as u128 / holders.max(1) as u128)
                as usize
    }

    /// The changes that tokens can ask about, and their bytes.
    pub fn recent_size(&self, store: &AttrStore) -> (usize, usize) {
        (
            self.parts.recent.holders,
            self.bytes_of(self.parts.recent, store),
        )
    }

    /// The bytes in memory that leases need, in either part.
    pub fn pinned_bytes(&mut self, store: &AttrStore) -> usize {
        self.review_leases();
        let mut usage = self.parts.leased;
        for table in self
            .leased
            .iter()
            .filter(|table| self.active.contains(table))
        {
            usage += self.journal(*table).map_or(Usage::default(), |journal| {
                journal.recent_needed(&self.leases.needs(*table))
            });
        }
        self.bytes_of(usage, store)
    }

    fn largest(&self, bytes: impl Fn(&Parts) -> usize) -> Option<TableId> {
        let size = |&table: &TableId| {
            self.journal(table)
                .map_or(0, |journal| bytes(&journal.parts))
        };
        self.active
            .iter()
            .copied()
            .max_by_key(size)
            .filter(|table| size(table) > 0)
    }

    fn retire(&mut self, table: TableId, store: &mut AttrStore) {
        let needs = self.leases.needs(table);
        self.change(table, |journal, _| journal.retire(&needs, store));
    }

    /// Takes one short step towards the budget of the recent part. Returns `false` if it is within that.
    pub fn trim(&mut self, store: &mut AttrStore, limits: &Limits) -> bool {
        let is_over =
            self.shown.is_none() && self.bytes_of(self.parts.recent, store) > limits.history_bytes;
        let largest = is_over
            .then(|| self.largest(|parts| parts.recent.bytes))
            .flatten();
        largest.map(|table| self.retire(table, store)).is_some()
    }

    /// Whether [`tidy`](Self::tidy) or a spill has something urgent to do.
    pub fn needs_care(&self, store: &AttrStore, limits: &Limits) -> bool {
        !self.discarded.is_empty()
            || !self.unpinned.is_empty()
            || self.is_over_reader_budget(store, limits)
    }

    fn is_over_reader_budget(&self, store: &AttrStore, limits: &Limits) -> bool {
        self.bytes_of(self.parts.leased, store) > limits.reader_bytes
    }

    /// Takes one short step of giving back what nobody needs. Returns `false` if there was nothing to do.
    pub fn tidy(&mut self, store: &mut AttrStore, limits: &Limits) -> bool {
        if self.shown.is_some() {
            return false;
        }
        if let Some(entry) = self.discarded.pop() {
            entry.release(store);
            return true;
        }
        self.review_leases();
        self.pin_inherited(store)
            || self.trim(store, limits)
            || self.retire_useless(store)
            || self.discard_unneeded()
    }

    fn pin_inherited(&mut self, store: &mut AttrStore) -> bool {
        let Some(&table) = self.unpinned.last() else {
            return false;
        };
        let mut is_done = true;
        self.change(table, |journal, _| {
            if let Some(entry) = journal
                .entries()
                .iter_mut()
                .find(|entry| entry.hold == Hold::Inherited)
            {
                entry.pin(store);
                is_done = false;
            }
        });
        if is_done {
            self.unpinned.pop();
        }
        true
    }

    fn retire_useless(&mut self, store: &mut AttrStore) -> bool {
        let useless = self
            .active
            .iter()
            .copied()
            .find(|&table| self.journal(table).is_some_and(Journal::has_useless_change));
        useless.map(|table| self.retire(table, store)).is_some()
    }

    fn discard_unneeded(&mut self) -> bool {
        let has_leased_part = |&table: &TableId| {
            self.journal(table)
                .is_some_and(|journal| journal.leased_segments > 0)
        };
        for table in self
            .active
            .iter()
            .copied()
            .filter(has_leased_part)
            .collect::<Vec<_>>()
        {
            let needs = self.leases.needs(table);
            let is_unneeded = |segment: &Arc<Segment>| {
                !needs
                    .iter()
                    .any(|need| need.touches(segment.version, segment.span))
            };
            self.change(table, |journal, discarded| {
                journal.take_leased(is_unneeded, discarded)
            });
        }
        !self.discarded.is_empty()
    }

    /// What to spill, if the leased part is over its budget with only what is needed.
    pub fn plan_spill(&mut self, store: &AttrStore, limits: &Limits) -> Option<SpillJob> {
        if !self.is_over_reader_budget(store, limits) {
            return None;
        }
        self.discard_unneeded();
        // Their room in the spill must be free before that can be called full.
        self.discarded.retain(|entry| !entry.segment.is_spilled());
        let table = self
            .largest(|parts| parts.leased.bytes)
            .filter(|_| self.is_over_reader_budget(store, limits))?;
        let journal = self.journal(table)?;
        let leased = journal
            .log
            .sealed
            .range(..journal.leased_segments)
            .map(|entry| &entry.segment);
        Some(SpillJob {
            table,
            segments: leased
                .filter(|segment| !segment.is_spilled())
                .cloned()
                .collect(),
        })
    }

    pub fn finish_spill(&mut self, job: &SpillJob, spilled: Segment) {
        let merged: BTreeSet<*const Segment> = job.segments.iter().map(Arc::as_ptr).collect();
        self.change(job.table, |journal, discarded| {
            journal.take_leased(|segment| merged.contains(&Arc::as_ptr(segment)), discarded);
            journal.add_spilled(spilled);
        });
    }

    /// Makes room after a spill has failed. Returns how many leases that took.
    ///
    /// The oldest segment goes with its leases: that in the spill if there is one, or else that of the job.
    pub fn revoke_oldest(&mut self, job: &SpillJob) -> usize {
        let oldest_of = |table: TableId| {
            Some((
                table,
                self.journal(table)?.log.sealed.front()?.segment.clone(),
            ))
        };
        let spilled = self
            .active
            .iter()
            .filter_map(|&table| oldest_of(table))
            .filter(|(_, segment)| segment.is_spilled());
        let oldest = spilled
            .min_by_key(|(_, segment)| segment.version)
            .or_else(|| oldest_of(job.table));
        let Some((table, segment)) = oldest else {
            return 0;
        };
        let holders = self
            .leases
            .of(table)
            .filter(|lease| lease.need().touches(segment.version, segment.span));
        holders.map(|lease| lease.revoke()).count()
    }
}
