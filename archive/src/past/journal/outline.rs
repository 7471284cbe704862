//! The views, peers and counts that some events leave, and the catalog that they make.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;

use foldhash::fast::RandomState;
use rib::{
    Catalog, CatalogBuilder, Caveat, DefaultRouter, Family, PeerId, Reason, RouterViews, Status,
    Time, View, ViewId, ViewInfo,
};

use super::events::{Event, PeerName, PeerRecord, ViewRecord};
use super::tally::Counter;

/// The peers of one view of a catalog.
pub type Peers = HashMap<PeerName, PeerId, RandomState>;

pub(super) const DEFAULT: u32 = 0;
pub(super) const REFUSED: u32 = 1;

#[derive(Default)]
pub struct Outline {
    views: BTreeMap<u32, ViewRecord>,
    /// By view and number.
    peers: BTreeMap<(u32, u16), PeerRecord>,
    routers: BTreeMap<String, (IpAddr, Vec<(String, u32)>)>,
    /// The last event about `default`.
    default: Option<Event>,
    /// When the paths of a peer were last marked all at once, and whether as stale.
    marks: HashMap<(u32, PeerName, Family), (Time, bool)>,
    counts: HashMap<Counter, i64>,
    /// Until when the dump that it began with was being written, if that is in doubt.
    pub unsettled_until: Option<Time>,
    /// The views whose local AS has changed.
    renumbered: HashSet<u32>,
}

impl Outline {
    pub fn apply(&mut self, time: Time, event: &Event) {
        match event.clone() {
            Event::Run(_)
            | Event::Import(_)
            | Event::ImportEnd(..)
            | Event::Seam
            | Event::Makeshift(_) => {}
            Event::Dump(record) => self.unsettled_until = record.unsettled_until.map(Time),
            // A feed names its new view later in the same turn, and no reader saw it before that.
            Event::View(view, record) if view > REFUSED && record.name.is_empty() => {}
            Event::View(view, record) => {
                let local_as = record.local_as;
                if self
                    .views
                    .insert(view, *record)
                    .is_some_and(|earlier| earlier.local_as != local_as)
                {
                    self.renumbered.insert(view);
                }
            }
            Event::ViewGone(view, _) => _ = self.views.remove(&view),
            Event::Peer(view, _, peer, record) => _ = self.peers.insert((view, peer), *record),
            Event::PeerGone(view, peer) => _ = self.peers.remove(&(view, peer)),
            Event::Marked(view, peer, family, is_stale) => {
                _ = self.marks.insert((view, peer, family.0), (time, is_stale))
            }
            Event::Router(name, address, views) => {
                // A reader that keeps the routers that are gone must not have a renamed one twice.
                let is_same =
                    |theirs: &Vec<(String, u32)>| theirs.iter().any(|view| views.contains(view));
                if name.contains('@') && !self.routers.contains_key(&name) {
                    self.routers.retain(|_, (_, theirs)| !is_same(theirs));
                }
                self.routers.insert(name, (address, views));
            }
            Event::RouterGone(name) => _ = self.routers.remove(&name),
            choice @ (Event::NoDefault
            | Event::OnlyRouter(_)
            | Event::ChosenRouter(..)
            | Event::SeveralRouters) => self.default = Some(choice),
        }
    }

    /// As [`apply`](Self::apply), but what has been there stays. A router takes its tables back one by one as it goes.
    pub fn accumulate(&mut self, time: Time, event: &Event) {
        match event {
            Event::View(view, record) => {
                let mut record = ViewRecord::clone(record);
                self.views
                    .get(view)
                    .into_iter()
                    .for_each(|earlier| record.keep_sources(earlier));
                self.views.insert(*view, record);
            }
            Event::Router(name, address, views) => {
                let is_sent = |view: &u32| self.views.get(view).is_some_and(ViewRecord::is_sent);
                let mut views = views.clone();
                for (vrf, earlier) in self
                    .routers
                    .get(name)
                    .iter()
                    .flat_map(|(_, earlier)| earlier)
                {
                    let is_renamed = views.iter().any(|(_, view)| view == earlier);
                    match views.iter_mut().find(|(other, _)| other == vrf) {
                        Some((_, view)) if !is_sent(view) && is_sent(earlier) => *view = *earlier,
                        None if !is_renamed => views.push((vrf.clone(), *earlier)),
                        _ => {}
                    }
                }
                self.apply(time, &Event::Router(name.clone(), *address, views));
            }
            Event::OnlyRouter(_)
            | Event::ChosenRouter(..)
            | Event::SeveralRouters
            | Event::Peer(..) => self.apply(time, event),
            _ => {}
        }
    }

