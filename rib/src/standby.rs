//! What readers see of the table, and a copy of that for while the writer is busy for long.
//!
//! Striking a full peer's paths takes tens of milliseconds, and it is one change. Tables and pages are copy-on-write, so
//! a copy of all takes a moment. Readers go on in that, and the history takes over their leases afterwards.

use std::sync::Arc;

use crate::attrs::AttrPages;
use crate::history::History;
use crate::table::Tables;
use crate::writer::Writer;
use crate::{Catalog, Memory, Roas, ViewId};

/// The writer or its standby, as far as a reader needs it.
pub(crate) trait Readable {
    /// That which a new snapshot shows. It may be older than the tables, whose history then reaches back to it.
    fn shown(&self) -> &Catalog;
    fn tables(&self, view: ViewId) -> &Tables;
    fn pages(&self) -> &AttrPages;
    fn roas(&self) -> Option<Arc<Roas>>;
    fn memory(&self) -> Memory;
    fn history(&mut self) -> &mut History;
}

impl Readable for Writer {
    fn memory(&self) -> Memory {
        let (changes, history_bytes) = self.history.recent_size(&self.attrs);
        Memory {
            parts: self.attrs.parts(),
            set_bytes: self.attrs.page_bytes(),
            index_bytes: self.attrs.index_bytes(),
            changes,
            history_bytes,
        }
    }

    fn shown(&self) -> &Catalog {
        self.before_turn.as_ref().unwrap_or(&self.catalog)
    }

    fn tables(&self, view: ViewId) -> &Tables {
        &self.contents[view.index()].tables
    }

    fn pages(&self) -> &AttrPages {
        &self.attrs.pages
    }

    fn roas(&self) -> Option<Arc<Roas>> {
        self.roas.clone()
    }

    fn history(&mut self) -> &mut History {
        &mut self.history
    }
}

pub(crate) struct Standby {
    catalog: Catalog,
    /// By view.
    tables: Vec<Tables>,
    pages: AttrPages,
    roas: Option<Arc<Roas>>,
    memory: Memory,
    pub history: History,
}

impl Standby {
    pub fn of(writer: &Writer) -> Standby {
        let tables = writer.contents.iter().map(|view| view.tables.clone());
        Standby {
            catalog: writer.shown().clone(),
            tables: tables.collect(),
            pages: writer.attrs.pages.clone(),
            roas: writer.roas.clone(),
            memory: writer.memory(),
            history: writer.history.copy_for_readers(),
        }
    }
}

impl Readable for Standby {
    fn memory(&self) -> Memory {
        self.memory
    }

    fn shown(&self) -> &Catalog {
        &self.catalog
    }

    fn tables(&self, view: ViewId) -> &Tables {
        &self.tables[view.index()]
    }

    fn pages(&self) -> &AttrPages {
        &self.pages
    }

    fn roas(&self) -> Option<Arc<Roas>> {
        self.roas.clone()
    }

    fn history(&mut self) -> &mut History {
        &mut self.history
    }
}
