//! Takes down each change as the table makes it. It runs under the table's lock, and only copies bytes.

use std::collections::HashMap;
use std::hash::BuildHasher;
use std::sync::Arc;

use foldhash::fast::RandomState;
use rib::{Attrs, Catalog, Note, Path, PeerId, Replaced, Tap, Time, ViewId};

use super::clock::Clock;
use super::queue::{Entry, Queue};
use crate::past::file::Source;
use crate::past::journal::{Event, PeerName, PeerRecord, ViewRecord};
use crate::past::log::BlockWriter;
use crate::past::name::RunId;

const BLOCK_BYTES: usize = 256 << 10;
/// A log can end only at a mark, so a busy feed gets one after this many changes.
const CHANGES_PER_MARK: usize = 64 << 10;
const RECENT_SETS: usize = 256;

/// The numbers that views have in the archive.
#[derive(Clone, Default)]
pub struct ViewNumbers {
    /// By the table's own number, each with its last name.
    present: Vec<Option<(u32, String)>>,
    /// A router that returns gets its old numbers.
    gone: HashMap<String, u32>,
    next: u32,
}

impl ViewNumbers {
    pub fn of(&self, view: ViewId) -> Option<u32> {
        self.present
            .get(view.index())?
            .as_ref()
            .map(|(number, _)| *number)
    }

    fn note(&mut self, view: ViewId, name: &str) -> u32 {
        self.present
            .resize(self.present.len().max(view.index() + 1), None);
        let (number, last_name) = self.present[view.index()].get_or_insert_with(|| {
            let fresh = || {
                self.next += 1;
                self.next - 1
            };
            (self.gone.remove(name).unwrap_or_else(fresh), String::new())
        });
        // A view loses its name just before it goes.
        if !name.is_empty() {
            name.clone_into(last_name);
        }
        *number
    }

    fn forget(&mut self, view: ViewId) -> Option<(u32, String)> {
        let (number, name) = self.present.get_mut(view.index())?.take()?;
        self.gone.insert(name.clone(), number);
        Some((number, name))
    }

    /// That of a peer's paths in a view.
    pub fn source(&self, catalog: &Catalog, id: ViewId, peer: PeerId) -> Source {
        let (view, is_refused) = (catalog.view(id), id == ViewId::REFUSED);
        let described = catalog.view(if is_refused { ViewId::DEFAULT } else { id });
        Source {
            view: self.of(id).unwrap_or(u32::MAX),
            view_name: if is_refused {
                "default/refused"
            } else {
                &view.info().name
            }
            .into(),
            peer: PeerName::of(view.peer(peer)),
            asn: described.peer(peer).asn(),
            local_as: described.info().local_as,
        }
    }

    /// The events that lead to a catalog from nothing.
    pub fn describe(&self, catalog: &Catalog) -> Vec<Event> {
        let (number, mut events) = (|view| self.of(view), Vec::new());
        for (id, view) in catalog.views() {
            let (Some(own), name) = (number(id), &view.info().name) else {
                continue;
            };
            events.push(Event::View(own, Box::new(ViewRecord::of(view, number))));
            let describe = |(id, peer): (PeerId, _)| {
                Event::Peer(
                    own,
                    name.clone(),
                    id.index() as u16,
                    Box::new(PeerRecord::of(peer)),
                )
            };
            events.extend(view.peers().map(describe));
        }
        events.extend(
            catalog
                .routers()
                .keys()
                .map(|name| Event::of_router(catalog, name, number)),
        );
        events.push(Event::of_default(catalog, number));
        events
    }
}

