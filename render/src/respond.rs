//! The one function that turns a request into a reply.

use query::list::{Paths, write_count};
use query::paths::{Source, Walks, each_view, find_peers};
use query::reply::chain;
use query::{
    Dialect, Document, Families, PeerChoice, PeerMatch, Question, Refusal, Reply, Request,
    Selection, Series, Subject, groups,
};
use rib::{Family, Snapshot, Snapshots};

use crate::format::{Documents, Heading, Sections, sorted_peers};
use crate::frr_json::FrrJson;
use crate::frr_text::FrrText;
use crate::mrt;
use crate::pretty::Pretty;
use crate::sinks::{self, Ndjson};

type Answer = Result<Box<dyn Reply>, Refusal>;

fn documents(dialect: Dialect) -> &'static dyn Documents {
    match dialect {
        Dialect::Json => &FrrJson,
        Dialect::Text => &FrrText,
    }
}

/// The reply to `request`, given its [`Request::snapshots`] and the time in seconds since 1970.
///
/// A diff is then of two selections in those same views. [`differences`](crate::differences) takes others too.
pub fn respond(request: &Request, snapshots: Snapshots, now: u32) -> Answer {
    let selection = &request.selection;
    let now = selection.at.map_or(now, rib::Time::seconds);
    match &request.question {
        Question::Lines(named, sink) => Ok(sinks::write(
            *sink,
            Paths::new(selection, named.as_deref(), *sink, snapshots)?,
        )),
        Question::Groups(grouping, sink) => Ok(sinks::write(
            *sink,
            groups::of_paths(selection, grouping, snapshots)?,
        )),
        Question::Diff(comparison) => {
            crate::differences(selection, comparison, &[snapshots.clone(), snapshots])
        }
        Question::Count => in_sections(selection, snapshots, |parts| FrrJson.join(parts), count),
        Question::Mrt => dump(selection, snapshots, now),
        Question::Document(document) => whole_document(selection, *document, snapshots, now),
    }
}

/// What answers `request` for any prefix of its family. `None` unless it is a lookup in one view, in a form of FRR's.
pub fn respond_in_series(
    request: &Request,
    snapshots: Snapshots,
    now: u32,
) -> Option<Box<dyn Series>> {
    let Selection {
        views,
        families: Families::Bare(family),
        query,
        ..
    } = &request.selection
    else {
        return None;
    };
    let Question::Document(Document {
        subject: Subject::Route,
        dialect,
        ..
    }) = request.question
    else {
        return None;
    };
    let (reach, _) = query.prefixes.as_ref()?;
    if views.are_several() || family.has_distinguishers() {
        return None;
    }
    let source = Source::new(
        snapshots.first(),
        query.scope(*family),
        query.filter.clone(),
        None,
        now,
    );
    Some(documents(dialect).route_series(source, *reach))
}

/// The reply about each table. Where there may be several views or families, `join` gets each under its name.
fn in_sections(
    selection: &Selection,
    snapshots: Snapshots,
    join: impl Fn(Sections) -> Box<dyn Reply> + Copy + Send + 'static,
    of_table: impl Fn(&Walks, Snapshot, Family) -> Answer + Send + 'static,
) -> Answer {
    let of_view = move |selection: &Walks, snapshot: Snapshot| {
        if let Families::Bare(family) = selection.families {
            return of_table(selection, snapshot, family);
        }
        let section = |family| {
            Ok((
                Heading::Family(family),
                of_table(selection, snapshot.clone(), family)?,
            ))
        };
        let families = selection.families.in_view(&snapshot).into_iter();
        let sections: Vec<_> = families.map(section).collect::<Result<_, _>>()?;
        Ok(join(Box::new(sections.into_iter())))
    };
    let owned = selection.walks(&snapshots);
    if !selection.views.are_several() {
        return of_view(&owned, snapshots.first());
    }
    let section = move |snapshot: Snapshot| {
        Ok((
            Heading::View(snapshot.label().into()),
            of_view(&owned, snapshot)?,
        ))
    };
    Ok(join(each_view(&selection.views, snapshots, section)?))
}

fn count(selection: &Walks, snapshot: Snapshot, family: Family) -> Answer {
    Ok(selection
        .open(snapshot, family, 0)?
        .tallied(|out, _, count| write_count::<Ndjson>(out, count)))
}

/// Each view is its peers, and then the records of its families.
fn dump(selection: &Selection, snapshots: Snapshots, now: u32) -> Answer {
    let owned = selection.walks(&snapshots);
    let of_view = move |snapshot: Snapshot| {
        let mut parts = vec![mrt::peer_index(&snapshot, now)];
        for family in owned.families.in_view(&snapshot) {
            parts.push(mrt::records(owned.open(snapshot.clone(), family, now)?));
        }
        Ok(parts)
    };
    Ok(chain(
        each_view(&selection.views, snapshots, of_view)?.flatten(),
    ))
}

fn whole_document(
    selection: &Selection,
    document: Document,
    snapshots: Snapshots,
    now: u32,
) -> Answer {
    let Document {
        subject, dialect, ..
    } = document;
    let names_routers = matches!(selection.views, query::Views::Listed(_));
    let join = move |sections: Sections| match (dialect, subject) {
        // In text, these documents have headings of their own, but those name no router.
        (Dialect::Text, Subject::Summary(_) | Subject::Statistics) => {
            chain(sections.flat_map(move |(heading, reply)| match heading {
                Heading::View(name) if names_routers => {
                    [query::fixed(format!("\nInstance {name}:\n")), reply]
                }
                _ => [query::fixed(""), reply],
            }))
        }
        _ => documents(dialect).join(sections),
    };
    let reply = match subject {
        Subject::Vrfs => documents(dialect).vrfs(snapshots),
        Subject::Views => documents(dialect).views(snapshots),
        _ => in_sections(
            selection,
            snapshots,
            join,
            move |selection, snapshot, family| of_table(selection, document, snapshot, family, now),
        )?,
    };
    Ok(if dialect == Dialect::Json && !subject.lists_routes() {
        Box::new(Pretty::new(reply))
    } else {
        reply
    })
}

fn of_table(
    selection: &Walks,
    document: Document,
    snapshot: Snapshot,
    family: Family,
    now: u32,
) -> Answer {
    let documents = documents(document.dialect);
    let names_family = !matches!(selection.families, Families::Bare(_));
    let open = |snapshot| {
        let keys = &selection.query.keys;
        let mut source = selection.open(snapshot, family, now)?;
        source.context.is_command = document.is_command;
        source.context.is_of_one_distinguisher =
            document.is_command && !keys.distinguishers.is_empty();
        source.context.is_of_one_type = !keys.route_types.is_empty();
        Ok(source)
    };
    Ok(match document.subject {
        Subject::Routes(_, style) => documents.routes(open(snapshot)?, style, names_family),
        Subject::Route => documents.route(open(snapshot)?),
        Subject::EvpnRoutes(style) => documents.evpn_routes(open(snapshot)?, style),
        Subject::Location => {
            documents.location(open(snapshot)?, selection.query.prefixes.is_some())
        }
        Subject::Exchanged(peer, direction, style) => {
            documents.exchanged(open(snapshot)?, (peer, direction), style)
        }
        Subject::PrefixCounts(peer) => documents.prefix_counts(open(snapshot)?, peer),
        Subject::Statistics => documents.statistics(open(snapshot)?),
        Subject::Summary(choice) => {
            if let Some(PeerMatch::Address(peer)) = choice.only {
                find_peers(&snapshot, peer)?;
            }
            documents.summary(snapshot, (family, names_family), choice, now)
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
