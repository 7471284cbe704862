//! Which next-hop objects zebra no longer uses.
//!
//! When a link goes down, zebra 10.7 sends its groups as they were, with the hops on that link. It does withdraw the
//! link's subnets, and so a hop is dead while the subnet of its gateway is gone.

use std::collections::{BTreeMap, BTreeSet};

use rib::Prefix;
use rib::fib::{Change, Hop, HopState, Object};

#[derive(Default)]
pub(super) struct Hops {
    /// The objects that are one hop, as zebra sent them.
    objects: BTreeMap<u32, Hop>,
    dead: BTreeSet<u32>,
    /// The interface of each connected route, by its table and prefix.
    subnets: BTreeMap<(u32, Prefix), u32>,
}

fn is_inside(hop: &Hop, interface: u32, subnet: Prefix) -> bool {
    let has_gateway_there = hop
        .gateway
        .is_some_and(|gateway| subnet.contains(Prefix::host(gateway)));
    hop.interface == interface && !hop.is_onlink && has_gateway_there
}

impl Hops {
    pub fn get(&self, id: u32) -> Option<Hop> {
        self.objects.get(&id).copied()
    }

    /// How many objects and subnets it remembers.
    pub fn size(&self) -> usize {
        self.objects.len() + self.subnets.len()
    }

    pub fn set(&mut self, id: u32, object: Option<&Object>) {
        self.dead.remove(&id);
        match object {
            Some(&Object::Hop(hop)) => self.objects.insert(id, hop),
            _ => self.objects.remove(&id),
        };
    }

    pub fn add_subnet(
        &mut self,
        table: u32,
        subnet: Prefix,
        interface: u32,
        changes: &mut Vec<Change>,
    ) {
        self.subnets.insert((table, subnet), interface);
        let revived = self
            .dead
            .extract_if(.., |id| is_inside(&self.objects[id], interface, subnet));
        changes.extend(revived.map(|id| Change::SetObject(id, Object::Hop(self.objects[&id]))));
    }

    /// Does nothing unless the prefix is that of a connected route.
    pub fn remove_subnet(&mut self, table: u32, subnet: Prefix, changes: &mut Vec<Change>) {
        let Some(interface) = self.subnets.remove(&(table, subnet)) else {
            return;
        };
        for (&id, hop) in self
            .objects
            .iter()
            .filter(|(_, hop)| is_inside(hop, interface, subnet))
        {
            if !self
                .subnets
                .iter()
                .any(|(&(_, other), &its_interface)| is_inside(hop, its_interface, other))
            {
                self.dead.insert(id);
                changes.push(Change::SetObject(
                    id,
                    Object::Hop(Hop {
                        state: HopState::Dead,
                        ..*hop
                    }),
                ));
            }
        }
    }
}
