//! Brings the validity of paths in line with new ROAs, step by step.
//!
//! A path carries its validity. So dumps pay nothing for it, its counts are kept like any other, and
//! a change of it reaches the change feed as any change does.

use std::sync::Arc;

use super::Writer;
use crate::{Afi, AttrId, Destination, Prefix, Roas, Span, Validity, Verifier, ViewId};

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
        let changed = old
            .zip(new.as_deref())
            .and_then(|(old, new)| old.differences(new, MOST_PREFIXES));
        RoaUpdate {
            roas: new,
            changed: changed.map_or_else(everything, Arc::from),
        }
    }
}

/// The paths of one view that are still to be checked.
pub(super) struct Revalidation {
    view: ViewId,
    prefixes: Arc<[Prefix]>,
    /// How many of those have been begun.
    begun: usize,
    /// What is left inside the last of them.
    rest: Option<Span>,
}

impl Revalidation {
    fn next_span(&mut self) -> Option<Span> {
        self.rest
            .take()
            .filter(|rest| !rest.is_empty())
            .or_else(|| {
                self.begun += 1;
                self.prefixes
                    .get(self.begun - 1)
                    .map(|&prefix| Span::inside(prefix.into()))
            })
    }
}

impl Writer {
    pub fn set_roas(&mut self, update: RoaUpdate) {
        self.catalog.has_roas = update.roas.is_some();
        self.roas = update.roas;
        for view in 0..self.contents.len() as u32 {
            self.queue_revalidation(ViewId(view), Some(update.changed.clone()));
        }
    }

    /// Returns the old one.
    pub fn change_verifier(&mut self, change: impl FnOnce(&mut Verifier)) -> Arc<Verifier> {
        let old = self.catalog.verifier.clone();
        change(Arc::make_mut(&mut self.catalog.verifier));
        self.catalog.verified_since = self.catalog.version + 1;
        for view in 0..self.contents.len() as u32 {
            self.touch_all(ViewId(view));
        }
        self.watches.note_new_verifier();
        old
    }

    /// `None` is the whole view.
    pub(super) fn queue_revalidation(&mut self, view: ViewId, prefixes: Option<Arc<[Prefix]>>) {
        if self.catalog.view(view).paths() > 0 {
            let prefixes = prefixes.unwrap_or_else(everything);
            self.revalidations.push_back(Revalidation {
                view,
                prefixes,
                begun: 0,
                rest: None,
            });
        }
    }

    /// Takes one short step. Returns `false` if there was nothing to do.
    pub(super) fn revalidate(&mut self) -> bool {
        const MOST_WORK: usize = 4096;
        /// A seek or a change, against the check of one path.
        const HEAVY: usize = 8;
        let Some(mut job) = self.revalidations.pop_front() else {
            return false;
        };
        let (mut paths, mut work) = (Vec::new(), 0);
        while work < MOST_WORK {
            let Some(span) = job.next_span() else {
                return true;
            };
            let table = self.contents[job.view.index()]
                .tables
                .get(span.first.family());
            job.rest = Some(table.read(span, MOST_WORK / HEAVY, &mut paths));
            work += HEAVY + paths.len();
            for path in paths.drain(..) {
                let validity = self.validity_of(job.view, path.prefix, path.attrs);
                if validity != path.validity {
                    self.set_validity(job.view, &path, validity);
                    work += HEAVY;
                }
            }
        }
        self.revalidations.push_front(job);
        true
    }

    #[inline(always)]
    pub(super) fn validity_of(&self, view: ViewId, prefix: Destination, attrs: AttrId) -> Validity {
        // ROAs are about the Internet, which has unicast routes.
        let Some(roas) = self.roas.as_ref().filter(|_| prefix.family().is_unicast()) else {
            return Validity::Unchecked;
        };
        let view = if view == ViewId::REFUSED {
            ViewId::DEFAULT
        } else {
            view
        };
        roas.validate(
            prefix.ip(),
            self.attrs.get(attrs).as_path(),
            self.catalog.view(view).info.local_as,
        )
    }
}