pub struct Recorder {
    /// `None` while it is closed.
    pub run: Option<RunId>,
    /// Whether it is never opened again.
    is_stopped: bool,
    pub clock: Clock,
    pub numbers: ViewNumbers,
    queue: Arc<Queue>,
    block: BlockWriter,
    /// That of the present batch, once it has changed something.
    time: Option<Time>,
    /// Those that the block has.
    sources: HashMap<(ViewId, PeerId), u32, RandomState>,
    /// Some sets that it has: the turn in which each was added, its handle, and its number.
    sets: [(u64, u64, u32); RECENT_SETS],
    /// It rises when handles or numbers of sets become void.
    turn: u64,
    /// A hash of what was last said of each peer.
    peers: HashMap<(ViewId, PeerId), u64, RandomState>,
    /// The changes and events since the last mark.
    unmarked: usize,
}

impl Recorder {
    /// One that takes nothing down until it is opened.
    pub fn new(clock: Clock) -> Recorder {
        Recorder {
            run: None,
            is_stopped: false,
            clock,
            numbers: ViewNumbers::default(),
            queue: Arc::default(),
            block: BlockWriter::default(),
            time: None,
            sources: HashMap::default(),
            sets: [(0, 0, 0); RECENT_SETS],
            turn: 1,
            peers: HashMap::default(),
            unmarked: 0,
        }
    }

    /// Begins with the changes after this catalog, and returns the time. `None` if it has stopped.
    pub fn open(&mut self, run: RunId, queue: Arc<Queue>, catalog: &Catalog) -> Option<Time> {
        if self.is_stopped {
            return None;
        }
        catalog
            .every_view()
            .for_each(|(id, view)| _ = self.numbers.note(id, &view.info().name));
        self.run = Some(run);
        self.queue = queue;
        Some(self.clock.now())
    }

    /// Forgets its run. Only the clock goes on.
    pub fn close(&mut self) {
        *self = Recorder {
            is_stopped: self.is_stopped,
            ..Recorder::new(self.clock.clone())
        };
    }

    /// Hands over all so far, and closes for good.
    pub fn stop(&mut self) {
        self.mark(Entry::Cut);
        self.is_stopped = true;
        self.close();
    }

    /// A log can end only at a mark.
    fn mark_if_due(&mut self) {
        if self.unmarked >= CHANGES_PER_MARK && self.clock.pinned.is_none() {
            self.mark(Entry::Mark);
            self.time = None;
        }
    }

    pub fn has_unmarked(&self) -> bool {
        self.unmarked > 0
    }

    /// Hands over the block, if it has anything.
    pub fn close_block(&mut self) {
        if !self.block.bytes().is_empty() {
            let capacity = if self.block.bytes().len() < BLOCK_BYTES {
                0
            } else {
                BLOCK_BYTES + BLOCK_BYTES / 8
            };
            self.queue.push(Entry::Block(std::mem::replace(
                &mut self.block,
                BlockWriter::with_capacity(capacity),
            )));
            self.sources.clear();
            self.turn += 1;
        }
    }

    /// Hands over all so far, and then a mark or a cut. Returns its time.
    pub fn mark(&mut self, entry: fn(Time) -> Entry) -> Time {
        self.close_block();
        let time = self.clock.tick();
        self.queue.push(entry(time));
        self.unmarked = 0;
        time
    }

    /// Makes ready for one more record.
    fn begin(&mut self) -> Time {
        if self.block.bytes().len() >= BLOCK_BYTES {
            self.close_block();
        }
        let time = *self.time.get_or_insert_with(|| self.clock.now());
        self.block.set_time(time);
        self.unmarked += 1;
        time
    }

    pub fn add_event(&mut self, event: &Event) {
        self.begin();
        self.block.event(event);
    }

    fn source(&mut self, catalog: &Catalog, view: ViewId, peer: PeerId) -> u32 {
        self.begin();
        *self.sources.entry((view, peer)).or_insert_with(|| {
            self.block
                .add_source(&self.numbers.source(catalog, view, peer))
        })
    }

    fn set(&mut self, path: &Path, attrs: Attrs<'_>) -> u32 {
        let handle = path.attrs.number();
        let recent = &mut self.sets[(handle ^ handle >> 29) as usize % RECENT_SETS];
        if (recent.0, recent.1) != (self.turn, handle) {
            *recent = (self.turn, handle, self.block.add_set(attrs));
        }
        recent.2
    }

