//! The changes of a span of time, view by view.

mod ahead;
mod paths;
mod sessions;
mod stream;
mod walk;

use std::collections::BTreeMap;
use std::sync::Arc;

use query::history::{Gap, ViewHistory};
use query::{Refusal, Selection};
use rib::{
    Aspect, CatalogBuilder, DefaultRouter, Demand, Excerpt, Family, Lost, PeerId, Place, Rpki,
    Scope, Searched, Snapshot, Span, Stored, StoredTable, StoredTables, Time, ViewId, ViewInfo,
};

use crate::past::extent::Extent;
use crate::past::journal::{PeerName, PeerRecord};
use crate::past::read::periods::{Period, Summary};
use crate::past::read::{Listing, unless_unknown};
use crate::past::{Archive, ArchiveError};
use ahead::ChangesAhead;
use paths::PeerNumbers;
use walk::{Parts, Peers, Walk};

/// One view, through all periods.
struct Followed {
    /// As it was last.
    info: ViewInfo,
    /// Where it is in each period that has it.
    periods: Vec<(Arc<Period>, Parts)>,
    /// A peer that comes back with another AS is another here.
    peers: BTreeMap<(PeerName, u32), PeerRecord>,
}

/// What a request for changes will read.
pub struct Changes {
    /// The first time and the last.
    pub times: [Time; 2],
    /// The parts of that time whose changes may be missing, in order.
    pub gaps: Vec<Gap>,
    /// When the table was written anew, and did not follow from the changes before.
    pub restarts: Vec<Time>,
    /// When a view came, or took on another state.
    pub changes_of_state: Vec<Time>,
    after: Option<Place>,
    extent: Extent,
    /// By name.
    views: BTreeMap<String, Followed>,
    rpki: Rpki,
}

/// The snapshot of a history has peers and no table.
struct NoTables;

impl StoredTables for NoTables {
    fn open(&self, _: ViewId, _: Family, _: &Demand) -> Box<dyn StoredTable> {
        Box::new(NoTables)
    }
}

impl StoredTable for NoTables {
    fn read(&mut self, _: Span, _: &mut Excerpt) -> Result<Span, Lost> {
        Err(Lost::NoPaths)
    }
}

/// Whether it stands for the router itself, and so has its own routes.
fn is_router(peer: &PeerRecord) -> bool {
    peer.name.0.is_unspecified()
}

impl Changes {
    fn follow(
        &mut self,
        selection: &Selection,
        period: &Arc<Period>,
        summary: &Summary,
    ) -> Result<(), Refusal> {
        let is_one_view = !selection.views.are_several();
        for chosen in selection.views.choose(&summary.catalog)? {
            let number = summary.numbers[chosen.id().index()];
            let own_routes = summary
                .catalog
                .own_routes_of(&chosen)
                .map(|loc_rib| summary.numbers[loc_rib.index()]);
            let snapshot = summary.catalog.snapshot_of(chosen, Aspect::Alone);
            let info = ViewInfo {
                name: snapshot.label().into(),
                ..snapshot.info().clone()
            };
            let new = || Followed {
                info: info.clone(),
                periods: Vec::new(),
                peers: BTreeMap::new(),
            };
            let followed = self
                .views
                .entry(if is_one_view {
                    String::new()
                } else {
                    info.name.clone()
                })
                .or_insert_with(new);
            followed.periods.push((
                period.clone(),
                Parts {
                    view: number,
                    own_routes,
                },
            ));
            let own_peers = own_routes
                .into_iter()
                .flat_map(|loc_rib| summary.peers(loc_rib))
                .filter(|peer| is_router(peer));
            followed.peers.extend(
                summary
                    .peers(number)
                    .chain(own_peers)
                    .map(|peer| ((peer.name, peer.asn), peer.clone())),
            );
            followed.info = info;
            for family in selection.families.in_view(&snapshot) {
                let named = |gap: Gap| {
                    if is_one_view {
                        gap
                    } else {
                        Gap {
                            reason: format!("{}: {}", snapshot.label(), gap.reason),
                            ..gap
                        }
                    }
                };
                self.gaps.extend(
                    summary
                        .doubts((number, family), period.times[1])
                        .into_iter()
                        .map(named),
                );
            }
        }
        Ok(())
    }

