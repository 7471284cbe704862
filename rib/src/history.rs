//! What each recent change replaced, from which "what changed since" is worked out.
//!
//! There is one history for all clients, and a client's place in it is a version. Each table appends
//! to segments of its own, and all tables share one budget: the oldest segment goes first. An entry
//! pins its attribute set, and the sets that nothing else holds count against the budget too.
//!
//! A table records only while some token could still be answered. Until the first is handed out, and
//! after the last has fallen off the end, changes cost nothing here.

use std::collections::VecDeque;

use arrayvec::ArrayVec;
use triomphe::Arc;

use crate::entry::Entry;
use crate::page::Page;
use crate::{Afi, AttrId, AttrStore, Limits, Path, PerAfi, Prefix, Rib, Snapshot, ViewId};

/// A segment fills an 8 KiB allocation.
const SEGMENT_ENTRIES: usize = 227;
const SEGMENT_BYTES: usize = size_of::<ArrayVec<Replaced, SEGMENT_ENTRIES>>();

/// A path as it was before a change, with the version of that change. It fits either family.
type Replaced = Entry<[u8; 16]>;
type Segment = Arc<Page<ArrayVec<Replaced, SEGMENT_ENTRIES>>>;

/// One table at one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// The number of the view.
    pub view: usize,
    /// The family.
    pub afi: Afi,
    /// The latest change that it includes.
    pub version: u64,
}

/// Why the changes since a token cannot be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Expired {
    /// It names another view or family, or a version that was never reached.
    #[error("the token is not one of this table")]
    Foreign,
    /// Its changes are no longer all kept, or one of them touched every path.
    #[error("the token is older than the history that is kept")]
    TooOld,
}

/// One table's part of the history.
#[derive(Default)]
struct Log {
    segments: VecDeque<Segment>,
    /// Every change after this version is in the segments, if the log is recording.
    horizon: u64,
    /// The latest token that was handed out. `None` if the log is not recording.
    newest_token: Option<u64>,
}

pub(crate) struct History {
    logs: Vec<PerAfi<Log>>,
    /// The table of each segment, the oldest first.
    order: VecDeque<(ViewId, Afi)>,
    pub budget: usize,
    changes: usize,
}

impl Default for History {
    fn default() -> History {
        History { logs: Vec::new(), order: VecDeque::new(), budget: Limits::default().history_bytes, changes: 0 }
    }
}

impl History {
    pub fn add_view(&mut self) {
        self.logs.push(PerAfi::default());
    }

    /// Notes that the change of `version` replaced `old`, whose attributes are [`AttrId::NONE`] if it was not there.
    #[inline]
    pub fn record(&mut self, store: &mut AttrStore, view: ViewId, old: &Path, version: u64) {
        if self.logs[view.0][old.prefix.afi()].newest_token.is_some() {
            self.append(store, view, &Path { version, ..*old });
        }
    }

    #[inline(never)]
    fn append(&mut self, store: &mut AttrStore, view: ViewId, old: &Path) {
        let segments = &mut self.logs[view.0][old.prefix.afi()].segments;
        if segments.back().is_none_or(|last| last.len() == SEGMENT_ENTRIES) {
            segments.push_back(Segment::default());
            self.order.push_back((view, old.prefix.afi()));
        }
        if let Some(last) = segments.back_mut().map(Arc::make_mut) {
            last.push(Entry::pack(old));
        }
        self.changes += 1;
        if old.attrs != AttrId::NONE {
            store.pin(old.attrs);
        }
        if self.bytes(store) > self.budget {
            self.evict(store, old.version);
        }
    }

    pub fn segment_bytes(&self) -> usize {
        self.order.len() * SEGMENT_BYTES
    }

    fn bytes(&self, store: &AttrStore) -> usize {
        self.segment_bytes() + store.pinned_bytes()
    }

