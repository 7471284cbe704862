//! Holds the counts in a router's statistics, and in its summary, against the views.

use std::net::IpAddr;
use std::ops::RangeInclusive;
use std::time::Duration;

use rib::{Afi, Catalog, Peer, RibKind};

use super::instance::{Clue, Instance, is_link_local};
use super::statistics::{Counted, Report};
use super::table::Seen;
use crate::Context;
use crate::audit::Comparison;
use crate::summary::{PeerSummary, Summary};

/// What a difference is about.
#[derive(Clone, PartialEq, Eq, PartialOrd, Ord)]
pub(super) enum Subject {
    /// A table of the peer at this place, by a statistics report.
    Table { at: usize, kind: RibKind, afi: Option<Afi> },
    /// A line of the summary, with the place of its peer if that is one that we know.
    Line { name: String, at: Option<usize> },
}

impl Subject {
    fn place(&self) -> Option<usize> {
        match *self {
            Subject::Table { at, .. } => Some(at),
            Subject::Line { at, .. } => at,
        }
    }

    pub fn is_about(&self, at: usize) -> bool {
        self.place() == Some(at)
    }
}

fn families(afi: Option<Afi>) -> impl Iterator<Item = Afi> {
    Afi::ALL.into_iter().filter(move |&one| afi.is_none_or(|afi| afi == one))
}

/// The line of a summary that unnumbered peers are added up in, since it names them by interface.
const UNNUMBERED: &str = "its unnumbered peers";

impl Instance {
    /// How many UPDATEs have come about a subject.
    fn updates_about(&self, catalog: &Catalog, subject: &Subject) -> u64 {
        let peers = subject.place().map_or(&self.peers[..], |at| &self.peers[at..=at]);
        let of_view = |view| peers.iter().map(move |peer| catalog.view(view).peer(peer.id).session.updates);
        self.views().flat_map(|(_, view)| of_view(view)).sum()
    }

    fn note_comparison(
        &mut self,
        context: &mut Context<'_>,
        subject: Subject,
        difference: Option<String>,
        is_loading: bool,
    ) {
        let updates = if difference.is_some() { self.updates_about(context.out.catalog(), &subject) } else { 0 };
        self.audit.report(subject, context.now.uptime, Comparison { difference, updates, is_loading });
    }

    pub fn review_differences(&mut self, context: &mut Context<'_>) {
        let mut audit = std::mem::take(&mut self.audit);
        let catalog = context.out.catalog();
        audit.review(context.now.uptime, |subject| self.updates_about(catalog, subject));
        self.audit = audit;
    }

    /// The lasting differences that make a view incomplete.
    pub fn differences_in(&self, kind: RibKind) -> impl Iterator<Item = &str> {
        let is_its = move |subject: &Subject| match *subject {
            Subject::Table { kind: counted, .. } => counted == kind,
            Subject::Line { .. } => self.main_kind() == Some(kind),
        };
        self.audit.lasting().filter(move |(subject, _)| is_its(subject)).map(|(_, text)| text)
    }

    /// Whether the router ends the tables of one family and never those of this one.
    pub fn is_unmonitored(&self, kind: RibKind, afi: Afi) -> bool {
        let has_ended = |other| self.peers.iter().any(|peer| peer.table(kind, other).has_end_of_rib());
        self.seen[kind as usize][afi] == Seen::Nothing
            && !self.quirks.monitors_every_family
            && Afi::ALL.into_iter().any(has_ended)
    }

    /// How many paths a report says that a peer's table has.
    fn expected(&self, at: usize, kind: RibKind, report: &Report, afi: Option<Afi>) -> Option<RangeInclusive<u64>> {
        let figure = |counted| report.routes(counted, afi);
        let exactly = |counted| figure(counted).map(|count| count..=count);
        let peer = &self.peers[at];
        if peer.address == Peer::ROUTER {
            let is_comparable =
                kind == RibKind::LocRib && !self.quirks.counts_accepted_paths && !self.loc_rib.is_partial();
            return exactly(Counted::LocRib).filter(|_| is_comparable);
        }
        let has_announced = families(afi).any(|afi| peer.table(kind, afi).has_announced);
        match kind {
            RibKind::LocRib => None,
            RibKind::PostPolicy if self.quirks.counts_accepted_paths => {
                exactly(Counted::LocRib).or(exactly(Counted::AdjRibIn).filter(|_| !report.has_refusals()))
            }
            // A peer's accepted paths are no fewer than its best, and no more than it sent.
            RibKind::PostPolicy if report.has_refusals() => {
                Some(figure(Counted::LocRib).unwrap_or(0)..=figure(Counted::AdjRibIn)?)
            }
            RibKind::PostPolicy => exactly(Counted::AdjRibIn),
            // These can be turned on for each peer.
            _ if !has_announced => None,
            RibKind::PrePolicy => exactly(Counted::AdjRibIn),
            RibKind::OutPrePolicy => exactly(Counted::OutPrePolicy),
            RibKind::OutPostPolicy => exactly(Counted::OutPostPolicy),
        }
    }

