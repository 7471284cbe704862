//! How an instance's tables begin and end, and what goes when a peer or a connection does.

use std::time::Duration;

use rib::{Catalog, Family, Fate, Outlet, PeerId, PerFamily, RibKind, ViewId};

use super::instance::Instance;
use super::message::{Departure, PeerDown};
use super::table::{Ending, PeerTable, Phase, Retention};
use crate::burst::{self, CALM_TIME, PROBATION_TIME};
use crate::{Context, LinkId};

/// Names one [`PeerTable`].
#[derive(Clone, Copy)]
pub(super) struct TableKey {
    /// The place of its peer.
    pub at: usize,
    pub kind: RibKind,
    pub family: Family,
}

impl Instance {
    fn keys_of(&self, at: usize) -> impl Iterator<Item = TableKey> + use<> {
        let families = self.families;
        self.views().flat_map(move |(kind, _)| {
            families
                .chosen()
                .map(move |family| TableKey { at, kind, family })
        })
    }

    fn table_mut(&mut self, key: TableKey) -> &mut PeerTable {
        self.peers[key.at].table_mut(key.kind, key.family)
    }

    /// The view of a table, and the peers that its routes are filed under. A Loc-RIB's are under all.
    fn holders(
        &self,
        TableKey { at, kind, .. }: TableKey,
    ) -> impl Iterator<Item = (ViewId, PeerId)> {
        let peers = match kind {
            RibKind::LocRib if self.peers[at].address == rib::Peer::ROUTER => &self.peers[..],
            RibKind::LocRib => &[],
            _ => &self.peers[at..=at],
        };
        self.view(kind)
            .into_iter()
            .flat_map(move |view| peers.iter().map(move |peer| (view, peer.id)))
    }

    fn strike(&self, out: &mut Outlet<'_>, key: TableKey, fate: Fate) {
        self.holders(key)
            .for_each(|(view, peer)| out.batch().strike(view, peer, key.family, fate));
    }

    fn count(&self, catalog: &Catalog, key: TableKey, count: impl Fn(&rib::Peer) -> u64) -> u64 {
        self.holders(key)
            .map(|(view, peer)| count(catalog.view(view).peer(peer)))
            .sum()
    }

    /// A connection sends for a table for the first time.
    pub fn begin_table(&mut self, context: &mut Context<'_>, link: LinkId, key: TableKey) {
        // An older connection may be dead without our knowing. What this one does not repeat goes at its end.
        self.strike(&mut context.out, key, Fate::MarkStale);
        self.table_mut(key).begin(link, context.now.uptime);
        if key.kind == RibKind::LocRib {
            self.loc_rib.begin(key.family);
            self.needs_describing = true;
        }
    }

    pub fn end_table(&mut self, context: &mut Context<'_>, key: TableKey, ending: Ending) {
        self.strike(&mut context.out, key, Fate::DropStale);
        let paths = self.count(context.out.catalog(), key, |peer| peer.paths(key.family));
        let table = self.table_mut(key);
        table.phase = Phase::Whole(ending, context.now.uptime);
        table.retention = None;
        table.most_paths = paths;
    }

    /// How much the tables that are loading have grown. One that seemed whole, and then floods, is loading again.
    pub fn growth(&mut self, context: &mut Context<'_>) -> u64 {
        let (now, mut growth) = (context.now.uptime, 0);
        for at in 0..self.peers.len() {
            for key in self.keys_of(at) {
                let phase = self.table_mut(key).phase;
                let is_on_probation = matches!(phase, Phase::Whole(Ending::BurstOver, end) if now < end + PROBATION_TIME);
                if !is_on_probation && !matches!(phase, Phase::Loading(_)) {
                    continue;
                }
                let fresh = self.count(context.out.catalog(), key, |peer| {
                    peer.paths(key.family) - peer.stale_paths(key.family)
                });
                let table = self.table_mut(key);
                if is_on_probation
                    && burst::is_flood(fresh.saturating_sub(table.most_paths), table.most_paths)
                {
                    table.phase = Phase::Loading(now);
                }
                if table.is_loading() {
                    growth += table.growth(fresh);
                }
            }
        }
        growth
    }

    /// Ends the tables that have no End-of-RIB, if the router is calm or their time is up.
    pub fn end_unended(
        &mut self,
        context: &mut Context<'_>,
        is_calm: bool,
        load_time: Option<Duration>,
    ) {
        let now = context.now.uptime;
        for at in 0..self.peers.len() {
            for key in self.keys_of(at) {
                match self.peers[at].table(key.kind, key.family).phase {
                    Phase::Loading(since)
                        if is_calm && !self.may_pause(key.kind) && now >= since + CALM_TIME =>
                    {
                        self.end_table(context, key, Ending::BurstOver);
                    }
                    Phase::Loading(since) if load_time.is_some_and(|time| now >= since + time) => {
                        self.end_table(context, key, Ending::LoadTime);
                    }
                    _ => {}
                }
            }
        }
    }

