//! Views, peers and routers as they are stored. The names of the fields are part of the format.
//!
//! A view is known by a number that lasts for a run, since the table gives its own numbers out again.

use std::net::{IpAddr, Ipv4Addr};

use rib::{
    Catalog, Caveat, Caveats, Completeness, DefaultRouter, Family, Monitored, Peer, PeerFacts,
    PeerState, PerFamily, Reason, RibKind, RouterViews, Session, Status, View, ViewId, ViewInfo,
};
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::dumps::DumpRecord;

/// An enum that is stored by its name.
pub trait Named: Copy + 'static {
    const ALL: &[Self];

    fn name(self) -> &'static str;
}

macro_rules! named {
    ($($kind:ty: $all:expr, $name:expr;)+) => {$(
        impl Named for $kind {
            const ALL: &[Self] = &$all;

            fn name(self) -> &'static str {
                $name(self)
            }
        }
    )+};
}

named! {
    Family: Family::ALL, Family::keyword;
    Completeness: Completeness::ALL, Completeness::name;
    RibKind: RibKind::ALL, RibKind::name;
    PeerState: PeerState::ALL, query::spelling::peer_state;
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct ByName<T>(pub T);

impl<T: Named> Serialize for ByName<T> {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_str(self.0.name())
    }
}

impl<'de, T: Named> Deserialize<'de> for ByName<T> {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let name = String::deserialize(deserializer)?;
        let known = T::ALL.iter().copied().find(|one| one.name() == name);
        known
            .map(ByName)
            .ok_or_else(|| serde::de::Error::custom("a name is not known"))
    }
}

/// What tells a peer from the others of its view: its address, and how many had that before it.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct PeerName(pub IpAddr, pub u16);

impl PeerName {
    pub fn of(peer: &Peer) -> PeerName {
        PeerName(peer.address(), peer.twin_number())
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub enum Event {
    /// A run begins. The text says why nothing was recorded before it.
    Run(String),
    /// The run has updates of an MRT file with this fingerprint.
    Import(u64),
    /// The file with this fingerprint has ended, after so many records of updates.
    ImportEnd(u64, u64),
    /// The table is made of these dumps.
    Dump(Box<DumpRecord>),
    /// The file has what differs between the table before it and the dump after it.
    Seam,
    /// The table is made of no dump, but of what the archive had until this time, which is 0 if it had nothing.
    Makeshift(u64),
    View(u32, Box<ViewRecord>),
    ViewGone(u32, String),
    /// With the number and the name of its view, and its own number there.
    Peer(u32, String, u16, Box<PeerRecord>),
    PeerGone(u32, u16),
    /// All paths of a peer in a view and a family are now stale, or fresh.
    Marked(u32, PeerName, ByName<Family>, bool),
    /// With its address, and the view of each VRF.
    Router(String, IpAddr, Vec<(String, u32)>),
    RouterGone(String),
    /// This and the next three say what `default` stands for.
    NoDefault,
    OnlyRouter(String),
    ChosenRouter(String, Option<u32>),
    SeveralRouters,
}

impl Event {
    pub fn of_router(
        catalog: &Catalog,
        name: &str,
        number: impl Fn(ViewId) -> Option<u32>,
    ) -> Event {
        let Some(RouterViews { address, instances }) = catalog.routers().get(name) else {
            return Event::RouterGone(name.into());
        };
        let views = instances
            .iter()
            .filter_map(|(vrf, id)| Some((vrf.to_string(), number(*id)?)));
        Event::Router(name.into(), *address, views.collect())
    }

    pub fn of_default(catalog: &Catalog, number: impl Fn(ViewId) -> Option<u32>) -> Event {
        match catalog.choice_of_default() {
            DefaultRouter::Absent => Event::NoDefault,
            DefaultRouter::Only(name) => Event::OnlyRouter(name.to_string()),
            DefaultRouter::Chosen(name, view) => {
                Event::ChosenRouter(name.to_string(), view.and_then(number))
            }
            DefaultRouter::Ambiguous => Event::SeveralRouters,
        }
    }
}

#[derive(Clone, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct ViewRecord {
    pub name: String,
    pub local_as: u32,
    router_id: Ipv4Addr,
    synthetic: bool,
    pub state: ByName<Completeness>,
    since: u32,
    pub reason: String,
    /// `None` in a record from before there were codes.
    caveats: Option<Vec<String>>,
    gaps: Vec<(ByName<Family>, String)>,
    source: Option<SourceRecord>,
}

#[derive(Clone, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
struct SourceRecord {
    router: String,
    address: IpAddr,
    vrf: String,
    distinguisher: u64,
    kind: ByName<RibKind>,
    siblings: [Option<u32>; 5],
    is_sent: bool,
    is_partial: bool,
}

impl ViewRecord {
    pub fn of(view: &View, number: impl Fn(ViewId) -> Option<u32>) -> ViewRecord {
        let (info, status) = (view.info(), view.status());
        ViewRecord {
            name: info.name.clone(),
            local_as: info.local_as,
            router_id: info.router_id,
            synthetic: info.synthetic,
            state: ByName(status.state),
            since: status.since,
            reason: status.reason.text.to_string(),
            caveats: Some(
                view.caveats()
                    .iter()
                    .map(|caveat| caveat.code().into())
                    .collect(),
            ),
            gaps: info
                .gaps
                .iter()
                .map(|(family, reason)| (ByName(*family), reason.to_string()))
                .collect(),
            source: info.monitored.as_ref().map(|source| SourceRecord {
                router: source.router.clone(),
                address: source.address,
                vrf: source.vrf.clone(),
                distinguisher: source.distinguisher,
                kind: ByName(source.kind),
                siblings: source.siblings.map(|sibling| sibling.and_then(&number)),
                is_sent: source.is_sent,
                is_partial: source.is_partial,
            }),
        }
    }

