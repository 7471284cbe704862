//! What a scope selects, against a look at every key.

use std::collections::BTreeSet;

use rib::*;

use crate::world::*;

impl World {
    pub fn scope(&mut self, family: Family, reach: Reach) -> Scope {
        let afi = family.afi().unwrap_or(Afi::ALL[self.rng.usize(..2)]);
        let mut scope = Scope::new(family, reach, self.ip(afi));
        if family.has_distinguishers() {
            scope.keys.distinguishers = (0..self.rng.usize(..5).saturating_sub(2))
                .map(|_| self.distinguisher())
                .collect();
            scope.after = Some(self.prefix())
                .filter(|after| after.family() == family && self.rng.u8(..4) == 0);
        }
        if family == Family::Evpn {
            if self.rng.bool() {
                scope = Scope {
                    keys: scope.keys,
                    after: scope.after,
                    ..Scope::all(family)
                };
            }
            scope
                .keys
                .route_types
                .extend(RouteType::numbered(self.rng.u8(..12)));
            scope
                .keys
                .macs
                .extend((self.rng.u8(..4) == 0).then(|| self.mac()));
        }
        scope
    }
}

fn selected(scope: &Scope, all: &BTreeSet<Destination>) -> Vec<Destination> {
    let Scope {
        family,
        reach,
        prefixes,
        keys,
        after,
    } = scope;
    let has_key = |one: &Destination| {
        let route = one.evpn();
        one.family() == *family
            && (keys.distinguishers.is_empty()
                || keys.distinguishers.contains(&one.distinguisher()))
            && (keys.route_types.is_empty()
                || keys.route_types.contains(&route.unwrap().route_type()))
            && (keys.macs.is_empty()
                || route
                    .unwrap()
                    .mac()
                    .is_some_and(|mac| keys.macs.contains(&mac)))
    };
    let is_reached = |one: &Destination| {
        let (ip, target) = (
            one.evpn().map_or(Some(one.ip()), EvpnRoute::reached),
            prefixes[0],
        );
        prefixes.len() == 2
            || ip.is_some_and(|ip| match reach {
                Reach::Exact => ip == target,
                Reach::Longer => target.contains(ip),
                Reach::Longest | Reach::Shorter => ip.contains(target),
            })
    };
    let found: Vec<Destination> = all
        .iter()
        .copied()
        .filter(has_key)
        .filter(is_reached)
        .collect();
    let table = |one: &Destination| {
        (
            one.distinguisher(),
            one.evpn().map(|route| (route.tag(), route.mac())),
        )
    };
    let is_hidden = |one: &Destination| {
        *reach == Reach::Longest
            && found
                .iter()
                .any(|other| table(other) == table(one) && other > one)
    };
    found
        .iter()
        .copied()
        .filter(|one| !is_hidden(one) && Some(*one) > *after)
        .collect()
}

/// With one cursor for each family, as a bulk lookup has.
pub fn check_lookups(world: &mut World, snapshot: &Snapshot, model: &Model) {
    let all: BTreeSet<Destination> = model.keys().map(|key| key.prefix).collect();
    for family in world.families {
        let (mut cursor, mut snapshot) = (
            Cursor::new(snapshot, Scope::all(family), Filter::default()),
            snapshot.clone(),
        );
        for reach in [Reach::Exact, Reach::Longest, Reach::Longer, Reach::Shorter].repeat(30) {
            let (scope, mut found) = (world.scope(family, reach), Vec::new());
            cursor.restart(&mut snapshot, &scope).unwrap();
            while !cursor.is_finished() {
                cursor.step(&mut snapshot).unwrap();
                found.extend(
                    cursor
                        .rows()
                        .iter()
                        .filter(|row| row.opens)
                        .map(|row| row.path.prefix),
                );
            }
            assert_eq!(found, selected(&scope, &all), "{scope:?}");
        }
    }
}

#[test]
fn a_destination_reads_back_from_its_text_and_its_bytes() {
    for (mut world, _) in worlds() {
        for _ in 0..2000 {
            let (prefix, mut bytes) = (world.prefix(), Vec::new());
            prefix.write(&mut bytes);
            assert_eq!(
                Destination::read(prefix.family(), &mut &bytes[..]),
                Some(prefix)
            );
            assert_eq!(
                Destination::parse(prefix.family(), &prefix.to_string()),
                Some(prefix)
            );
        }
    }
}