    pub fn compare_report(
        &mut self,
        context: &mut Context<'_>,
        at: usize,
        (flagged, report): (RibKind, &Report),
        is_loading: bool,
    ) {
        let mut is_accounted_for = false;
        // Huawei sends a report for each table, and counts before policy only in the one that is flagged so.
        let is_counted = |kind| kind != RibKind::PrePolicy || flagged == RibKind::PrePolicy;
        for (kind, view) in self.views().filter(|&(kind, _)| is_counted(kind)) {
            let scopes = if report.is_by_family() { Afi::ALL.map(Some).to_vec() } else { vec![None] };
            for afi in scopes {
                let Some(expected) = self.expected(at, kind, report, afi).filter(|_| self.is_sent(kind)) else {
                    continue;
                };
                let (view, peer) = (context.out.catalog().view(view), &self.peers[at]);
                let holders = view.peers().filter(|&(id, _)| id == peer.id || kind == RibKind::LocRib);
                let ours: u64 = holders.map(|(_, held)| families(afi).map(|afi| held.paths(afi)).sum::<u64>()).sum();
                let facts = &peer.this_session;
                let is_hidden = |one| (facts.families[one] || peer.is_stand_in()) && self.is_unmonitored(kind, one);
                let counts_more = afi.is_none() && facts.has_other_families || families(afi).any(is_hidden);
                let agrees = expected.contains(&ours) || counts_more && ours < *expected.start();
                is_accounted_for |= self.main_kind() == Some(kind) && afi.is_none() && ours == *expected.end();
                let difference = (!agrees).then(|| {
                    let theirs = ours.clamp(*expected.start().min(expected.end()), *expected.end());
                    let family = afi.map_or(String::new(), |afi| format!("{afi} "));
                    let owner = if peer.is_stand_in() { String::new() } else { format!(" of {}", peer.address) };
                    format!(
                        "the router's statistics count {theirs} {family}{} paths{owner}, and {ours} are here",
                        kind.name()
                    )
                });
                self.note_comparison(context, Subject::Table { at, kind, afi }, difference, is_loading);
            }
        }
        let has_no_routes =
            report.routes(Counted::AdjRibIn, None) == Some(0) && report.routes(Counted::LocRib, None) == Some(0);
        self.peers[at].this_session.is_accounted_for = is_accounted_for || has_no_routes;
        self.peers[at].this_session.last_report = context.now.uptime;
    }

    /// The peers that have been missing from the router's statistics for so long that they must be gone.
    pub fn unreported_peers(&self, now: Duration, interval: Duration) -> Vec<usize> {
        let is_missing =
            |&at: &usize| self.peers[at].is_up() && now > self.peers[at].this_session.last_report + interval * 3 / 2;
        (0..self.peers.len()).filter(is_missing).collect()
    }

    pub fn compare_summary(&mut self, context: &mut Context<'_>, summary: &Summary, is_loading: bool) {
        let mut lines = std::collections::BTreeMap::<String, (Vec<&PeerSummary>, Vec<usize>)>::new();
        let line_of = |address: Option<IpAddr>| address.filter(|&one| one.is_ipv4() || !is_link_local(one));
        let name_of = |address| line_of(address).map_or(UNNUMBERED.into(), |address| address.to_string());
        for (name, peer) in &summary.peers {
            lines.entry(name_of(name.parse().ok())).or_default().0.push(peer);
        }
        // The summary lists only peers with a unicast family.
        let is_listed =
            |peer: &super::peer::MonitoredPeer| peer.is_up() && peer.this_session.families.0.contains(&true);
        for (at, peer) in self.peers.iter().enumerate().filter(|(_, peer)| is_listed(peer)) {
            lines.entry(name_of(Some(peer.address))).or_default().1.push(at);
        }
        self.audit.retain(|subject| !matches!(subject, Subject::Line { name, .. } if !lines.contains_key(name)));
        for (name, (theirs, ours)) in lines {
            let difference = self.difference_in_line(context.out.catalog(), &name, &theirs, &ours);
            let at = name.parse().ok().and_then(|address| self.having(Clue::Address(address)).next());
            self.audit.retain(
                |subject| !matches!(subject, Subject::Line { name: old, at: was } if *old == name && *was != at),
            );
            self.note_comparison(context, Subject::Line { name, at }, difference, is_loading);
        }
    }

    fn difference_in_line(
        &self,
        catalog: &Catalog,
        name: &str,
        theirs: &[&PeerSummary],
        ours: &[usize],
    ) -> Option<String> {
        let up = || theirs.iter().filter(|peer| peer.is_up);
        if up().count() != ours.len() {
            return Some(format!(
                "the router's summary has {} sessions up with {name}, and BMP reports {}",
                up().count(),
                ours.len()
            ));
        }
        let view = catalog.view(self.sent_view(RibKind::PostPolicy)?);
        Afi::ALL.into_iter().filter(|&afi| !self.is_unmonitored(RibKind::PostPolicy, afi)).find_map(|afi| {
            let counted: u64 = up().map(|peer| peer.accepted[afi]).sum();
            let held: u64 = ours.iter().map(|&at| view.peer(self.peers[at].id).paths(afi)).sum();
            (counted != held)
                .then(|| format!("the router's summary counts {counted} {afi} paths of {name}, and {held} are here"))
        })
    }
}
