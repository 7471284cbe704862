//! How a snapshot gets at its paths: by a lease on their history, and during a step the present table.

use std::sync::Arc;

use crate::attrs::AttrPages;
use crate::history::Lease;
use crate::past::{Lost, Past, Present, Recalled, Undone};
use crate::{AttrId, Attrs, Demand, Excerpt, Family, PerFamily, Rib, Span, Stored, ViewId};

/// A view and its companion, as they were.
struct Reading {
    family: Family,
    pasts: [Past; 2],
}

/// A clone has the same leases, and reads on its own.
#[derive(Default)]
pub(crate) struct Access {
    /// `None` if the snapshot has only counters.
    pub rib: Option<Rib>,
    pub leases: PerFamily<Option<Arc<Lease>>>,
    /// Whether its lease was made for it, so that it may narrow that.
    owns_lease: bool,
    /// `None` between steps.
    pages: Option<AttrPages>,
    reading: Option<Box<Reading>>,
    /// Where the paths are instead, if they are of a past time.
    pub stored: Option<Arc<Stored>>,
    /// Which of those its walk needs. `None` is all.
    pub demand: Option<Arc<Demand>>,
    /// Those that a [`Replay`](crate::Replay) is at.
    pub replayed: Option<Box<Excerpt>>,
}

impl Clone for Access {
    fn clone(&self) -> Access {
        Access {
            stored: self.stored.clone(),
            ..Access::new(self.rib.clone(), self.leases.clone())
        }
    }
}

impl Access {
    pub fn new(rib: Option<Rib>, leases: PerFamily<Option<Arc<Lease>>>) -> Access {
        Access {
            rib,
            leases,
            ..Access::default()
        }
    }

    pub fn of_stored(stored: Arc<Stored>) -> Access {
        Access {
            stored: Some(stored),
            ..Access::default()
        }
    }

