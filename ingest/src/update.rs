//! BGP UPDATE messages (RFC 4271, 4760 and 7606).

use rib::attrs::wire::{Attribute, Attributes, code, flag};
use rib::{Afi, Batch, PathKey, PeerId, PerAfi, SetId, ViewId};

use crate::attrs::{AttrDecoder, Encoding, is_known};
use crate::nlri::Nlri;
use crate::reader::Reader;
use crate::{DecodeError, Family, Fault, Notes};

/// How one peer's UPDATEs are written.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub encoding: Encoding,
    pub path_ids: PerAfi<bool>,
    /// Whether they come from another AS over BGP, where some attributes have no meaning (RFC 7606, section 7).
    pub external: bool,
    /// Whether they may be a router's own routes, which some send without ORIGIN or AS_PATH.
    pub has_own_routes: bool,
}

impl Dialect {
    /// That of BMP and MRT.
    pub fn recorded(wide_asns: bool, path_ids: PerAfi<bool>) -> Dialect {
        Dialect { encoding: Encoding { wide_asns, lenient: true }, path_ids, external: false, has_own_routes: false }
    }
}

/// Whether the attribute is one that only an internal peer may send.
fn is_internal_only(code: u8) -> bool {
    matches!(code, code::LOCAL_PREF | code::ORIGINATOR_ID | code::CLUSTER_LIST)
}