    fn plan(&mut self, listing: &Listing, selection: &Selection) -> Result<(), ArchiveError> {
        self.gaps = listing.holes(self.times)?;
        let lack = Gap::within(self.gaps.clone(), self.times)
            .pop()
            .map(|gap| format!("from {} to {}, {}", gap.from, gap.until, gap.reason));
        let mut refusal = None;
        let mut run = None;
        for period in listing.periods(self.times, self.after.as_ref())? {
            let summary = period.summary_for(&selection.views)?;
            let [from, until] = period.times;
            self.changes_of_state.extend(summary.changes_of_state());
            let own_run = period.files[0].name.run;
            if run
                .replace(own_run)
                .is_some_and(|earlier| earlier != own_run)
            {
                self.restarts.push(from);
            }
            if period.table.is_none() {
                self.gaps.push(Gap {
                    from,
                    until,
                    reason: "there is no whole table, so what was replaced may not be known".into(),
                });
            }
            if let Some(from) = period.first_hole {
                let reason =
                    "earlier changes are lost, so the table is not known until the next whole one";
                self.gaps.push(Gap {
                    from,
                    until,
                    reason: reason.into(),
                });
            }
            if let Err(cause) = self.follow(selection, &Arc::new(period), &summary) {
                self.gaps.push(Gap {
                    from,
                    until,
                    reason: cause.to_string(),
                });
                refusal = Some(cause);
            }
        }
        self.gaps = Gap::within(std::mem::take(&mut self.gaps), self.times);
        refusal
            .filter(|_| self.views.is_empty())
            .map_or(Ok(()), |refusal| {
                Err(unless_unknown(refusal, lack.as_deref()).into())
            })
    }

    fn snapshot(&self, followed: &Followed) -> (Snapshot, Peers) {
        let mut builder = CatalogBuilder::new(self.times[1]);
        let mut info = followed.info.clone();
        let mut of_view = PeerNumbers::default();
        let mut of_own_routes = PeerNumbers::default();
        info.monitored
            .iter_mut()
            .for_each(|source| source.siblings = [None; 5]);
        let view = builder.add_view(info);
        builder.add_view(ViewInfo::named(""));
        for ((&key, record), peer) in followed.peers.iter().zip((0..).map_while(PeerId::at)) {
            builder.add_peer(view, peer, record.facts());
            of_view.insert(key, peer);
            if is_router(record) {
                of_own_routes.insert(key, peer);
            }
        }
        let stored = Stored {
            catalog: builder.finish(DefaultRouter::Absent),
            tables: Box::new(NoTables),
            rpki: self.rpki.clone(),
        };
        (
            stored.snapshots(vec![view.into()], Aspect::Alone).first(),
            Peers {
                of_view: of_view.into(),
                of_own_routes: of_own_routes.into(),
            },
        )
    }

    /// A walk for each view and family of the request that it was made for.
    pub fn walks(
        self: &Arc<Changes>,
        selection: &Selection,
    ) -> impl Iterator<Item = ViewHistory> + Send + use<> {
        let is_sent = |family: &&Family| {
            self.after
                .is_some_and(|after| after.prefix.family() != **family)
        };
        let families = selection.families.list().iter().skip_while(is_sent);
        let scopes: Vec<Scope> = families
            .map(|&family| selection.query.scope(family))
            .collect();
        let all = self.clone();
        self.views
            .keys()
            .cloned()
            .collect::<Vec<_>>()
            .into_iter()
            .flat_map(move |name| {
                let followed = &all.views[&name];
                let (snapshot, peers) = all.snapshot(followed);
                let of_family = |scope: &Scope| {
                    let after = all
                        .after
                        .filter(|after| after.prefix.family() == scope.family);
                    let walk = Walk::new(
                        followed.periods.clone(),
                        all.times,
                        after,
                        Searched::new(scope.clone()),
                        all.extent.clone(),
                        peers.clone(),
                    );
                    ViewHistory {
                        family: scope.family,
                        snapshot: snapshot.clone(),
                        source: Box::new(ChangesAhead::Direct(Box::new(walk), 0)),
                    }
                };
                Vec::from_iter(scopes.iter().map(of_family))
            })
    }
}

impl Archive {
    /// The changes through `until` in the views of a selection. Without `from`, they begin with the archive.
    pub fn changes(
        &self,
        selection: &Selection,
        (from, until): (Option<Time>, Time),
        after: Option<Place>,
        rpki: Rpki,
    ) -> Result<Changes, ArchiveError> {
        let extent = Extent::of(selection);
        self.plan([from.unwrap_or_default(), until], &extent, |listing| {
            let begins = listing.start()?;
            if until < begins {
                return Err(ArchiveError::Before {
                    asked: until,
                    begins,
                });
            }
            let times = [from.unwrap_or(begins), until];
            let mut changes = Changes {
                times,
                gaps: Vec::new(),
                restarts: Vec::new(),
                changes_of_state: Vec::new(),
                after,
                extent: extent.clone(),
                views: BTreeMap::new(),
                rpki: rpki.clone(),
            };
            changes.plan(listing, selection)?;
            Ok(changes)
        })
    }
}
