//! After a peer has gone, the router takes a while to report the best paths that replace that peer's.

use std::time::Duration;

use rib::{Family, RibKind};

use super::instance::Instance;
use crate::Context;

/// A Loc-RIB that stays short for this long lacks those prefixes on purpose, as when their next hop is unreachable.
const PATIENCE: Duration = Duration::from_secs(5);

#[derive(Clone, Copy, Default, PartialEq, Eq)]
pub(super) enum Reselection {
    #[default]
    Done,
    /// Entries have just gone.
    Begun,
    /// The Loc-RIB has lacked this many of the accepted prefixes since this time.
    Lacking(u64, Duration),
}

impl Instance {
    /// Says whether the router is still at it.
    pub fn follow_reselection(&mut self, context: &mut Context<'_>) -> bool {
        if self.reselection == Reselection::Done {
            return false;
        }
        let catalog = context.out.catalog();
        let prefixes = |kind, family| {
            self.sent_view(kind)
                .map_or(0, |view| catalog.view(view).table(family).prefixes())
        };
        let lacking_in = |family: Family| match prefixes(RibKind::LocRib, family) {
            0 if !family.is_unicast() || self.is_unmonitored(RibKind::LocRib, family) => 0,
            best => prefixes(RibKind::PostPolicy, family).saturating_sub(best),
        };
        let (lacking, now) = (Family::ALL.map(lacking_in).iter().sum(), context.now.uptime);
        self.reselection = match self.reselection {
            Reselection::Lacking(before, since) if before == lacking && now >= since + PATIENCE => {
                Reselection::Done
            }
            // Until the sweep is over, the counts include what has gone.
            _ if lacking == 0 && !catalog.is_sweeping() => Reselection::Done,
            unchanged @ Reselection::Lacking(before, _) if before == lacking => unchanged,
            _ => Reselection::Lacking(lacking, now),
        };
        self.reselection != Reselection::Done
    }
}