    #[inline(always)]
    pub fn attrs(&self, id: AttrId) -> Attrs<'_> {
        match &self.pages {
            Some(pages) if !id.is_copy() => pages.get(id),
            _ => self.copied_attrs(id),
        }
    }

    #[inline(never)]
    fn copied_attrs(&self, id: AttrId) -> Attrs<'_> {
        let copy = self
            .reading
            .iter()
            .flat_map(|reading| &reading.pasts)
            .find_map(|past| past.copied_attrs(id));
        let copy = copy.or_else(|| self.replayed.as_ref()?.attrs(id));
        debug_assert!(
            copy.is_some(),
            "the attributes of a path are read outside a step"
        );
        copy.unwrap_or(Attrs::read(&[]))
    }

    /// Reads its stored table anew, as far as a walk needs that.
    pub fn narrow_to(&mut self, demand: Demand) {
        self.demand = Some(Arc::new(demand));
        self.reading = None;
    }

    #[inline(always)]
    pub fn is_census(&self) -> bool {
        matches!(self.demand.as_deref(), Some(Demand::Census(..)))
    }

    pub fn pages(&self) -> Option<&AttrPages> {
        self.pages.as_ref()
    }

    /// The same, where a step must be under way.
    #[inline(always)]
    pub fn open_pages(&self) -> Result<&AttrPages, Lost> {
        self.pages.as_ref().ok_or(Lost::NoPaths)
    }

    /// Begins a step, unless one is under way. Says whether the handles of the last are void.
    pub fn resume(&mut self, family: Family, views: [Option<ViewId>; 2]) -> Result<bool, Lost> {
        let is_open = self.pages.is_some()
            && self
                .reading
                .as_ref()
                .is_some_and(|reading| reading.family == family);
        if is_open {
            Ok(false)
        } else {
            self.fetch(family, views)
        }
    }

    #[cold]
    fn recall(&mut self, family: Family, views: [Option<ViewId>; 2]) -> Result<bool, Lost> {
        let stored = self.stored.as_ref().ok_or(Lost::NoPaths)?;
        let demand = self.demand.as_deref().unwrap_or(&Demand::All);
        let past = |number: u32| match views[number as usize] {
            Some(view) => Past::Recalled(Box::new(Recalled::new(
                stored.clone(),
                view,
                family,
                number,
                demand,
            ))),
            None => Past::Undone(Undone::new(family, 0, number)),
        };
        self.reading.take_if(|reading| reading.family != family);
        self.reading.get_or_insert_with(|| {
            Box::new(Reading {
                family,
                pasts: [0, 1].map(past),
            })
        });
        self.pages = Some(AttrPages::default());
        Ok(false)
    }

    fn fetch(&mut self, family: Family, views: [Option<ViewId>; 2]) -> Result<bool, Lost> {
        let (Some(rib), Some(lease)) = (&self.rib, &self.leases[family]) else {
            return self.recall(family, views);
        };
        let (presents, pages) = rib.read(|table| {
            let mut present = |view: ViewId| Present {
                tables: table.tables(view).clone_for(family),
                log: table.history().log_since((view, family), lease.version),
            };
            let presents = views.map(|view| view.map(&mut present));
            let is_kept = !lease.is_revoked();
            is_kept
                .then(|| (presents, table.pages().clone()))
                .ok_or(Lost::NoRoom)
        })?;

        self.reading.take_if(|reading| reading.family != family);
        let past = |number| Past::Undone(Undone::new(family, lease.version, number));
        let begin = || {
            Box::new(Reading {
                family,
                pasts: [0, 1].map(past),
            })
        };
        let mut has_changed = false;
        for (past, present) in self
            .reading
            .get_or_insert_with(begin)
            .pasts
            .iter_mut()
            .zip(presents)
        {
            has_changed |= present.map_or(Ok(false), |present| past.resume(present, &pages))?;
        }
        self.pages = Some(pages);
        Ok(has_changed)
    }

    /// Ends a step. Says whether its handles are void.
    pub fn pause(&mut self) -> bool {
        self.pages = None;
        let pasts = self
            .reading
            .iter_mut()
            .flat_map(|reading| &mut reading.pasts);
        pasts.fold(false, |are_void, past| past.pause() | are_void)
    }

    /// The view and its companion, during a step.
    pub fn pasts(&self) -> Result<&[Past; 2], Lost> {
        self.reading
            .as_ref()
            .map(|reading| &reading.pasts)
            .ok_or(Lost::NoPaths)
    }

    pub fn pasts_mut(&mut self) -> Result<(&mut [Past; 2], &AttrPages), Lost> {
        let pasts = self.reading.as_mut().map(|reading| &mut reading.pasts);
        pasts.zip(self.pages.as_ref()).ok_or(Lost::NoPaths)
    }

    /// Another for some of its views, which are in order. It does not keep the leases of this one alive.
    pub fn restricted_to(&self, views: &Arc<[ViewId]>) -> Access {
        let Some(rib) = &self.rib else {
            return Access::default();
        };
        let leases = rib.read(|table| {
            PerFamily::from_fn(|family| {
                let lease = self.leases[family].as_ref()?;
                Some(if lease.is_revoked() {
                    lease.clone()
                } else {
                    table
                        .history()
                        .lease(lease.version, views.clone(), Span::all(family))
                })
            })
        });
        Access::new(Some(rib.clone()), leases)
    }

    /// Gives up all prefixes outside `span`, also for the clones that are made of it from now on.
    pub fn narrow(&mut self, span: Span, views: impl Iterator<Item = ViewId>) {
        let (Some(rib), Some(lease)) = (&self.rib, &mut self.leases[span.first.family()]) else {
            return;
        };
        if self.owns_lease {
            *lease.span.lock() = span;
            return;
        }
        let mut views: Vec<ViewId> = views.collect();
        views.sort_unstable();
        rib.read(|table| {
            if !lease.is_revoked() {
                *lease = table.history().lease(lease.version, views.into(), span);
                self.owns_lease = true;
            }
        });
    }
}
