//! The attribute sets that the routes of an UPDATE are stored with.

use rib::attrs::wire::{Attribute, Attributes, code, flag};
use rib::{Batch, SetId};

use super::{Dialect, Update, is_internal_only};
use crate::attrs::AttrDecoder;
use crate::nlri::Nlri;
use crate::route_sets::{RouteSets, check_attributes};
use crate::{DecodeError, Fault, Notes};

/// The sets of an UPDATE's two lists of announcements. A route without one is taken as withdrawn.
pub(crate) struct Sets {
    lists: [Option<SetId>; 2],
    /// For each route of the second list, unless that is unicast.
    routes: Vec<Option<SetId>>,
    /// Why some routes that are not unicast have none.
    pub fault: Option<DecodeError>,
}

impl Sets {
    /// None, with which an UPDATE withdraws what it announces.
    pub const MALFORMED: Sets = Sets {
        lists: [None; 2],
        routes: Vec::new(),
        fault: None,
    };

    /// That of the route at a place in a list.
    pub(super) fn of_route(&self, list: usize, at: usize) -> Option<SetId> {
        self.lists[list].or_else(|| *self.routes.get(at).filter(|_| list == 1)?)
    }

    fn add_routes(&mut self, batch: &mut Batch, nlri: Nlri<'_>, set: SetId) {
        let mut sets = RouteSets::default();
        for (route, _) in nlri.routes() {
            let set = sets.of(batch, &route, set);
            self.fault = self.fault.or(set.err());
            self.routes.push(set.ok());
        }
    }
}

/// Finds the attribute sets of UPDATEs. Its buffers are kept between messages.
#[derive(Default)]
pub(crate) struct UpdateDecoder {
    pub attrs: AttrDecoder,
    key: Vec<u8>,
}

impl UpdateDecoder {
    /// The sets of a recorded UPDATE, or none if it is malformed, and then the fault (RFC 7606).
    pub fn sets_or_withdraw(
        &mut self,
        batch: &mut Batch,
        update: &Update<'_>,
        dialect: Dialect,
        notes: &mut Notes,
    ) -> (Sets, Option<Fault>) {
        if let Some(damage) = update.damage {
            return (Sets::MALFORMED, Some(Fault::Lost(damage)));
        }
        let sets = self.sets(batch, update, dialect, notes);
        let lost = update
            .broken_family
            .map(|(family, cause)| Fault::LostIn(family, cause));
        let withdrawn = sets
            .as_ref()
            .map_or_else(|&error| Some(error), |sets| sets.fault);
        (
            sets.unwrap_or(Sets::MALFORMED),
            lost.or(withdrawn.map(Fault::of_attributes)),
        )
    }

    pub fn sets(
        &mut self,
        batch: &mut Batch,
        update: &Update<'_>,
        dialect: Dialect,
        notes: &mut Notes,
    ) -> Result<Sets, DecodeError> {
        let mut sets = Sets::MALFORMED;
        for (list, nlri) in update.announced.iter().enumerate() {
            let Some(nlri) = *nlri else { continue };
            if nlri.unicast().is_some() {
                sets.lists[list] = Some(self.set(batch, update, list == 1, dialect, notes)?);
                continue;
            }
            let dialect = Dialect {
                encoding: dialect.encoding.of(nlri.form.family),
                ..dialect
            };
            let set = self.set(batch, update, true, dialect, notes);
            match set.and_then(|set| check_attributes(batch.attrs(set), notes).map(|()| set)) {
                Ok(set) => sets.add_routes(batch, nlri, set),
                Err(error) => sets.fault = Some(error),
            }
        }
        if [update.announced[1], update.withdrawn[1]]
            .iter()
            .flatten()
            .any(|nlri| nlri.has_malformed)
        {
            sets.fault = sets.fault.or(Some(DecodeError::Invalid("an EVPN route")));
        }
        Ok(sets)
    }

    fn set(
        &mut self,
        batch: &mut Batch,
        update: &Update<'_>,
        from_mp_reach: bool,
        dialect: Dialect,
        notes: &mut Notes,
    ) -> Result<SetId, DecodeError> {
        let mut bytes = update.attributes;
        if update.needs_trimming {
            // The prefixes are cut out, and so is the next hop of the other list.
            self.key.clear();
            let mut attributes = Attributes { rest: bytes };
            for attribute in &mut attributes {
                match attribute.code {
                    code::MP_REACH if from_mp_reach => {
                        Attribute {
                            flags: flag::OPTIONAL,
                            value: update.next_hop,
                            ..attribute
                        }
                        .write(&mut self.key);
                    }
                    code::NEXT_HOP if from_mp_reach && update.next_hop.len() > 1 => {}
                    code::MP_REACH | code::MP_UNREACH => {}
                    code if dialect.external && is_internal_only(code) => {
                        notes.dropped_attributes += 1
                    }
                    _ => attribute.write(&mut self.key),
                }
            }
            self.key.extend_from_slice(attributes.rest);
            bytes = &self.key;
        }
        let id = self.attrs.add_set(batch, bytes, dialect.encoding, notes)?;
        let attrs = batch.attrs(id);
        let missing = match (
            attrs.has_origin_and_path() || dialect.has_own_routes,
            attrs.has_next_hop() || dialect.encoding.lenient,
        ) {
            (true, true) => return Ok(id),
            (false, _) => "ORIGIN or AS_PATH",
            (_, false) => "NEXT_HOP",
        };

        Err(DecodeError::Missing(missing))
    }
}
