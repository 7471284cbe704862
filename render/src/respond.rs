//! The one function that turns a request into a reply.

use std::net::IpAddr;

use rib::{Afi, Filter, PeerId, Scope, Snapshot};

use crate::format::{Documents, Heading, sorted_peers};
use crate::frr_json::FrrJson;
use crate::frr_text::FrrText;
use crate::pretty::Pretty;
use crate::reply::{Chain, Reply};
use crate::request::{Direction, Families, Format, PeerChoice, Refusal, Request, Subject, Views};
use crate::walk::Source;

/// The reply to `request`, given its [`Request::snapshots`] and the time in seconds since 1970.
pub fn respond(request: &Request, snapshots: Vec<Snapshot>, now: u32) -> Result<Box<dyn Reply>, Refusal> {
    let documents: &dyn Documents = match request.format {
        Format::Json => &FrrJson,
        Format::Text => &FrrText,
    };
    let responder = Responder { request, documents, now };
    let reply = match (&request.subject, &request.views, &snapshots[..]) {
        (Subject::Vrfs, ..) => documents.vrfs(snapshots),
        (Subject::Views, ..) => documents.views(snapshots),
        (_, Views::Default | Views::Named(_), [snapshot]) => responder.view(snapshot)?,
        _ => responder.each_view(&snapshots)?,
    };
    let lists_routes =
        matches!(request.subject, Subject::Routes { .. } | Subject::Route { .. } | Subject::Exchanged(..));
    Ok(if request.format == Format::Json && !lists_routes { Box::new(Pretty::new(reply)) } else { reply })
}

struct Responder<'a> {
    request: &'a Request,
    documents: &'a dyn Documents,
    now: u32,
}

fn find_peer(snapshot: &Snapshot, address: IpAddr) -> Result<PeerId, Refusal> {
    snapshot.find_peer(address).ok_or(Refusal::NoSuchPeer(address))
}

impl Responder<'_> {
    /// Leaves out the views that lack the peer or the route, unless all do.
    fn each_view(&self, snapshots: &[Snapshot]) -> Result<Box<dyn Reply>, Refusal> {
        let (mut parts, mut refusal) = (Vec::new(), None);
        for snapshot in snapshots {
            match self.view(snapshot) {
                Ok(reply) => parts.push((Heading::View(&snapshot.info().name), reply)),
                Err(reason) => refusal = Some(reason),
            }
        }
        refusal.filter(|_| parts.is_empty()).map_or_else(|| Ok(self.join(parts)), Err)
    }

    fn join(&self, parts: Vec<(Heading<'_>, Box<dyn Reply>)>) -> Box<dyn Reply> {
        // In text, these documents have headings of their own.
        if self.request.format == Format::Text
            && matches!(self.request.subject, Subject::Summary(_) | Subject::Statistics)
        {
            return Box::new(Chain(parts.into_iter().map(|(_, reply)| reply).collect()));
        }
        self.documents.join(parts)
    }

    fn view(&self, snapshot: &Snapshot) -> Result<Box<dyn Reply>, Refusal> {
        match self.request.families {
            Families::Bare(afi) => self.family(snapshot, afi),
            families => {
                let part = |&afi| Ok((Heading::Family(afi), self.family(snapshot, afi)?));
                Ok(self.join(families.list().iter().map(part).collect::<Result<_, _>>()?))
            }
        }
    }

    fn family(&self, snapshot: &Snapshot, afi: Afi) -> Result<Box<dyn Reply>, Refusal> {
        let Responder { request, documents, now } = *self;
        let source = |scope, filter| Source::new(snapshot.clone(), scope, filter, now);
        let from_peer = |peer| find_peer(snapshot, peer).map(|_| Filter { peers: vec![peer], ..Filter::default() });
        Ok(match request.subject {
            Subject::Routes { within, ref filter, style } => {
                filter.peers.iter().try_for_each(|&peer| find_peer(snapshot, peer).map(drop))?;
                let scope = within.map_or(Scope::all(afi), Scope::Longer);
                documents.routes(source(scope, filter.clone()), style, !matches!(request.families, Families::Bare(_)))
            }
            Subject::Route { scope, best_only } => {
                let mut source = source(scope, Filter { best_only, ..Filter::default() });
                if !source.starts_with_rows() {
                    return Err(Refusal::NoRoute(scope));
                }
                documents.route(source)
            }
            Subject::Exchanged(peer, direction, style) => {
                let filter = Filter { best_only: direction == Direction::Best, ..from_peer(peer)? };
                let source = source(Scope::all(afi), filter);
                // Nothing is ever announced from here.
                documents.exchanged(
                    if direction == Direction::Advertised { source.emptied() } else { source },
                    direction,
                    style,
                )
            }
            Subject::PrefixCounts(peer) => documents.prefix_counts(source(Scope::all(afi), from_peer(peer)?), peer),
            Subject::Statistics => documents.statistics(source(Scope::all(afi), Filter::default())),
            Subject::Summary(choice) => documents.summary(snapshot.clone(), afi, choice, now),
            Subject::Neighbors(Some(peer)) => {
                documents.neighbors(snapshot.clone(), vec![find_peer(snapshot, peer)?], now)
            }
            Subject::Neighbors(None) => {
                documents.neighbors(snapshot.clone(), sorted_peers(snapshot, PeerChoice::All), now)
            }
            Subject::Vrfs => documents.vrfs(vec![snapshot.clone()]),
            Subject::Views => documents.views(vec![snapshot.clone()]),
        })
    }
}
