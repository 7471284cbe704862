//! The one function that turns a request into a reply.

use std::net::IpAddr;

use rib::{Afi, Family, OfPeer, PeerId, Prefix, Rank, Snapshot, Snapshots};

use crate::format::{Documents, Heading, Sections, sorted_peers};
use crate::frr_json::FrrJson;
use crate::frr_text::FrrText;
use crate::pretty::Pretty;
use crate::reply::{Reply, chain};
use crate::request::{
    Direction, EvpnStyle, Families, Format, PeerChoice, PeerMatch, Refusal, Request, Subject, Views,
};
use crate::series::Series;
use crate::source::Source;
use crate::{Grouping, caveats, flat, groups, mrt, tally};

/// The reply to `request`, given its [`Request::snapshots`] and the time in seconds since 1970.
pub fn respond(
    request: &Request,
    snapshots: Snapshots,
    now: u32,
) -> Result<Box<dyn Reply>, Refusal> {
    let widened = with_columns_of_each_family(request, &snapshots);
    let request = widened.as_ref().unwrap_or(request);
    let responder = Responder::new(request, request.at.map_or(now, rib::Time::seconds));
    if let Some(grouping) = &request.grouping {
        return responder.groups(grouping, snapshots);
    }
    let reply = match (request.subject, &request.views) {
        (Subject::Vrfs, _) => responder.documents.vrfs(snapshots),
        (Subject::Views, _) => responder.documents.views(snapshots),
        (_, Views::Default | Views::Named(_)) => responder.view(snapshots.first())?,
        (_, Views::All | Views::Every) => responder.each_view(snapshots)?,
    };
    Ok(match request.format {
        Format::Json if !request.subject.lists_routes() => Box::new(Pretty::new(reply)),
        Format::Csv => chain([flat::csv_heading(request), reply]),
        Format::Parquet => flat::parquet::file(
            flat::parquet::fields(&flat::Columns::of_all(request, request.families.list())),
            reply,
        ),
        _ => reply,
    })
}

/// Rows of CSV must all have the same columns, so in several families each has those of all that the views have.
fn with_columns_of_each_family(request: &Request, snapshots: &Snapshots) -> Option<Request> {
    let needs_them = request.format == Format::Csv
        && request.families.list().len() > 1
        && request.grouping.is_none();
    needs_them.then(|| {
        let mut families: Vec<Family> = snapshots
            .iter()
            .flat_map(|view| request.families.in_view(&view))
            .collect();
        families.push(request.families.list()[0]);
        families.sort_unstable();
        families.dedup();
        Request {
            columns: Some(flat::Columns::of_all(request, &families).list),
            ..request.clone()
        }
    })
}

/// What answers `request` for any prefix of its family. `None` unless it is a lookup in one view, in a form of FRR's.
pub fn respond_in_series(
    request: &Request,
    snapshots: Snapshots,
    now: u32,
) -> Option<Box<dyn Series>> {
    let (Families::Bare(family), Some((reach, _))) = (request.families, &request.query.prefixes)
    else {
        return None;
    };
    let is_lookup =
        matches!(request.subject, Subject::Route) && !request.count && !family.has_distinguishers();
    let is_of_one_view = matches!(request.views, Views::Default | Views::Named(_));
    if !is_lookup || !is_of_one_view || !matches!(request.format, Format::Json | Format::Text) {
        return None;
    }
    let source = Source::new(
        snapshots.first(),
        request.query.scope(family),
        request.query.filter.clone(),
        None,
        now,
    );
    Some(
        Responder::new(request, now)
            .documents
            .route_series(source, *reach),
    )
}

struct Responder<'a> {
    request: &'a Request,
    documents: &'static dyn Documents,
    now: u32,
}

/// The neighbours with an address.
fn find_peers(snapshot: &Snapshot, address: IpAddr) -> Result<Vec<PeerId>, Refusal> {
    let found: Vec<PeerId> = snapshot
        .neighbors()
        .filter(|(_, peer)| peer.address() == address)
        .map(|(id, _)| id)
        .collect();
    if found.is_empty() {
        Err(Refusal::NoSuchPeer(address))
    } else {
        Ok(found)
    }
}

