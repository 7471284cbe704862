//! The demo's three routers and their sessions.

use std::net::{IpAddr, Ipv4Addr};

use rib::attrs::wire::{Attribute, code, flag};
use rib::{
    Admission, Afi, Batch, Completeness, DEFAULT_VIEW, DefaultRouter, Event, Monitored, NoRoom,
    Outlet, PathKey, PeerEvent, PeerId, PeerState, Prefix, Reason, RibKind, RouterViews,
    STANDARD_ADVICE, Status, ViewId, ViewInfo,
};

use super::draw;

/// The network's own.
pub const LOCAL_AS: u32 = 65_000;
/// What `core` announces. The first is what is hijacked.
pub const OWN_PREFIXES: [&str; 2] = ["11.255.247.0/24", "2001:db8::/32"];

#[derive(Clone, Copy)]
enum Router {
    /// It has the full table, and is what `default` stands for.
    Edge1,
    Edge2,
    Core,
}

impl Router {
    fn name(self) -> &'static str {
        ["edge1", "edge2", "core"][self as usize]
    }

    fn address(self) -> Ipv4Addr {
        Ipv4Addr::new(192, 0, 2, 1 + self as u8)
    }

    fn add_view(self, out: &mut Outlet<'_>) -> Result<ViewId, NoRoom> {
        let kind = RibKind::PostPolicy;
        let name = format!("{}/{}", self.name(), kind.name());
        let address = self.address().into();
        let monitored = Monitored {
            router: self.name().into(),
            address,
            sys_name: Some(self.name().into()),
            instance_name: None,
            vrf: DEFAULT_VIEW.into(),
            distinguisher: 0,
            numbering: None,
            kind,
            siblings: [None; 5],
            is_sent: true,
            is_partial: false,
            advice: &STANDARD_ADVICE,
        };
        let view = out.add_view(ViewInfo {
            local_as: LOCAL_AS,
            router_id: self.address(),
            synthetic: true,
            status: Status::new(
                Completeness::Loading,
                0,
                Reason::from(rib::Caveat::FilesLoading),
            ),
            monitored: Some(monitored),
            is_connected: Some(true),
            ..ViewInfo::named(&name)
        })?;
        let instances = vec![(DEFAULT_VIEW.into(), view)];
        let views = Box::new(RouterViews { address, instances });
        out.batch()
            .push(Event::Router(self.name().into(), Some(views)));
        Ok(view)
    }
}

/// One end of a session.
#[derive(Clone, Copy)]
pub(super) struct Session {
    pub view: ViewId,
    pub peer: PeerId,
}

impl Session {
    fn add(
        out: &mut Outlet<'_>,
        view: ViewId,
        (address, asn): (Ipv4Addr, u32),
        description: &str,
    ) -> Result<Session, NoRoom> {
        let peer = out.add_peer(view, IpAddr::V4(address), Admission::FirstOrNew)?;
        let session = Session { view, peer };
        let router_id = address;
        let description = Some(description.into());
        session.tell(out.batch(), PeerEvent::Identify { asn, router_id });
        session.tell(
            out.batch(),
            PeerEvent::Configure {
                description,
                expected_routes: None,
            },
        );
        session.tell(out.batch(), PeerEvent::Enter(PeerState::Established, None));
        Ok(session)
    }

    pub fn tell(self, batch: &mut Batch, event: PeerEvent) {
        batch.peer(self.view, self.peer, event);
    }

    fn key(self, prefix: Prefix) -> PathKey {
        PathKey {
            prefix: prefix.into(),
            peer: self.peer,
            path_id: 0,
        }
    }

    pub fn announce(self, batch: &mut Batch, prefix: Prefix, set: rib::SetId, time: u32) {
        batch.announce(self.view, self.key(prefix), set, time);
    }

    pub fn withdraw(self, batch: &mut Batch, prefix: Prefix) {
        batch.withdraw(self.view, self.key(prefix));
    }
}

/// Those of a route with a preference, which comes by way of an IPv4 address.
pub(super) fn attributes(afi: Afi, via: Ipv4Addr, asns: &[u32], preference: u32) -> Vec<u8> {
    let mut path = Vec::from_iter(asns.iter().flat_map(|asn| asn.to_be_bytes()));
    if !asns.is_empty() {
        path.splice(..0, [2, asns.len() as u8]);
    }
    let next_hop = match afi {
        Afi::Ipv4 => (flag::TRANSITIVE, code::NEXT_HOP, via.octets().to_vec()),
        Afi::Ipv6 => (
            flag::OPTIONAL,
            code::MP_REACH,
            [&[16], &via.to_ipv6_mapped().octets()[..]].concat(),
        ),
    };
    let mut out = Vec::new();
    for (flags, code, value) in [
        (flag::TRANSITIVE, code::ORIGIN, vec![0]),
        (flag::TRANSITIVE, code::AS_PATH, path),
        next_hop,
        (
            flag::TRANSITIVE,
            code::LOCAL_PREF,
            preference.to_be_bytes().to_vec(),
        ),
    ] {
        Attribute {
            flags,
            code,
            value: &value,
        }
        .write(&mut out);
    }
    out
}

pub(super) struct Network {
    /// By the number of the neighbour. All but the last are `edge1`'s.
    pub external: [Session; 5],
    /// `core`'s with the two edges.
    pub from_edges: [Session; 2],
    /// Those that have the own prefixes: the edges' with `core`, and `core` itself.
    own: [Session; 3],
}

impl Network {
    pub fn add(out: &mut Outlet<'_>) -> Result<Network, NoRoom> {
        let edge1 = Router::Edge1.add_view(out)?;
        let edge2 = Router::Edge2.add_view(out)?;
        let core = Router::Core.add_view(out)?;
        out.batch().push(Event::DefaultRouter(DefaultRouter::Only(
            Router::Edge1.name().into(),
        )));
        let external = [
            Session::add(out, edge1, draw::peer(0), "Transit A, with the full table")?,
            Session::add(out, edge1, draw::peer(1), "Transit B")?,
            Session::add(out, edge1, draw::peer(2), "Exchange")?,
            Session::add(out, edge1, draw::peer(3), "Customer")?,
            Session::add(out, edge2, draw::peer(4), "Transit C")?,
        ];
        let mut internal =
            |view, far: Router| Session::add(out, view, (far.address(), LOCAL_AS), far.name());
        let from_edges = [
            internal(core, Router::Edge1)?,
            internal(core, Router::Edge2)?,
        ];
        let from_core = [
            internal(edge1, Router::Core)?,
            internal(edge2, Router::Core)?,
        ];
        let itself = Session::add(
            out,
            core,
            (Ipv4Addr::UNSPECIFIED, LOCAL_AS),
            "its own routes",
        )?;
        Ok(Network {
            external,
            from_edges,
            own: [from_core[0], from_core[1], itself],
        })
    }

    /// Announces the own prefixes, which completes every table.
    pub fn finish(&self, batch: &mut Batch, own: &[Prefix], now: u32) -> Result<(), rib::TooLong> {
        for session in self.own {
            for &prefix in own {
                let set =
                    batch.add_set(&attributes(prefix.afi(), Router::Core.address(), &[], 100))?;
                session.announce(batch, prefix, set, now);
            }
            let reason = Reason::evidence("it is made up");
            batch.view(
                session.view,
                rib::ViewEvent::Status(Completeness::Synced, reason),
            );
        }
        Ok(())
    }
}
