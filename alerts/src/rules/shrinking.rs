//! Peers whose tables have shrunk.

use std::collections::{BTreeMap, HashSet};
use std::time::Duration;

use rib::{Completeness, Family, Peer, Time};
use serde::{Deserialize, Serialize};

use super::sessions::RouterNames;
use super::{Context, Sessions};
use crate::paths::Finding;
use crate::site::{SessionName, Site};
use crate::stored::Text;
use crate::symptom::{Key, Symptom};
use crate::{Kind, Observation, Severity};

/// A table that has been smaller for so long has its new size.
const PEAK_TIME: Duration = Duration::from_secs(3600);
/// A leak may take so long to leave.
const LEAVING_TIME: Duration = Duration::from_secs(60);
/// A small peer loses a share of its table every day.
const LEAST_LOSS: u64 = 20;

#[derive(Clone, Copy, Serialize, Deserialize)]
struct Peak {
    paths: u64,
    /// When it last had so many.
    time: Time,
    is_shrunk: bool,
}

#[derive(Clone, Default, Serialize, Deserialize)]
struct Table {
    /// By the keyword of each family that has had paths.
    peaks: BTreeMap<String, Peak>,
    /// Until then a lack of paths means nothing.
    loading_until: Time,
    /// Until then more paths may be a leak, whose end is no loss.
    leaking_until: Time,
}

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Peaks(BTreeMap<String, BTreeMap<Text<SessionName>, Table>>);

fn key_of(site: &str, name: SessionName, family: &str) -> Key {
    Key::new(
        Kind::TableShrank,
        format_args!("{family} of {name} at {site}"),
    )
}

/// The peers that are themselves at fault for some of their paths.
fn offenders(site: &Site<'_>) -> HashSet<SessionName> {
    let mut offenders = HashSet::new();
    for (finding, entry) in site.tallies.iter().flat_map(|tally| &tally.offences) {
        let at_fault = entry.holders.iter().filter(|holder| match finding {
            Finding::Leak { by, is_near, .. } => *is_near || *by == holder.source.asn,
            Finding::ForeignOrigin(_) | Finding::MoreSpecific(..) => true,
            Finding::Route(..) | Finding::Watch(_) => false,
        });
        offenders.extend(at_fault.map(|holder| holder.source.name));
    }
    offenders
}

fn raise(
    context: &mut Context<'_>,
    site: &str,
    peer: &Peer,
    family: Family,
    [peak, paths]: [u64; 2],
) {
    let now = context.now;
    let name = SessionName::of(peer);
    let text = format!("its {family} table went from {peak} paths to {paths}");
    let symptom = context
        .symptoms
        .raise(key_of(site, name, family.keyword()), || {
            let neighbor = context.settings.name_of(peer.asn());
            let summary = format!("{name} in {neighbor} sends fewer routes to {site}: {text}");
            let of_as = Key::new(Kind::TableShrank, format_args!("AS{}", peer.asn()));
            Symptom::new(Kind::TableShrank, Severity::Warning, now, summary)
                .doubted()
                .akin_to(vec![of_as])
        });
    symptom.observe(Observation {
        peer: Some(name.address),
        peer_as: Some(peer.asn()),
        ..Observation::at(now, site, text)
    });
}

impl Table {
    fn look(
        &mut self,
        context: &mut Context<'_>,
        site: &str,
        peer: &Peer,
        family: Family,
        paths: u64,
    ) {
        let now = context.now;
        let may_grow = now >= self.leaking_until;
        let present = Peak {
            paths,
            time: now,
            is_shrunk: false,
        };
        let Some(peak) = self.peaks.get_mut(family.keyword()) else {
            self.peaks
                .extend((paths > 0 && may_grow).then(|| (family.keyword().into(), present)));
            return;
        };
        let is_sure = now >= self.loading_until;
        let loss = peak.paths.saturating_sub(paths);
        let percent = loss * 100 / peak.paths.max(1);
        let most = u64::from(context.settings.shrink_percent);
        let was_shrunk = peak.is_shrunk;
        if paths >= peak.paths && may_grow || is_sure && now >= peak.time + PEAK_TIME {
            *peak = present;
        } else if !was_shrunk && is_sure && loss >= LEAST_LOSS && percent >= most {
            peak.is_shrunk = true;
            peak.time = now;
            raise(context, site, peer, family, [peak.paths, paths]);
        } else if 2 * percent < most {
            peak.is_shrunk = false;
        }
        if was_shrunk && !peak.is_shrunk {
            context
                .symptoms
                .clear(&key_of(site, SessionName::of(peer), family.keyword()), now);
        }
    }

    fn clear(&mut self, context: &mut Context<'_>, site: &str, name: SessionName) {
        for (family, peak) in self.peaks.iter_mut().filter(|(_, peak)| peak.is_shrunk) {
            peak.is_shrunk = false;
            context
                .symptoms
                .clear(&key_of(site, name, family), context.now);
        }
    }
}

impl Peaks {
    pub fn await_routes(&mut self, site: &str, until: Time) {
        for table in self
            .0
            .get_mut(site)
            .into_iter()
            .flat_map(BTreeMap::values_mut)
        {
            table.loading_until = until;
        }
    }

    pub fn forget_site(&mut self, context: &mut Context<'_>, site: &str) {
        for (Text(name), mut table) in self.0.remove(site).unwrap_or_default() {
            table.clear(context, site, name);
        }
    }

    pub fn look(
        &mut self,
        context: &mut Context<'_>,
        site: &Site<'_>,
        sessions: &Sessions,
        names: &RouterNames<'_>,
    ) {
        let now = context.now;
        let tables = self.0.entry(site.name.clone()).or_default();
        tables.retain(|&Text(name), table| {
            let is_up = sessions.is_up(&site.name, name);
            if !is_up {
                table.loading_until = now + context.settings.timing.settle_time;
            }
            // A session that is down is the worse news, and one that is forgotten none.
            if !is_up && !sessions.is_unheard(&site.name, name) {
                table.clear(context, &site.name, name);
            }
            is_up
                || table
                    .peaks
                    .values()
                    .any(|peak| now < peak.time + PEAK_TIME || peak.is_shrunk)
        });
        let offenders = offenders(site);
        let is_lossy = site.peers.caveats().contains(rib::Caveat::LimitReached);
        for (id, peer) in site.peers.neighbors() {
            let name = SessionName::of(peer);
            // What our routers send each other moves with their best paths.
            let is_mirrored =
                site.peers.router().is_some() && names.contains_key(&peer.router_id());
            if is_mirrored || is_lossy || !sessions.is_up(&site.name, name) {
                continue;
            }
            let table = tables.entry(Text(name)).or_default();
            if offenders.contains(&name) {
                table.leaking_until = now + LEAVING_TIME;
            }
            if matches!(
                site.peers.progress_of(peer),
                Completeness::Loading | Completeness::Stale
            ) {
                table.loading_until = table.loading_until.max(now + Time::TICK);
            }
            for family in Family::ALL {
                if let Some(paths) = site.peers.accepted(id, family) {
                    table.look(context, &site.name, peer, family, paths);
                }
            }
        }
    }
}
