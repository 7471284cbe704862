//! The one function that turns a request into a reply.

use std::net::IpAddr;

use rib::{Afi, PeerId, Prefix, Snapshot};

use crate::format::{Documents, Heading, sorted_peers};
use crate::frr_json::FrrJson;
use crate::frr_text::FrrText;
use crate::pretty::Pretty;
use crate::reply::{Chain, Reply};
use crate::request::{Direction, Families, Format, PeerChoice, PeerMatch, Refusal, Request, Subject, Views};
use crate::walk::Source;
use crate::{caveats, flat, mrt, tally};

/// The reply to `request`, given its [`Request::snapshots`] and the time in seconds since 1970.
pub fn respond(request: &Request, snapshots: Vec<Snapshot>, now: u32) -> Result<Box<dyn Reply>, Refusal> {
    let documents: &dyn Documents = if request.format == Format::Text { &FrrText } else { &FrrJson };
    let responder = Responder { request, documents, now };
    let reply = match (request.subject, &request.views, &snapshots[..]) {
        (Subject::Vrfs, ..) => documents.vrfs(snapshots),
        (Subject::Views, ..) => documents.views(snapshots),
        (_, Views::Default | Views::Named(_), [snapshot]) => responder.view(snapshot)?,
        _ => responder.each_view(&snapshots)?,
    };
    Ok(match request.format {
        Format::Json if !request.subject.lists_routes() => Box::new(Pretty::new(reply)),
        Format::Csv => Box::new(Chain([flat::csv_heading(request, &[]), reply].into())),
        _ => reply,
    })
}

struct Responder<'a> {
    request: &'a Request,
    documents: &'a dyn Documents,
    now: u32,
}

/// The neighbours with an address.
fn find_peers(snapshot: &Snapshot, address: IpAddr) -> Result<Vec<PeerId>, Refusal> {
    let found: Vec<PeerId> =
        snapshot.neighbors().filter(|(_, peer)| peer.address() == address).map(|(id, _)| id).collect();
    if found.is_empty() { Err(Refusal::NoSuchPeer(address)) } else { Ok(found) }
}

/// The walk over the paths that a request is about.
pub(crate) fn source(request: &Request, snapshot: &Snapshot, afi: Afi, now: u32) -> Result<Source, Refusal> {
    let mut filter = request.query.filter.clone();
    if let Subject::Routes(Some(peer), _) | Subject::Exchanged(peer, ..) | Subject::PrefixCounts(peer) = request.subject
    {
        let found = find_peers(snapshot, peer)?;
        if let Subject::Exchanged(_, direction, _) = request.subject {
            found.into_iter().try_for_each(|id| caveats::check_exchanged(snapshot, id, afi, direction))?;
        }
        filter.peers = vec![peer];
    }
    if filter.own_only && !caveats::knows_own_routes(snapshot, afi) {
        return Err(caveats::unknown_own_routes(snapshot, afi));
    }
    filter.best_only |= matches!(request.subject, Subject::Exchanged(_, Direction::Best, _));
    filter.refused_only = matches!(request.subject, Subject::Exchanged(_, Direction::Filtered, _));
    let mut source = Source::new(snapshot.clone(), &request.query.scope(afi), filter, request.query.limit, now);
    match request.subject {
        Subject::Exchanged(_, Direction::Advertised, _) if snapshot.kind().is_none() => {
            Ok(source.emptied(caveats::NOTHING_ANNOUNCED))
        }
        Subject::Route if !request.count && !source.starts_with_rows() => {
            let target = request.query.prefixes.iter().flat_map(|(_, prefixes)| prefixes).next();
            let (state, _, reason) = snapshot.status(afi);
            Err(Refusal::NoRoute(target.copied().unwrap_or(Prefix::default_route(afi)), state, reason.into()))
        }
        _ => Ok(source),
    }
}

impl Responder<'_> {
    /// Leaves out the views that lack the peer or the route, unless all do.
    fn each_view(&self, snapshots: &[Snapshot]) -> Result<Box<dyn Reply>, Refusal> {
        let (mut parts, mut refusal) = (Vec::new(), None);
        for snapshot in snapshots {
            match self.view(snapshot) {
                Ok(reply) => parts.push((Heading::View(snapshot.name()), reply)),
                // What is not known must not pass for nothing.
                Err(unknown @ (Refusal::UnknownRoutes { .. } | Refusal::UnknownOwnRoutes(_))) => return Err(unknown),
                Err(reason) => refusal = Some(reason),
            }
        }
        refusal.filter(|_| parts.is_empty()).map_or_else(|| Ok(self.join(parts)), Err)
    }

    fn join(&self, parts: Vec<(Heading<'_>, Box<dyn Reply>)>) -> Box<dyn Reply> {
        match (self.request.format, self.request.subject) {
            // In text, these documents have headings of their own.
            (Format::Text, Subject::Summary(_) | Subject::Statistics)
            | (Format::Ndjson | Format::Csv | Format::Mrt, _) => {
                Box::new(Chain(parts.into_iter().map(|(_, reply)| reply).collect()))
            }
            _ => self.documents.join(parts),
        }
    }

    fn view(&self, snapshot: &Snapshot) -> Result<Box<dyn Reply>, Refusal> {
        let reply = match self.request.families {
            Families::Bare(afi) => self.family(snapshot, afi)?,
            families => {
                let part = |&afi| Ok((Heading::Family(afi), self.family(snapshot, afi)?));
                self.join(families.list().iter().map(part).collect::<Result<_, _>>()?)
            }
        };
        let is_mrt = self.request.format == Format::Mrt;
        Ok(if is_mrt { Box::new(Chain([mrt::peer_index(snapshot, self.now), reply].into())) } else { reply })
    }

    fn family(&self, snapshot: &Snapshot, afi: Afi) -> Result<Box<dyn Reply>, Refusal> {
        let Responder { request, documents, now } = *self;
        let source = || source(request, snapshot, afi, now);
        Ok(match request.subject {
            _ if request.count => tally::count(source()?),
            _ if request.format == Format::Mrt => source()?.laid_out(mrt::Records::default()),
            _ if matches!(request.format, Format::Ndjson | Format::Csv) => flat::routes(source()?, request),
            Subject::Routes(_, style) => {
                documents.routes(source()?, style, !matches!(request.families, Families::Bare(_)))
            }
            Subject::Route => documents.route(source()?),
            Subject::Exchanged(_, direction, style) => documents.exchanged(source()?, direction, style),
            Subject::PrefixCounts(peer) => documents.prefix_counts(source()?, peer),
            Subject::Statistics => documents.statistics(source()?),
            Subject::Summary(choice) => {
                if let Some(PeerMatch::Address(peer)) = choice.only {
                    find_peers(snapshot, peer)?;
                }
                documents.summary(snapshot.clone(), afi, choice, now)
            }
            Subject::Neighbors(Some(peer)) => documents.neighbors(snapshot.clone(), find_peers(snapshot, peer)?, now),
            Subject::Neighbors(None) => {
                documents.neighbors(snapshot.clone(), sorted_peers(snapshot, PeerChoice::default()), now)
            }
            Subject::Vrfs => documents.vrfs(vec![snapshot.clone()]),
            Subject::Views => documents.views(vec![snapshot.clone()]),
        })
    }
}