    pub fn shift(&mut self, counter: Counter, by: i64) {
        let count = self.counts.entry(counter).or_default();
        *count = count.wrapping_add(by);
    }

    /// Whether all rows of a view were written with the local AS that it has now.
    pub fn has_kept_local_as(&self, view: u32) -> bool {
        !self.renumbered.contains(&view)
    }

    /// See the field.
    pub fn mark(&self, view: u32, peer: PeerName, family: Family) -> Option<(Time, bool)> {
        self.marks.get(&(view, peer, family)).copied()
    }

    /// The numbers of its views, in the order that its catalog has them.
    pub fn numbers(&self) -> Vec<u32> {
        [DEFAULT, REFUSED]
            .into_iter()
            .chain(self.views.range(REFUSED + 1..).map(|(&number, _)| number))
            .collect()
    }

    /// The refused routes have the peers of the default view.
    fn peers_of(&self, view: u32) -> impl Iterator<Item = (PeerId, &PeerRecord)> {
        let view = if view == REFUSED { DEFAULT } else { view };
        let peers = self.peers.range((view, 0)..=(view, u16::MAX));
        peers.filter_map(|(&(_, number), record)| Some((PeerId::at(number.into())?, record)))
    }

    pub fn peers_by_name(view: &View) -> Peers {
        view.peers()
            .map(|(id, peer)| (PeerName::of(peer), id))
            .collect()
    }

    fn add_view(&self, builder: &mut CatalogBuilder, number: u32, info: ViewInfo) {
        let (id, count) = (builder.add_view(info), |counter| {
            self.counts.get(&counter).copied()
        });
        for family in Family::ALL {
            if let Some(prefixes) = count(Counter::Prefixes(number, super::ByName(family))) {
                builder.count_prefixes((id, family), prefixes.max(0).cast_unsigned());
            }
        }
        for (peer, record) in self.peers_of(number) {
            builder.add_peer(id, peer, record.facts());
            for (family, is_stale) in Family::ALL
                .into_iter()
                .flat_map(|family| [(family, false), (family, true)])
            {
                if let Some(paths) = count(Counter::paths(number, family, record.name, is_stale)) {
                    builder.count_paths(
                        (id, family),
                        peer,
                        is_stale,
                        paths.clamp(0, u32::MAX.into()),
                    );
                }
            }
        }
    }

    /// The catalog of a time. `doubt` is what the archive itself lacks, which every view must tell.
    pub fn catalog(&self, time: Time, doubt: Option<&Status>) -> Catalog {
        let (numbers, mut builder) = (self.numbers(), CatalogBuilder::new(time));
        let id_of = |number| numbers.binary_search(&number).ok().map(ViewId::at);
        for &number in &numbers {
            let mut info = self
                .views
                .get(&number)
                .map_or_else(|| ViewInfo::named(""), |record| record.info(id_of));
            if let Some(until) = self.unsettled_until.filter(|&until| time < until) {
                let text = format!(
                    "the dump was being written until {until}, so some paths may be as they were then"
                );
                info.status.reason = info
                    .status
                    .reason
                    .and(Reason::doubt(Caveat::DumpUnsettled, text));
            }
            if let Some(doubt) = doubt {
                info.status = worse(doubt, &info.status);
            }
            self.add_view(&mut builder, number, info);
        }
        for (name, (address, views)) in &self.routers {
            let instances = views
                .iter()
                .filter_map(|(vrf, view)| Some((vrf.as_str().into(), id_of(*view)?)));
            builder.add_router(
                name,
                &RouterViews {
                    address: *address,
                    instances: instances.collect(),
                },
            );
        }
        builder.finish(match &self.default {
            Some(Event::OnlyRouter(name)) => DefaultRouter::Only(name.as_str().into()),
            Some(Event::ChosenRouter(name, view)) => {
                DefaultRouter::Chosen(name.as_str().into(), view.and_then(id_of))
            }
            Some(Event::SeveralRouters) => DefaultRouter::Ambiguous,
            _ => DefaultRouter::Absent,
        })
    }
}

fn worse(doubt: &Status, own: &Status) -> Status {
    let text = format!("and it was {}: {}", own.state.name(), own.reason.text);
    let is_worth_telling = own.state != rib::Completeness::Synced || !own.reason.caveats.is_empty();
    let then = is_worth_telling.then(|| Reason::doubt(own.reason.caveats, text));
    Status::new(
        doubt.state.max(own.state),
        doubt.since,
        then.into_iter().fold(doubt.reason.clone(), Reason::and),
    )
}
