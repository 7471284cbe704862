//! Brings the validity of paths in line with new ROAs, step by step.
//!
//! A path carries its validity. So dumps pay nothing for it, its counts are kept like any other, and
//! a change of it reaches the change feed as any change does.

use std::ops::ControlFlow;
use std::sync::Arc;

use crate::{Afi, PathKey, Prefix, Rib, Roas, Validity, ViewId};

/// With more changed prefixes than this, a walk of everything is quicker than a seek for each.
const MOST_PREFIXES: usize = 20_000;

/// New ROAs, and where they differ from those before. Working that out needs no lock.
pub struct RoaUpdate {
    roas: Option<Arc<Roas>>,
    changed: Arc<[Prefix]>,
}

fn everything() -> Arc<[Prefix]> {
    Afi::ALL.map(Prefix::default_route).into()
}

impl RoaUpdate {
    /// From `old`, which must be the table's present set, to `new`. `None` is no set at all.
    pub fn new(old: Option<&Roas>, new: Option<Arc<Roas>>) -> RoaUpdate {
        let changed = old.zip(new.as_deref()).and_then(|(old, new)| old.differences(new, MOST_PREFIXES));
        RoaUpdate { roas: new, changed: changed.map_or_else(everything, Arc::from) }
    }
}

/// The paths of one view that are still to be checked.
pub(crate) struct Revalidation {
    view: ViewId,
    prefixes: Arc<[Prefix]>,
    /// The place of the present prefix, and the next path inside it.
    next: (usize, Option<PathKey>),
}

impl Rib {
    /// The present ROAs.
    pub fn roas(&self) -> Option<&Arc<Roas>> {
        self.roas.as_ref()
    }

    /// Validates new paths by other ROAs from now on, and leaves those that are there to [`sweep`](Self::sweep).
    pub fn set_roas(&mut self, update: RoaUpdate) {
        self.roas = update.roas;
        let views: Vec<ViewId> = self.views().map(|(id, _)| id).chain([ViewId::REFUSED]).collect();
        views.into_iter().for_each(|view| self.queue_revalidation(view, Some(update.changed.clone())));
    }

    /// `None` is the whole view.
    pub(crate) fn queue_revalidation(&mut self, view: ViewId, prefixes: Option<Arc<[Prefix]>>) {
        if self.view(view).paths() > 0 {
            self.revalidations.push_back(Revalidation {
                view,
                prefixes: prefixes.unwrap_or_else(everything),
                next: (0, None),
            });
        }
    }

    /// Takes one short step. Returns `false` if there was nothing to do.
    pub(crate) fn revalidate(&mut self) -> bool {
        const MOST_WORK: usize = 4096;
        /// A seek or a change, against the check of one path.
        const HEAVY: usize = 8;
        let Some(mut job) = self.revalidations.pop_front() else { return false };
        let (view, mut work, mut altered) = (self.view(job.view), 0, Vec::new());
        while let Some(&prefix) = job.prefixes.get(job.next.0).filter(|_| work < MOST_WORK) {
            let from = job.next.1.take().unwrap_or(PathKey::first(prefix));
            let _ = view.table(prefix.afi()).visit_through(from, prefix.last_inside(), |path| {
                if work >= MOST_WORK {
                    job.next.1 = Some(path.key());
                    return ControlFlow::Break(());
                }
                let validity = self.validity_of(job.view, path.prefix, path.attrs);
                work += if validity == path.validity { 1 } else { HEAVY };
                altered.extend((validity != path.validity).then_some((path, validity)));
                ControlFlow::Continue(())
            });
            (job.next.0, work) = (job.next.0 + usize::from(job.next.1.is_none()), work + HEAVY);
        }
        altered.into_iter().for_each(|(path, validity)| self.set_validity(job.view, &path, validity));
        if job.next.0 < job.prefixes.len() {
            self.revalidations.push_front(job);
        }
        true
    }

    #[inline]
    pub(crate) fn validity_of(&self, view: ViewId, prefix: Prefix, attrs: crate::AttrId) -> Validity {
        let Some(roas) = &self.roas else { return Validity::Unchecked };
        let view = if view == ViewId::REFUSED { ViewId::DEFAULT } else { view };
        roas.validate(prefix, self.attrs.get(attrs).as_path(), self.view(view).info.local_as)
    }
}
