//! Which `show` commands of bgpd the router answers, and which are answered here.

use query::{Direction, EvpnStyle, Refusal, Request, Subject, Views};
use rib::{Completeness, DEFAULT_VIEW, Family, RibKind, Snapshot};

use crate::clock::now;
use crate::command::{self, Command};
use crate::daemon::Daemon;

/// Whether a `show` command is no table command, or one whose answer we know that we lack.
pub fn is_for_router(daemon: &Daemon, line: &str) -> bool {
    match command::parse(line) {
        // FRR has no such command.
        Ok(Command::Ask(request)) if matches!(request.subject(), Some(Subject::Location)) => false,
        Ok(Command::Ask(request)) => {
            !names_our_view(daemon, &request) && !can_answer(daemon, &request)
        }
        Ok(Command::Print(_)) => !line.trim_end().ends_with('?'),
        _ => true,
    }
}

/// Whether it names a view or a router that FRR does not know by that name.
fn names_our_view(daemon: &Daemon, request: &Request) -> bool {
    let Views::Named(name) = &request.selection.views else {
        return matches!(request.selection.views, Views::Listed(_));
    };
    let catalog = daemon.catalog();
    name != DEFAULT_VIEW && catalog.select_vrf(name).is_none() && catalog.select(name).is_some()
}

fn can_answer(daemon: &Daemon, request: &Request) -> bool {
    let subject = request.subject().unwrap_or(Subject::ROUTES);
    let is_heavy = subject.lists_routes() || matches!(subject, Subject::Statistics);
    // FRR's feeds do not say which paths share the traffic.
    if !is_heavy || request.selection.query.filter.multipath {
        return false;
    }
    let Ok(snapshots) = daemon.snapshots(request) else {
        return false;
    };
    let has_family = |snapshot: Snapshot| {
        request
            .selection
            .families
            .in_view(&snapshot)
            .into_iter()
            .all(|family| is_mirrored(&snapshot, subject, family))
    };
    if snapshots.is_empty()
        || !snapshots.iter().all(has_family)
        || !daemon.upstream.lock().is_matched_by(request, &snapshots)
    {
        return false;
    }
    // Over BGP and in MRT, the router's own routes look like any other.
    if request.selection.query.filter.is_of_own_routes()
        && snapshots.iter().any(|snapshot| snapshot.kind().is_none())
    {
        return false;
    }
    let has_own_routes = snapshots
        .iter()
        .all(|snapshot| snapshot.kind().is_none() || snapshot.loc_rib().is_some());
    match render::respond(request, snapshots, now()) {
        Ok(_) => true,
        Err(Refusal::NoRoute(..)) => has_own_routes,
        Err(_) => false,
    }
}

fn is_mirrored(snapshot: &Snapshot, subject: Subject, family: Family) -> bool {
    if !snapshot.has_family(family)
        || snapshot.peer_count() == 0
        || snapshot.gap(family).is_some() && !matches!(subject, Subject::Exchanged(..))
    {
        return false;
    }
    let has_accepted_paths = matches!(snapshot.kind(), None | Some(RibKind::PostPolicy));
    match subject {
        // FRR has another shape for this, and fewer routes.
        Subject::Route if family == Family::Evpn => false,
        // A lookup costs the router nothing, so any doubt sends it there.
        Subject::Route | Subject::EvpnRoutes(EvpnStyle::OneRoute) => {
            has_accepted_paths && snapshot.state(family) == Completeness::Synced
        }
        Subject::Exchanged(
            _,
            Direction::Received | Direction::Filtered | Direction::Advertised,
            _,
        ) => true,
        // A dump would stall the router, so it stays here and says what its state is.
        _ => has_accepted_paths,
    }
}