    /// A first dump may have the routes that the router keeps of a peer that is restarting. They are stale.
    pub fn retain_routes_of_down_peer(&mut self, context: &mut Context<'_>, at: usize) {
        let peer = &mut self.peers[at];
        if peer.is_stand_in()
            || !peer.links.is_empty()
            || peer.all_tables().all(|table| table.links.is_empty())
        {
            return;
        }
        let retention = Some(Retention::Restarting(
            context.now.uptime + peer.last_restart_time,
        ));
        peer.is_restarting = true;
        if self.quirks.lags_after_peer_down {
            self.backlog
                .note_peer_down(peer.address, context.now.epoch, peer.last_restart_time);
        }
        for key in self.keys_of(at) {
            if !self.table_mut(key).links.is_empty() {
                self.strike(&mut context.out, key, Fate::DropStale);
                *self.table_mut(key) = PeerTable {
                    retention,
                    ..PeerTable::default()
                };
                self.strike(&mut context.out, key, Fate::MarkStale);
            }
        }
        self.lose_loc_rib_entries(&mut context.out, at);
    }

    /// A peer is back from a graceful restart, and its tables go on from the routes that were kept.
    pub fn resume_tables(&mut self, context: &mut Context<'_>, link: LinkId, at: usize) {
        for key in self.keys_of(at) {
            if matches!(
                self.table_mut(key).retention,
                Some(Retention::Restarting(_))
            ) {
                self.strike(&mut context.out, key, Fate::ReviveStale);
                self.table_mut(key).begin(link, context.now.uptime);
            }
        }
    }

    /// Nothing more is awaited of a peer that came up.
    pub fn stop_awaiting(&mut self, out: &mut Outlet<'_>, at: usize) {
        self.peers[at].awaited_since = None;
        // What it kept through a restart and has not sent again is gone.
        for key in self.keys_of(at) {
            if self
                .table_mut(key)
                .retention
                .take_if(|kept| matches!(kept, Retention::Restarting(_)))
                .is_some()
            {
                self.strike(out, key, Fate::DropStale);
            }
        }
    }

    /// A connection says that a peer is down. What only other connections supply is theirs to take back.
    pub fn peer_down(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        at: usize,
        down: &PeerDown,
        since: u32,
    ) {
        let is_router = self.peers[at].address == rib::Peer::ROUTER;
        let families = if is_router {
            self.loc_rib.close(down)
        } else {
            PerFamily::EVERY
        };
        families
            .chosen()
            .filter(|_| is_router)
            .for_each(|family| self.loc_rib.is_closed[family] = true);
        let may_restart = down.departure == Departure::Silent;
        if self.quirks.lags_after_peer_down && !is_router && self.peers[at].links.contains(&link) {
            // Routes that are kept through a restart enter the queue when its time is up.
            let kept = self.peers[at]
                .any_restart_time()
                .filter(|_| may_restart)
                .unwrap_or_default();
            self.backlog
                .note_peer_down(self.peers[at].address, since, kept);
        }
        for key in self.keys_of(at).filter(|key| families[key.family]) {
            let restart_time = self.peers[at]
                .restart_time(key.family)
                .filter(|_| may_restart && !is_router);
            self.close_table(context, link, key, restart_time);
        }
        if is_router && families.0.contains(&false) {
            return;
        }
        let peer = &mut self.peers[at];
        peer.links.retain(|&other| other != link);
        if peer.all_tables().all(|table| table.links.is_empty()) {
            let was_up = peer.session.is_established();
            peer.go_down(&down.cause, since);
            peer.is_deleted = down.departure == Departure::Deleted && !is_router;
            self.audit.retain(|subject| !subject.is_about(at));
            if !is_router {
                self.lose_loc_rib_entries(&mut context.out, at);
                if was_up {
                    self.note_loss_in_dump(at);
                }
            }
        }
        self.publish(&mut context.out, at);
    }

    /// Drops the routes of a table whose peer is down, or keeps them as stale for the time of its restart.
    fn close_table(
        &mut self,
        context: &mut Context<'_>,
        link: LinkId,
        key: TableKey,
        restart_time: Option<Duration>,
    ) {
        let was_up = self.peers[key.at].session.is_established();
        let table = self.table_mut(key);
        let is_kept_already = !was_up && matches!(table.retention, Some(Retention::Restarting(_)));
        let is_of_another_link = !table.links.is_empty() && !table.links.contains(&link);
        if is_kept_already || is_of_another_link {
            return;
        }
        let retention = restart_time.map(|time| Retention::Restarting(context.now.uptime + time));
        *table = PeerTable {
            retention,
            ..PeerTable::default()
        };
        self.strike(
            &mut context.out,
            key,
            if retention.is_some() {
                Fate::MarkStale
            } else {
                Fate::DropAll
            },
        );
        self.peers[key.at].is_restarting |= retention.is_some();
    }

