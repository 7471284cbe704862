//! What a reader holds of the table between its steps: a version, and the prefixes that it has yet to read.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;

use super::TableId;
use crate::{Family, Span, ViewId};

/// While it lives, the history keeps the changes after its version to its prefixes.
pub(crate) struct Lease {
    pub version: u64,
    /// In order.
    pub views: Arc<[ViewId]>,
    pub family: Family,
    /// It only ever narrows.
    pub span: Mutex<Span>,
    is_revoked: AtomicBool,
}

impl Lease {
    /// Whether changes that it needs were given up for lack of room.
    pub fn is_revoked(&self) -> bool {
        self.is_revoked.load(Ordering::Relaxed)
    }

    pub(super) fn revoke(&self) {
        self.is_revoked.store(true, Ordering::Relaxed);
    }

    pub(super) fn need(&self) -> Need {
        Need {
            since: self.version,
            span: *self.span.lock(),
        }
    }
}

/// What one lease needs of a table.
#[derive(Clone, Copy)]
pub(super) struct Need {
    pub since: u64,
    pub span: Span,
}

impl Need {
    /// Whether it may include a change up to this version in this span.
    pub fn touches(self, version: u64, span: Span) -> bool {
        version > self.since && self.span.overlaps(span)
    }
}

#[derive(Default)]
pub(super) struct Leases(Vec<Weak<Lease>>);

impl Leases {
    pub fn grant(&mut self, version: u64, views: Arc<[ViewId]>, span: Span) -> Arc<Lease> {
        // Most end before the next begins.
        while self.0.pop_if(|lease| lease.strong_count() == 0).is_some() {}
        if self.0.len() == self.0.capacity() {
            self.forget_ended();
            self.0.reserve(self.0.len());
        }
        let family = span.first.family();
        let lease = Arc::new(Lease {
            version,
            views,
            family,
            span: Mutex::new(span),
            is_revoked: AtomicBool::new(false),
        });
        self.0.push(Arc::downgrade(&lease));
        lease
    }

    pub fn adopt(&mut self, others: &mut Leases) {
        self.0.append(&mut others.0);
    }

    pub fn forget_ended(&mut self) {
        self.0.retain(|lease| lease.strong_count() > 0);
    }

    pub fn all(&self) -> impl Iterator<Item = Arc<Lease>> {
        self.0
            .iter()
            .filter_map(Weak::upgrade)
            .filter(|lease| !lease.is_revoked())
    }

    pub fn of(&self, (view, family): TableId) -> impl Iterator<Item = Arc<Lease>> {
        self.all()
            .filter(move |lease| lease.family == family && lease.views.binary_search(&view).is_ok())
    }

    pub fn needs(&self, table: TableId) -> Vec<Need> {
        self.of(table).map(|lease| lease.need()).collect()
    }
}
