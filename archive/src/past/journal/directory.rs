//! Decides which events a reader needs to find a view by its name.

use std::collections::HashMap;

use super::Dated;
use super::events::{Event, ViewRecord};

#[derive(Default)]
pub struct Directory {
    pub events: Vec<Dated>,
    /// What the last of those says of each view.
    views: HashMap<u32, ViewRecord>,
}

impl Directory {
    /// Takes the next event. One that belongs in a section is given back, with the number of its view.
    pub fn offer(&mut self, dated: Dated) -> Option<(u32, Dated)> {
        match &dated.2 {
            Event::View(view, record)
                if self
                    .views
                    .get(view)
                    .is_some_and(|last| last.is_named_as(record)) =>
            {
                return Some((*view, dated));
            }
            Event::Peer(view, ..) | Event::PeerGone(view, _) | Event::Marked(view, ..) => {
                return Some((*view, dated));
            }
            Event::View(view, record) => _ = self.views.insert(*view, ViewRecord::clone(record)),
            Event::ViewGone(view, _) => _ = self.views.remove(view),
            _ => {}
        }
        self.events.push(dated);
        None
    }
}