    fn note_peer(&mut self, catalog: &Catalog, id: ViewId, peer: PeerId) {
        self.sources.remove(&(id, peer));
        self.sources.remove(&(ViewId::REFUSED, peer));
        let (Some(number), view) = (
            self.numbers.of(id).filter(|_| id != ViewId::REFUSED),
            catalog.view(id),
        ) else {
            return;
        };
        let Some(record) = view.find_peer(peer).map(PeerRecord::of) else {
            self.peers.remove(&(id, peer));
            return self.add_event(&Event::PeerGone(number, peer.index() as u16));
        };
        let hash = self.peers.hasher().hash_one(&record);
        if self.peers.insert((id, peer), hash) != Some(hash) {
            self.add_event(&Event::Peer(
                number,
                view.info().name.clone(),
                peer.index() as u16,
                Box::new(record),
            ));
        }
    }

    fn note_view(&mut self, catalog: &Catalog, id: ViewId) {
        self.sources.clear();
        match catalog.find_view(id) {
            Some(view) if view.info().name.is_empty() && self.numbers.of(id).is_some() => {}
            Some(view) => {
                let number = self.numbers.note(id, &view.info().name);
                self.add_event(&Event::View(
                    number,
                    Box::new(ViewRecord::of(view, |view| self.numbers.of(view))),
                ));
            }
            None => self
                .numbers
                .forget(id)
                .into_iter()
                .for_each(|(number, name)| self.add_event(&Event::ViewGone(number, name))),
        }
    }
}

impl Tap for Recorder {
    fn note(&mut self, catalog: &Catalog, view: ViewId, note: Note<'_>) {
        match note {
            _ if self.run.is_none() => {}
            Note::Clock(time) => {
                self.clock.pinned = Some(time);
                self.time = None;
            }
            Note::Announced(path, _, Replaced::StaleTwin) => {
                let source = self.source(catalog, view, path.peer);
                self.block.refreshed(source, path);
            }
            Note::Announced(path, attrs, replaced) => {
                let (source, set) = (self.source(catalog, view, path.peer), self.set(path, attrs));
                self.block.announced(source, path, set, replaced);
            }
            Note::Withdrawn(path) => {
                let source = self.source(catalog, view, path.peer);
                self.block.withdrawn(source, path);
            }
            Note::Removed(peer, removed) => {
                self.mark_if_due();
                let time = self.begin();
                self.unmarked += removed.paths();
                self.close_block();
                self.queue.push(Entry::Removed(
                    time,
                    self.numbers.source(catalog, view, peer),
                    removed.clone(),
                ));
            }
            Note::Marked {
                peer,
                family,
                is_stale,
                paths,
            } => {
                // Only their times tell which announcements came before it, so it has one to itself.
                self.time = Some(self.clock.tick());
                let source = self.source(catalog, view, peer);
                self.block.marked(source, family, is_stale, paths);
                self.time = Some(self.clock.tick());
            }
            Note::Displaced(..) | Note::Revalidated(..) | Note::Prefixes(_, 0) => {}
            Note::Prefixes(family, more) => {
                self.begin();
                self.block
                    .prefixes(self.numbers.of(view).unwrap_or(u32::MAX), family, more);
            }
            Note::Peer(peer) => self.note_peer(catalog, view, peer),
            Note::View => self.note_view(catalog, view),
            Note::Router(name) => self.add_event(&Event::of_router(catalog, name, |view| {
                self.numbers.of(view)
            })),
            Note::DefaultRouter => {
                self.add_event(&Event::of_default(catalog, |view| self.numbers.of(view)))
            }
        }
    }

    fn end_batch(&mut self) {
        self.time = None;
        self.turn += 1;
        self.mark_if_due();
    }
}