/// An UPDATE whose prefixes are known to parse. Its attributes are not checked yet.
#[derive(Clone, Copy)]
pub(crate) struct Update<'a> {
    /// From the message's own field, and from MP_UNREACH.
    withdrawn: [Option<Nlri<'a>>; 2],
    /// From the message's own field, and from MP_REACH.
    announced: [Option<Nlri<'a>>; 2],
    attributes: &'a [u8],
    /// MP_REACH's next hop, with its length.
    next_hop: &'a [u8],
    /// Whether some of the attributes are no part of the stored set.
    needs_trimming: bool,
    /// The family of its routes that are not stored, if it has any.
    pub other_family: Option<Family>,
    /// The family whose table it ends (RFC 4724).
    pub end_of_rib: Option<Afi>,
    /// Why some of its prefixes cannot be told. Those that can are all withdrawn.
    pub damage: Option<DecodeError>,
}

impl<'a> Update<'a> {
    /// Reads as much as can be read.
    #[inline]
    pub fn parse(body: &'a [u8], dialect: Dialect) -> Update<'a> {
        let mut update = Update {
            withdrawn: [None; 2],
            announced: [None; 2],
            attributes: &[],
            next_hop: &[],
            needs_trimming: false,
            other_family: None,
            end_of_rib: None,
            damage: None,
        };
        let outcome = update.read(body, dialect);
        update.damage = update.damage.or(outcome.err());
        if update.damage.is_some() {
            update.end_of_rib = None;
        }
        update
    }

    #[inline]
    fn read(&mut self, body: &'a [u8], dialect: Dialect) -> Result<(), DecodeError> {
        let mut reader = Reader::new(body, "the UPDATE");
        let withdrawn = reader.counted()?;
        self.withdrawn[0] = self.list(withdrawn, Afi::Ipv4, dialect);
        self.attributes = reader.counted()?;
        self.announced[0] = self.list(reader.rest, Afi::Ipv4, dialect);
        self.end_of_rib = (body.len() == 4).then_some(Afi::Ipv4);
        let mut seen = [false; 2];
        let mut attributes = Attributes { rest: self.attributes };
        for Attribute { flags, code, value } in &mut attributes {
            if !matches!(code, code::MP_REACH | code::MP_UNREACH) {
                self.needs_trimming |= dialect.external && is_internal_only(code);
                if flags & flag::OPTIONAL == 0 && !dialect.encoding.lenient && !is_known(code) {
                    return Err(DecodeError::UnknownWellKnown(code));
                }
                continue;
            }
            if std::mem::replace(&mut seen[usize::from(code - code::MP_REACH)], true) {
                return Err(DecodeError::Invalid("a second multiprotocol attribute"));
            }
            let has_wrong_flags = flags & (flag::OPTIONAL | flag::TRANSITIVE) != flag::OPTIONAL;
            if has_wrong_flags && !dialect.encoding.lenient {
                return Err(DecodeError::Attribute(code));
            }
            self.needs_trimming = true;
            let earlier_damage = self.damage;
            if self.read_multiprotocol(code, value, dialect).is_err() || self.damage != earlier_damage {
                self.damage = earlier_damage.or(Some(DecodeError::Attribute(code)));
            }
        }
        if !attributes.rest.is_empty() && !self.announces() {
            // With announcements, the same fault is found where their attributes are checked.
            return Err(DecodeError::Cut("an attribute"));
        }
        self.end_of_rib = self.end_of_rib.filter(|_| withdrawn.is_empty() && reader.rest.is_empty());
        Ok(())
    }

    /// `None` if it is empty or damaged.
    #[inline]
    fn list(&mut self, bytes: &'a [u8], afi: Afi, dialect: Dialect) -> Option<Nlri<'a>> {
        let parsed = if dialect.encoding.lenient {
            Nlri::parse_recorded(bytes, afi, dialect.path_ids[afi])
        } else {
            Nlri::parse(bytes, afi, dialect.path_ids[afi])
        };
        self.damage = self.damage.or(parsed.err());
        parsed.ok().filter(|nlri| !nlri.is_empty())
    }

    /// Reads MP_REACH or MP_UNREACH.
    #[inline]
    fn read_multiprotocol(&mut self, code: u8, value: &'a [u8], dialect: Dialect) -> Result<(), DecodeError> {
        let mut reader = Reader::new(value, "a multiprotocol attribute");
        let family = Family(reader.u16()?, reader.u8()?);
        let Some(afi) = family.unicast() else {
            self.other_family = self.other_family.or((!reader.rest.is_empty()).then_some(family));
            return Ok(());
        };
        if code == code::MP_UNREACH {
            self.withdrawn[1] = self.list(reader.rest, afi, dialect);
            // Its header takes three or four bytes, and any other attribute three or more.
            self.end_of_rib = (reader.rest.is_empty() && self.attributes.len() <= 7).then_some(afi);
            return Ok(());
        }
        let length = reader.rest.first().map_or(0, |&length| usize::from(length));
        self.next_hop = reader.take(1 + length)?;
        // In a record, a next hop of another length is found with the attributes, and withdraws the routes.
        let fits = matches!((length, afi), (16 | 32, _) | (4, Afi::Ipv4));
        if !fits && !dialect.encoding.lenient {
            return Err(DecodeError::Attribute(code));
        }
        let _reserved = reader.u8()?;
        self.announced[1] = self.list(reader.rest, afi, dialect);
        Ok(())
    }

    /// Whether a message ends the table of some family.
    pub fn is_end_of_rib(body: &[u8], dialect: Dialect) -> bool {
        Update::parse(body, dialect).end_of_rib.is_some()
    }

    /// Whether it has routes of this family, or ends its table.
    #[inline]
    pub fn concerns(&self, afi: Afi) -> bool {
        let mut lists = self.announced.iter().chain(&self.withdrawn).flatten();
        lists.any(|nlri| nlri.afi == afi) || self.end_of_rib == Some(afi)
    }

    /// Whether it announces any route that is stored.
    #[inline]
    pub fn announces(&self) -> bool {
        self.announced.iter().any(Option::is_some)
    }

    /// Whether it announces routes of this family.
    #[inline]
    pub fn announces_in(&self, afi: Afi) -> bool {
        self.announced.iter().flatten().any(|nlri| nlri.afi == afi)
    }

    /// Whether it has no attributes that a route could be announced with.
    pub fn is_withdrawal(&self) -> bool {
        Attributes { rest: self.attributes }.all(|attribute| attribute.code == code::MP_UNREACH)
    }

    /// Its attributes as they came.
    pub fn attributes(&self) -> &'a [u8] {
        self.attributes
    }

    /// The same routes, with other attributes.
    pub fn with_attributes(self, attributes: &'a [u8]) -> Update<'a> {
        Update { attributes, ..self }
    }

    /// Its attributes, if no route is announced with them.
    pub fn idle_attributes(&self) -> Option<&'a [u8]> {
        (!self.announces() && self.other_family.is_none()).then_some(self.attributes)
    }
}

/// The attribute sets of an UPDATE's two lists of announcements.
pub(crate) struct Sets([Option<SetId>; 2]);

impl Sets {
    /// None, with which an UPDATE withdraws what it announces.
    pub const MALFORMED: Sets = Sets([None; 2]);
}

/// Whose paths an UPDATE changes, and when.
#[derive(Clone, Copy)]
pub(crate) struct Target {
    pub view: ViewId,
    pub peer: PeerId,
    pub time: u32,
}

impl Target {
    #[inline]
    fn keys(self, nlri: Nlri<'_>) -> impl Iterator<Item = PathKey> {
        nlri.routes().map(move |(prefix, path_id)| PathKey { prefix, peer: self.peer, path_id })
    }
}

impl Update<'_> {
    /// The paths that it withdraws.
    #[inline]
    pub fn withdrawals(&self, target: Target) -> impl Iterator<Item = PathKey> {
        self.withdrawn.into_iter().flatten().flat_map(move |nlri| target.keys(nlri))
    }

    /// Each list of paths that it announces, with their attributes.
    #[inline]
    pub fn announcements(
        &self,
        target: Target,
        sets: &Sets,
    ) -> impl Iterator<Item = (impl Iterator<Item = PathKey>, Option<SetId>)> {
        self.announced.into_iter().zip(sets.0).filter_map(move |(nlri, attrs)| Some((target.keys(nlri?), attrs)))
    }

    /// Makes the changes.
    #[inline]
    pub fn apply(&self, batch: &mut Batch, target: Target, sets: &Sets) {
        self.withdrawals(target).for_each(|key| batch.withdraw(target.view, key));
        for (keys, set) in self.announcements(target, sets) {
            match set {
                Some(set) => keys.for_each(|key| batch.announce(target.view, key, set, target.time)),
                None => keys.for_each(|key| batch.withdraw(target.view, key)),
            }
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
    #[inline]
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
        match self.sets(batch, update, dialect, notes) {
            Ok(sets) => (sets, None),
            Err(error) => (Sets::MALFORMED, Some(Fault::of_attributes(error))),
        }
    }

    pub fn sets(
        &mut self,
        batch: &mut Batch,
        update: &Update<'_>,
        dialect: Dialect,
        notes: &mut Notes,
    ) -> Result<Sets, DecodeError> {
        let mut sets = Sets([None; 2]);
        for list in (0..2).filter(|&list| update.announced[list].is_some()) {
            sets.0[list] = Some(self.set(batch, update, list == 1, dialect, notes)?);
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
                        Attribute { flags: flag::OPTIONAL, value: update.next_hop, ..attribute }.write(&mut self.key);
                    }
                    code::NEXT_HOP if from_mp_reach && update.next_hop.len() > 1 => {}
                    code::MP_REACH | code::MP_UNREACH => {}
                    code if dialect.external && is_internal_only(code) => notes.dropped_attributes += 1,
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