/// The walk over the paths that a request is about.
pub(crate) fn source(
    request: &Request,
    snapshot: Snapshot,
    family: Family,
    now: u32,
) -> Result<Source, Refusal> {
    let mut filter = request.query.filter.clone();
    if let Subject::Routes(Some(peer), _)
    | Subject::Exchanged(peer, ..)
    | Subject::PrefixCounts(peer) = request.subject
    {
        let found = find_peers(&snapshot, peer)?;
        if let Subject::Exchanged(_, direction, _) = request.subject {
            found
                .into_iter()
                .try_for_each(|id| caveats::check_exchanged(&snapshot, id, family, direction))?;
        }
        filter.of_peer.push(OfPeer::Address(vec![peer]).into());
    }
    if filter.is_of_own_routes() && !caveats::knows_own_routes(&snapshot, family) {
        return Err(caveats::unknown_own_routes(&snapshot, family));
    }
    if matches!(request.subject, Subject::Exchanged(_, Direction::Best, _)) {
        filter.rank = Rank::Best;
    }
    filter.refused_only = matches!(
        request.subject,
        Subject::Exchanged(_, Direction::Filtered, _)
    );
    let mut source = Source::new(
        snapshot,
        request.query.scope(family),
        filter,
        request.query.limit,
        now,
    );
    source.context.is_command = request.is_command;
    source.context.is_of_one_distinguisher =
        request.is_command && !request.query.keys.distinguishers.is_empty();
    source.context.is_of_one_type = !request.query.keys.route_types.is_empty();
    match request.subject {
        Subject::Route | Subject::EvpnRoutes(EvpnStyle::OneRoute)
            if !request.count && source.starts_empty() =>
        {
            let target = request
                .query
                .prefixes
                .iter()
                .flat_map(|(_, prefixes)| prefixes)
                .next();
            Err(source
                .context
                .no_route(target.copied().unwrap_or(Prefix::default_route(Afi::Ipv4))))
        }
        // It has taken a step, and may have to wait for the replies of other views.
        Subject::Route | Subject::EvpnRoutes(EvpnStyle::OneRoute)
            if matches!(request.views, Views::All | Views::Every) =>
        {
            source.pause();
            Ok(source)
        }
        _ => Ok(source),
    }
}