    /// Marks as stale all that only this connection supplied.
    pub fn detach(&mut self, out: &mut Outlet<'_>, link: LinkId, now: Duration) {
        for at in 0..self.peers.len() {
            let peer = &mut self.peers[at];
            peer.links.retain(|&other| other != link);
            if peer.links.is_empty() && !peer.is_deleted {
                peer.orphaned.get_or_insert(now);
                peer.awaited_since = None;
            }
            for key in self.keys_of(at) {
                if !self.table_mut(key).links.contains(&link) {
                    continue;
                }
                let has_stale =
                    self.count(out.catalog(), key, |peer| peer.stale_paths(key.family)) > 0;
                let table = self.table_mut(key);
                table.links.retain(|&other| other != link);
                if table.links.is_empty() {
                    *table = PeerTable {
                        retention: Some(Retention::Orphaned(now)),
                        ..PeerTable::default()
                    };
                    self.strike(out, key, Fate::MarkStale);
                } else if has_stale {
                    table.retention = Some(Retention::Orphaned(now));
                }
            }
        }
    }

    /// Drops what was orphaned at `limit` or earlier, and what a restart has kept for too long.
    pub fn expire(
        &mut self,
        context: &mut Context<'_>,
        limit: Option<Duration>,
        is_connected: bool,
    ) {
        for at in 0..self.peers.len() {
            for key in self.keys_of(at) {
                self.expire_table(context, key, limit);
            }
            let peer = &mut self.peers[at];
            let is_settled = |table: &PeerTable| table.retention.is_none() && !table.is_loading();
            if peer.is_restarting
                && peer.awaited_since.is_none()
                && peer.all_tables().all(is_settled)
            {
                peer.is_restarting = false;
                self.end_restart(&mut context.out, at);
            }
            if self.peers[at]
                .orphaned
                .take_if(|since| Some(*since) <= limit)
                .is_some()
            {
                self.expire_peer(context, at, is_connected);
            }
        }
    }

    fn expire_table(&mut self, context: &mut Context<'_>, key: TableKey, limit: Option<Duration>) {
        let is_back = self.peers[key.at].is_up();
        let is_due = |retention: &mut Retention| match *retention {
            Retention::Orphaned(since) => Some(since) <= limit,
            Retention::Restarting(until) => context.now.uptime >= until && !is_back,
        };
        let table = self.table_mut(key);
        if table.retention.take_if(is_due).is_some() {
            // A Loc-RIB entry that was filed under another peer meanwhile looks fresh.
            let fate = if table.links.is_empty() {
                Fate::DropAll
            } else {
                Fate::DropStale
            };
            self.strike(&mut context.out, key, fate);
        }
    }

    fn expire_peer(&mut self, context: &mut Context<'_>, at: usize, is_connected: bool) {
        let peer = &mut self.peers[at];
        if peer.session.is_established() {
            let reason = if is_connected {
                "the router no longer reports the peer"
            } else {
                rib::Session::ROUTER_GONE
            };
            peer.go_down(reason, context.now.epoch);
        }
        // FRR names all its peers on a new connection, up or down.
        peer.is_deleted = is_connected && self.quirks.lists_every_peer && !peer.is_stand_in();
        self.publish(&mut context.out, at);
    }

    /// The earliest time at which something is to expire.
    pub fn next_expiry(&self, stale_time: Duration) -> Option<Duration> {
        let of_peer = |peer: &super::peer::MonitoredPeer| {
            let tables = peer
                .all_tables()
                .filter_map(|table| match table.retention? {
                    Retention::Orphaned(since) => Some(since + stale_time),
                    Retention::Restarting(until) => Some(until),
                });
            tables
                .chain(peer.orphaned.map(|since| since + stale_time))
                .min()
        };
        self.peers.iter().filter_map(of_peer).min()
    }

    /// Takes over the routes of a saved view, as if their connection had just closed.
    pub fn adopt(&mut self, catalog: &Catalog, kind: RibKind, is_sent: bool, now: Duration) {
        self.was_sent[kind as usize] = is_sent;
        for family in Family::others() {
            self.families[family] |= self
                .view(kind)
                .is_some_and(|view| catalog.view(view).table(family).paths() > 0);
        }
        self.needs_describing = true;
        for at in 0..self.peers.len() {
            for key in self.keys_of(at).filter(|key| key.kind == kind) {
                let saved = |peer: &rib::Peer| u64::from(peer.has_table(key.family));
                if self.count(catalog, key, saved) > 0 {
                    self.table_mut(key).retention = Some(Retention::Orphaned(now));
                }
            }
            if !self.peers[at].is_deleted {
                self.peers[at].orphaned = Some(now);
            }
        }
    }

    /// The router has no connection left. The next may send other tables.
    pub fn forget_connection(&mut self) {
        self.was_sent = RibKind::ALL.map(|kind| self.is_sent(kind));
        self.seen = Default::default();
        self.audit = Default::default();
        self.backlog = Default::default();
        self.loc_rib.forget_tables();
    }

    /// The tables that the present connections have not sent are not monitored.
    pub fn forget_earlier_tables(&mut self) {
        self.needs_describing |= self.was_sent.contains(&true);
        self.was_sent = [false; 5];
    }
}