    fn evict(&mut self, store: &mut AttrStore, now: u64) {
        let Some((view, afi)) = self.order.pop_front() else { return };
        let log = &mut self.logs[view.0][afi];
        let segment = log.segments.pop_front().unwrap_or_default();
        segment.iter().map(Entry::attrs).filter(|&attrs| attrs != AttrId::NONE).for_each(|attrs| store.unpin(attrs));
        self.changes -= segment.len();
        self.expire(view, afi, segment.last().map_or(0, |last| last.unpack(now).version));
    }

    /// Refuses the tokens before `version` from now on.
    pub fn expire(&mut self, view: ViewId, afi: Afi, version: u64) {
        let log = &mut self.logs[view.0][afi];
        log.horizon = log.horizon.max(version);
        log.newest_token = log.newest_token.filter(|&newest| newest >= log.horizon);
    }
}

/// The changes between a token and a snapshot.
pub struct Delta {
    pub(crate) afi: Afi,
    since: u64,
    now: u64,
    /// In order, each with whether it is the companion's.
    segments: Vec<(Segment, bool)>,
}

/// What one change replaced.
#[derive(Clone, Copy)]
pub(crate) struct Undo {
    /// Its attributes are [`AttrId::NONE`] if it was not there, and its version is that of the change.
    pub old: Path,
    pub in_companion: bool,
}

impl Delta {
    /// The changes in one segment. `None` after the last.
    pub(crate) fn segment(&self, index: usize) -> Option<impl Iterator<Item = Undo>> {
        let (segment, in_companion) = self.segments.get(index)?;
        let undo = |entry: &Replaced| {
            let old = entry.unpack(self.now);
            let prefix = Prefix::from_parts(self.afi, old.prefix.bits(), old.prefix.length());
            Undo { old: Path { prefix, ..old }, in_companion: *in_companion }
        };
        Some(segment.iter().map(undo).filter(|undo| undo.old.version > self.since))
    }
}

impl Snapshot {
    /// Its view and its companion, each with the version of one family.
    fn versions(&self, afi: Afi) -> impl Iterator<Item = (ViewId, u64)> {
        let beside = self.companion.iter().map(|companion| (companion.id, &companion.view));
        [(self.id, &self.view)].into_iter().chain(beside).map(move |(id, view)| (id, view.table(afi).version()))
    }

    /// What it shows of one family.
    pub fn token(&self, afi: Afi) -> Token {
        Token { view: self.id.0, afi, version: self.versions(afi).map(|(_, version)| version).max().unwrap_or(0) }
    }
}

impl Rib {
    /// The changes that the history holds, and its bytes.
    pub fn history_size(&self) -> (usize, usize) {
        (self.history.changes, self.history.bytes(&self.attrs))
    }

    /// The token of a snapshot that was just taken. Changes are recorded from now on, so that it can be answered.
    pub fn issue_token(&mut self, snapshot: &Snapshot, afi: Afi) -> Token {
        let token = snapshot.token(afi);
        for (id, version) in snapshot.versions(afi) {
            let log = &mut self.history.logs[id.0][afi];
            if log.newest_token.is_none() {
                log.horizon = version;
            }
            log.newest_token = log.newest_token.max(Some(token.version));
        }
        token
    }

    /// What lies between a token and a snapshot that was just taken.
    pub fn delta(&self, snapshot: &Snapshot, afi: Afi, since: Token) -> Result<Delta, Expired> {
        let now = snapshot.token(afi);
        if (since.view, since.afi) != (now.view, afi) || since.version > now.version {
            return Err(Expired::Foreign);
        }
        let mut segments = Vec::new();
        for (id, version) in snapshot.versions(afi) {
            let log = &self.history.logs[id.0][afi];
            if since.version < if log.newest_token.is_some() { log.horizon } else { version } {
                return Err(Expired::TooOld);
            }
            let is_older =
                |segment: &Segment| segment.last().is_none_or(|last| last.unpack(now.version).version <= since.version);
            let newer = log.segments.range(log.segments.partition_point(is_older)..);
            segments.extend(newer.map(|segment| (segment.clone(), id != snapshot.id)));
        }
        Ok(Delta { afi, since: since.version, now: now.version, segments })
    }
}
