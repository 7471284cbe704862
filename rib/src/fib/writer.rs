//! Applies changes to a host's tables, and keeps their counters.

use std::collections::hash_map;
use std::sync::Arc;

use foldhash::HashMap;

use super::merge::{self, Routes};
use super::{Entry, Fib, Names, Object, Route};
use crate::Prefix;

/// Where a new route goes among those of its prefix that have the same metric.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Placing {
    /// Before them.
    First,
    /// After them.
    Last,
    /// In place of the one that there is.
    Replace,
    /// In place of all that compete with it, whatever their metric.
    Only,
}

/// One change to a host's tables. A route is given with its table and its prefix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Change {
    /// A route is new, or has changed.
    Add(u32, Prefix, Route, Placing),
    /// A route is gone, or some of the hops that share its load.
    Remove(u32, Prefix, Route),
    /// All routes that compete with this one are gone.
    Clear(u32, Prefix, Route),
    /// A next-hop object is new, or has changed.
    SetObject(u32, Object),
    /// It is gone.
    RemoveObject(u32),
}

/// What a change came to.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// The tables had it already.
    Same,
    /// They have it now.
    Changed,
    /// It removes a route that they lack.
    Unknown,
    /// It replaces one of several routes with the same metric, and does not say which.
    Ambiguous,
    /// It removes an object that routes use, or makes it drop their packets or stop doing so.
    Undermining,
    /// It is lost to the limit.
    NoRoom,
}

/// An interned route.
struct Use {
    number: u32,
    entries: u64,
}

/// The one owner of a host's tables.
#[derive(Default)]
pub struct Writer {
    fib: Fib,
    /// The tables that these will replace. A route that is in both keeps its time.
    previous: Option<Fib>,
    interned: HashMap<Arc<Route>, Use>,
    free_numbers: Vec<u32>,
    /// For each object that is named, by how many interned routes.
    object_uses: HashMap<u32, u32>,
    /// How many of those are not known.
    missing_objects: usize,
    /// Entries, objects, and the hops of interned routes and of groups.
    size: u64,
    most_size: u64,
    entries: u64,
    /// Kept for their memory.
    scratch: (Routes, Vec<Entry>),
}

fn size_of_object(object: &Object) -> u64 {
    if let Object::Group(members) = object {
        1 + members.len() as u64
    } else {
        1
    }
}

impl Writer {
    /// Empty tables, with room for `most_size` routes and hops.
    pub fn new(names: Option<Names>, previous: Option<Fib>, most_size: u64) -> Writer {
        let fib = Fib {
            names: names.map(Arc::new),
            ..Fib::default()
        };
        Writer {
            fib,
            previous,
            most_size,
            ..Writer::default()
        }
    }

    /// The tables as they are now.
    pub fn fib(&self) -> &Fib {
        &self.fib
    }

    /// How many routes all tables have.
    pub fn routes(&self) -> u64 {
        self.entries
    }

    /// Whether a route names an object that is not known.
    pub fn lacks_objects(&self) -> bool {
        self.missing_objects > 0
    }

    /// Takes the place of `old`, and returns that. What readers hold of it counts as pinned from now on.
    pub fn take_over(mut self, old: &mut Writer) -> Writer {
        self.previous = None;
        old.fib
            .tables
            .values()
            .for_each(|table| table.routes.retire());
        std::mem::replace(old, self)
    }

    /// Applies a change at a time in seconds since 1970.
    pub fn apply(&mut self, change: Change, now: u32) -> Outcome {
        match change {
            Change::Add(..) | Change::SetObject(..) if self.size >= self.most_size => {
                Outcome::NoRoom
            }
            Change::Add(table, prefix, route, placing) => {
                let known = self
                    .interned
                    .get_key_value(&route)
                    .map(|(known, _)| known.clone());
                let route = known.unwrap_or_else(|| Arc::new(route));
                let mut is_sure = true;
                let outcome = self.edit(table, prefix, now, |routes| {
                    is_sure = merge::add(routes, route, placing)
                });
                if is_sure { outcome } else { Outcome::Ambiguous }
            }
            Change::Remove(table, prefix, route) => {
                let mut was_there = false;
                let outcome = self.edit(table, prefix, now, |routes| {
                    was_there = merge::remove(routes, &route)
                });
                if was_there { outcome } else { Outcome::Unknown }
            }
            Change::Clear(table, prefix, route) => self.edit(table, prefix, now, |routes| {
                routes.retain(|other| !other.competes_with(&route))
            }),
            Change::SetObject(id, object) => self.set_object(id, Some(object)),
            Change::RemoveObject(id) => self.set_object(id, None),
        }
    }

