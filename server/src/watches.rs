//! The watches of the configuration, with their counts.
//!
//! The table counts in every view. Which views a watch is about is decided when it is read, as for a request, since
//! `default` and the name of a router may stand for another view at any time.

use std::collections::{HashMap, HashSet};
use std::sync::Arc;

use parking_lot::Mutex;
use rib::{
    Aspect, Catalog, Caveat, Completeness, Count, Members, Reason, Rib, RibKind, Sink, Status,
    WatchCounts, WatchList,
};

use crate::settings::Watch;

#[derive(Default)]
struct State {
    /// In the table's order.
    watches: Vec<Arc<Watch>>,
    /// Those that the table was last told, in the same order.
    members: Vec<Members>,
    /// How many paths have entered each, by its name.
    entered: HashMap<String, u64>,
}

#[derive(Default)]
pub struct Watches(Mutex<State>);

/// One watch at one instant.
pub struct Reading {
    pub watch: Arc<Watch>,
    pub entered: u64,
    /// `None` if that is not known.
    pub count: Option<Count>,
    /// The worst of its views.
    pub state: Completeness,
    pub reason: Reason,
}

/// What a watch has in its views. `entered` is only what is new.
fn read(watch: &Arc<Watch>, counts: &WatchCounts, catalog: &Catalog) -> Reading {
    let unknown = |state, text: String| Reading {
        watch: watch.clone(),
        entered: 0,
        count: None,
        state,
        reason: Reason::doubt(Caveat::NotCounted, text),
    };
    let selections = watch
        .selection
        .check_filter(catalog)
        .and_then(|()| watch.selection.views.choose(catalog));
    let selections = match selections {
        Ok(selections) => selections,
        Err(refusal) => return unknown(Completeness::Incomplete, refusal.to_string()),
    };
    let together = counts.prefixes_in(&Members::new(catalog, &selections));
    let is_counting = counts.is_counting || selections.len() > 1 && together.is_none();
    let mut count = Count::default();
    let mut entered = 0;
    let mut statuses = Vec::new();
    for selection in selections {
        let has_own_routes = selection.is_alias()
            && catalog.view(selection.id()).kind() == Some(RibKind::PostPolicy);
        let watched = if has_own_routes {
            counts.with_own_routes(catalog, selection.id(), watch.family())
        } else {
            counts.in_view(selection.id())
        };
        count.paths += watched.paths;
        count.prefixes += watched.prefixes;
        entered += watched.entered;
        statuses.push(query::status(
            &catalog.snapshot_of(selection, Aspect::Routes),
            watch.family(),
        ));
    }
    count.prefixes = together.unwrap_or(count.prefixes);
    match query::worst(statuses) {
        _ if is_counting => Reading {
            entered,
            ..unknown(Completeness::Loading, "it is being counted anew".into())
        },
        None => unknown(Completeness::Loading, "there is no view yet".into()),
        Some(Status { state, reason, .. }) => Reading {
            watch: watch.clone(),
            entered,
            count: Some(count),
            state,
            reason,
        },
    }
}

impl State {
    /// Tells the table which views each watch stands for now, if that has changed.
    fn follow_views(&mut self, rib: &Rib) {
        if !self
            .watches
            .iter()
            .any(|watch| watch.selection.views.are_several())
        {
            return;
        }
        let catalog = rib.catalog();
        let of_watch = |watch: &Arc<Watch>| {
            Members::new(
                &catalog,
                &watch.selection.views.choose(&catalog).unwrap_or_default(),
            )
        };
        let members: Vec<Members> = self.watches.iter().map(of_watch).collect();
        if members != self.members {
            self.members.clone_from(&members);
            rib.set_watch_members(members);
        }
    }

    fn read(&mut self, rib: &Rib) -> Vec<Reading> {
        self.follow_views(rib);
        let (counts, catalog) = rib.take_watch_counts();
        let mut readings: Vec<Reading> = self
            .watches
            .iter()
            .zip(&counts)
            .map(|(watch, counts)| read(watch, counts, &catalog))
            .collect();
        for reading in &mut readings {
            let total = self.entered.entry(reading.watch.name.clone()).or_default();
            *total += reading.entered;
            reading.entered = *total;
        }
        readings
    }
}

impl Watches {
    /// Replaces them. One that keeps its name keeps its count of the paths that have entered.
    pub fn configure(&self, rib: &Rib, watches: &[Watch]) {
        let list = WatchList::new(watches.iter().map(Watch::of_table).collect());
        let mut state = self.0.lock();
        state.read(rib);
        rib.set_watches(list);
        state.watches = watches.iter().cloned().map(Into::into).collect();
        state.members.clear();
        state.follow_views(rib);
        let names: HashSet<&String> = watches.iter().map(|watch| &watch.name).collect();
        state.entered.retain(|name, _| names.contains(name));
    }

    pub fn read(&self, rib: &Rib) -> Vec<Reading> {
        self.0.lock().read(rib)
    }
}