impl<'a> Responder<'a> {
    fn new(request: &'a Request, now: u32) -> Responder<'a> {
        Responder {
            request,
            documents: if request.format == Format::Text {
                &FrrText
            } else {
                &FrrJson
            },
            now,
        }
    }

    /// Fails if a view lacks what is asked for, unless that is a peer or a route that another view has.
    fn check_views(&self, snapshots: &Snapshots) -> Result<(), Refusal> {
        let (mut has_answer, mut refusal) = (false, None);
        for snapshot in snapshots.iter() {
            match self.view(snapshot) {
                Ok(_) => has_answer = true,
                // What is not known must not pass for nothing.
                Err(unknown @ (Refusal::UnknownRoutes { .. } | Refusal::UnknownOwnRoutes(_))) => {
                    return Err(unknown);
                }
                Err(reason) => refusal = Some(reason),
            }
        }
        refusal.filter(|_| !has_answer).map_or(Ok(()), Err)
    }

    /// Leaves out the views that lack the peer or the route.
    fn each_view(&self, snapshots: Snapshots) -> Result<Box<dyn Reply>, Refusal> {
        self.check_views(&snapshots)?;
        let (request, now) = (self.request.clone(), self.now);
        let section = move |snapshot: Snapshot| {
            Some((
                Heading::View(snapshot.name().into()),
                Responder::new(&request, now).view(snapshot).ok()?,
            ))
        };
        Ok(self.join(Box::new(snapshots.into_each().filter_map(section))))
    }

    fn groups(&self, grouping: &Grouping, snapshots: Snapshots) -> Result<Box<dyn Reply>, Refusal> {
        self.check_views(&snapshots)?;
        let (request, now) = (self.request.clone(), self.now);
        let of_view = move |snapshot: Snapshot| {
            let of_family = |family| {
                let mut source = source(&request, snapshot.clone(), family, now).ok()?;
                source.pause();
                Some(source)
            };
            Vec::from_iter(
                request
                    .families
                    .in_view(&snapshot)
                    .into_iter()
                    .filter_map(of_family),
            )
        };
        Ok(groups::of_routes(
            grouping,
            self.request.format,
            snapshots.into_each().flat_map(of_view),
        ))
    }

    fn join(&self, sections: Sections) -> Box<dyn Reply> {
        match (self.request.format, self.request.subject) {
            // In text, these documents have headings of their own.
            (Format::Text, Subject::Summary(_) | Subject::Statistics)
            | (Format::Ndjson | Format::Csv | Format::Mrt | Format::Parquet, _) => {
                chain(sections.map(|(_, reply)| reply))
            }
            _ => self.documents.join(sections),
        }
    }

    fn view(&self, snapshot: Snapshot) -> Result<Box<dyn Reply>, Refusal> {
        let peer_index =
            (self.request.format == Format::Mrt).then(|| mrt::peer_index(&snapshot, self.now));
        let reply = match self.request.families {
            Families::Bare(family) => self.family(snapshot, family)?,
            families => {
                let section = |family| {
                    Ok((
                        Heading::Family(family),
                        self.family(snapshot.clone(), family)?,
                    ))
                };
                let sections: Vec<_> = families
                    .in_view(&snapshot)
                    .into_iter()
                    .map(section)
                    .collect::<Result<_, _>>()?;
                self.join(Box::new(sections.into_iter()))
            }
        };
        Ok(match peer_index {
            Some(peer_index) => chain([peer_index, reply]),
            None => reply,
        })
    }

    fn family(&self, snapshot: Snapshot, family: Family) -> Result<Box<dyn Reply>, Refusal> {
        let Responder {
            request,
            documents,
            now,
        } = *self;
        let source = |snapshot| source(request, snapshot, family, now);
        Ok(match request.subject {
            _ if request.count => tally::count(source(snapshot)?),
            _ if request.format == Format::Mrt => mrt::records(source(snapshot)?),
            _ if request.format.is_flat() => flat::routes(source(snapshot)?, request),
            Subject::Routes(_, style) => documents.routes(
                source(snapshot)?,
                style,
                !matches!(request.families, Families::Bare(_)),
            ),
            Subject::Route => documents.route(source(snapshot)?),
            Subject::EvpnRoutes(style) => documents.evpn_routes(source(snapshot)?, style),
            Subject::Location => {
                documents.location(source(snapshot)?, request.query.prefixes.is_some())
            }
            Subject::Exchanged(peer, direction, style) => {
                documents.exchanged(source(snapshot)?, (peer, direction), style)
            }
            Subject::PrefixCounts(peer) => documents.prefix_counts(source(snapshot)?, peer),
            Subject::Statistics => documents.statistics(source(snapshot)?),
            Subject::Summary(choice) => {
                if let Some(PeerMatch::Address(peer)) = choice.only {
                    find_peers(&snapshot, peer)?;
                }
                documents.summary(
                    snapshot,
                    (family, !matches!(request.families, Families::Bare(_))),
                    choice,
                    now,
                )
            }
            Subject::Neighbors(peer) => {
                let all = || Ok(sorted_peers(&snapshot, Family::Ipv4, PeerChoice::default()));
                let peers = peer.map_or_else(all, |peer| find_peers(&snapshot, peer))?;
                documents.neighbors(snapshot, peers, now)
            }
            // They are of all views, and so are answered before any is chosen.
            Subject::Vrfs | Subject::Views => chain([]),
        })
    }
}