    /// Whether the same names lead to it as to another.
    pub fn is_named_as(&self, other: &ViewRecord) -> bool {
        self.name == other.name && self.source == other.source
    }

    /// Whether its router sends this table.
    pub fn is_sent(&self) -> bool {
        self.source.as_ref().is_some_and(|source| source.is_sent)
    }

    /// Keeps what an earlier record says of the tables that its router sends.
    pub fn keep_sources(&mut self, earlier: &ViewRecord) {
        if let (Some(source), Some(earlier)) = (&mut self.source, &earlier.source) {
            source.is_sent |= earlier.is_sent;
            for (sibling, earlier) in source.siblings.iter_mut().zip(earlier.siblings) {
                *sibling = sibling.or(earlier);
            }
        }
    }

    /// Why its source may have had changes in a family that it lacks.
    pub fn doubt(&self, family: Family) -> Option<&str> {
        let of_family = self
            .gaps
            .iter()
            .find(|(other, _)| other.0 == family)
            .map(|(_, reason)| reason.as_str());
        (self.state.0 > Completeness::Loading)
            .then_some(self.reason.as_str())
            .or(of_family)
    }

    fn caveats(&self) -> Caveats {
        let may_have_doubts = self.state.0 != Completeness::Synced || self.source.is_some();
        match &self.caveats {
            Some(codes) => codes
                .iter()
                .map(|code| Caveat::with_code(code).unwrap_or(Caveat::Uncoded))
                .collect(),
            None => may_have_doubts
                .then_some(Caveat::Uncoded)
                .into_iter()
                .collect(),
        }
    }

    pub fn state(&self) -> Completeness {
        self.state.0
    }

    pub fn info(&self, id_of: impl Fn(u32) -> Option<ViewId>) -> ViewInfo {
        ViewInfo {
            name: self.name.clone(),
            local_as: self.local_as,
            router_id: self.router_id,
            synthetic: self.synthetic,
            status: Status::new(
                self.state.0,
                self.since,
                Reason::doubt(self.caveats(), self.reason.clone()),
            ),
            mismatches: 0,
            is_connected: None,
            gaps: self
                .gaps
                .iter()
                .map(|(family, reason)| (family.0, reason.as_str().into()))
                .collect(),
            monitored: self.source.as_ref().map(|source| Monitored {
                router: source.router.clone(),
                address: source.address,
                sys_name: None,
                instance_name: None,
                numbering: None,
                vrf: source.vrf.clone(),
                distinguisher: source.distinguisher,
                kind: source.kind.0,
                siblings: source.siblings.map(|sibling| sibling.and_then(&id_of)),
                is_sent: source.is_sent,
                is_partial: source.is_partial,
                advice: &rib::STANDARD_ADVICE,
            }),
        }
    }
}

#[derive(Clone, Hash, Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct PeerRecord {
    pub name: PeerName,
    pub asn: u32,
    router_id: Ipv4Addr,
    description: Option<String>,
    is_deleted: bool,
    pub state: ByName<PeerState>,
    pub since: Option<u32>,
    established: u32,
    dropped: u32,
    pub last_reset: Option<String>,
    progress: ByName<Completeness>,
    families: Vec<ByName<Family>>,
    unreported: Vec<ByName<Family>>,
}

impl PeerRecord {
    pub fn of(peer: &Peer) -> PeerRecord {
        let session = &peer.session;
        // Trying to connect, again and again, is no news.
        let state = if session.is_established() {
            PeerState::Established
        } else {
            PeerState::Idle
        };
        PeerRecord {
            name: PeerName::of(peer),
            asn: peer.asn(),
            router_id: peer.router_id(),
            description: peer.description.as_deref().map(Into::into),
            is_deleted: peer.is_deleted,
            state: ByName(state),
            since: session.since,
            established: session.established,
            dropped: session.dropped,
            last_reset: session.last_reset.as_deref().map(Into::into),
            progress: ByName(session.progress),
            families: session.families.chosen().map(ByName).collect(),
            unreported: session.is_unreported.chosen().map(ByName).collect(),
        }
    }

    pub fn facts(&self) -> PeerFacts {
        let session = Session {
            state: self.state.0,
            since: self.since,
            established: self.established,
            dropped: self.dropped,
            families: PerFamily::from_fn(|family| self.families.contains(&ByName(family))),
            last_reset: self.last_reset.as_deref().map(Into::into),
            progress: self.progress.0,
            is_unreported: PerFamily::from_fn(|family| self.unreported.contains(&ByName(family))),
            ..Session::default()
        };
        PeerFacts {
            address: self.name.0,
            twin_number: self.name.1,
            asn: self.asn,
            router_id: self.router_id,
            description: self.description.as_deref().map(Into::into),
            is_deleted: self.is_deleted,
            session,
        }
    }
}