    fn set_object(&mut self, id: u32, new: Option<Object>) -> Outcome {
        let old = self.fib.object(id);
        if old == new.as_ref() {
            return Outcome::Same;
        }
        let drops = |object: Option<&Object>| object.map(|object| *object == Object::Blackhole);
        let is_used = self.object_uses.contains_key(&id);
        let undermines = is_used && old.is_some() && drops(old) != drops(new.as_ref());
        if is_used {
            self.missing_objects += usize::from(new.is_none());
            self.missing_objects -= usize::from(old.is_none());
        }
        self.size += new.as_ref().map_or(0, size_of_object);
        self.size -= old.map_or(0, size_of_object);
        self.fib.objects.set(id, new.map(Arc::new).as_slice());
        if undermines {
            Outcome::Undermining
        } else {
            Outcome::Changed
        }
    }

    /// Stores what `change` makes of the routes of a prefix.
    fn edit(
        &mut self,
        table: u32,
        prefix: Prefix,
        now: u32,
        change: impl FnOnce(&mut Routes),
    ) -> Outcome {
        let (mut routes, mut entries) = std::mem::take(&mut self.scratch);
        entries.extend_from_slice(self.fib.entries(table, prefix));
        routes.extend(
            entries
                .iter()
                .map(|entry| self.fib.routes[entry.route as usize].clone()),
        );
        change(&mut routes);
        let outcome = self.store(table, prefix, &routes, &mut entries, now);
        routes.clear();
        entries.clear();
        self.scratch = (routes, entries);
        outcome
    }

    /// Turns the present `entries` into those of `routes`.
    fn store(
        &mut self,
        table: u32,
        prefix: Prefix,
        routes: &Routes,
        entries: &mut Vec<Entry>,
        now: u32,
    ) -> Outcome {
        // With thousands of interfaces fe80::/64 has thousands of routes, so only those that differ are looked up.
        let is_same = |&(entry, route): &(&Entry, &Arc<Route>)| {
            self.fib.routes[entry.route as usize] == *route
        };
        let head = entries.iter().zip(routes).take_while(is_same).count();
        let tail = entries[head..]
            .iter()
            .rev()
            .zip(routes[head..].iter().rev())
            .take_while(is_same)
            .count();
        let old: Vec<Entry> = entries.drain(head..entries.len() - tail).collect();
        let new = &routes[head..routes.len() - tail];
        if old.is_empty() && new.is_empty() {
            return Outcome::Same;
        }
        for (at, route) in (head..).zip(new) {
            let since = self.earlier_time(table, prefix, route).unwrap_or(now);
            entries.insert(
                at,
                Entry {
                    route: self.hold(route),
                    since,
                },
            );
        }
        let tables = Arc::make_mut(&mut self.fib.tables);
        let stored = tables.entry(table).or_default();
        stored.routes.set(prefix, entries);
        new.iter()
            .for_each(|route| stored.count(prefix.afi(), route, 1));
        old.iter().for_each(|entry| {
            stored.count(prefix.afi(), &self.fib.routes[entry.route as usize], -1)
        });
        if stored.is_empty() {
            tables.remove(&table);
        }
        old.iter().for_each(|entry| self.release(entry.route));
        Outcome::Changed
    }

    fn earlier_time(&self, table: u32, prefix: Prefix, route: &Route) -> Option<u32> {
        let previous = self.previous.as_ref()?;
        let same = previous
            .entries(table, prefix)
            .iter()
            .find(|&&entry| previous.route(entry) == route);
        same.map(|entry| entry.since)
    }

    /// The number of a route, for one more entry.
    fn hold(&mut self, route: &Arc<Route>) -> u32 {
        self.size += 1;
        self.entries += 1;
        if let Some(known) = self.interned.get_mut(route) {
            known.entries += 1;
            return known.number;
        }
        let number = self
            .free_numbers
            .pop()
            .unwrap_or(self.fib.routes.len() as u32);
        if number as usize == self.fib.routes.len() {
            self.fib.routes.push(route.clone());
        } else {
            *self.fib.routes.get_mut(number as usize) = route.clone();
        }
        self.interned
            .insert(route.clone(), Use { number, entries: 1 });
        self.size += route.own_hops().len() as u64;
        if let Some(id) = route.object() {
            let uses = self.object_uses.entry(id).or_default();
            self.missing_objects += usize::from(*uses == 0 && self.fib.object(id).is_none());
            *uses += 1;
        }
        number
    }

    fn release(&mut self, number: u32) {
        self.size -= 1;
        self.entries -= 1;
        let route = self.fib.routes[number as usize].clone();
        let hash_map::Entry::Occupied(mut known) = self.interned.entry(route) else {
            return;
        };
        known.get_mut().entries -= 1;
        if known.get().entries > 0 {
            return;
        }
        let (route, _) = known.remove_entry();
        self.free_numbers.push(number);
        self.size -= route.own_hops().len() as u64;
        if let Some(hash_map::Entry::Occupied(mut uses)) =
            route.object().map(|id| self.object_uses.entry(id))
        {
            *uses.get_mut() -= 1;
            if *uses.get() == 0 {
                let (id, _) = uses.remove_entry();
                self.missing_objects -= usize::from(self.fib.object(id).is_none());
            }
        }
    }
}
