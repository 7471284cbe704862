//! BGP UPDATE messages (RFC 4271, 4760 and 7606).

use rib::attrs::wire::{Attribute, Attributes, code, flag};
use rib::{Afi, AttrId, AttrStore, PathKey, PeerId, PerAfi, Rib, ViewId};

use crate::attrs::{AttrDecoder, Encoding, is_known};
use crate::nlri::Nlri;
use crate::reader::Reader;
use crate::{DecodeError, Family, Notes};

/// How one peer's UPDATEs are written.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub encoding: Encoding,
    pub path_ids: PerAfi<bool>,
    /// Whether they come from another AS over BGP, where some attributes have no meaning (RFC 7606, section 7).
    pub external: bool,
}

/// Whether the attribute is one that only an internal peer may send.
fn is_internal_only(code: u8) -> bool {
    matches!(code, code::LOCAL_PREF | code::ORIGINATOR_ID | code::CLUSTER_LIST)
}

/// An UPDATE whose prefixes are known to parse. Its attributes are not checked yet.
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
    /// Whether it has routes of a family that is not stored.
    has_other_routes: bool,
    /// The family whose table it ends (RFC 4724).
    pub end_of_rib: Option<Afi>,
}

impl<'a> Update<'a> {
    pub fn parse(body: &'a [u8], dialect: Dialect, notes: &mut Notes) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(body, "the UPDATE");
        let (withdrawn, attributes, announced) = (reader.counted()?, reader.counted()?, reader.rest);
        let mut guessed = false;
        let mut list = |bytes: &'a [u8], afi: Afi| -> Result<Option<Nlri<'a>>, DecodeError> {
            let (nlri, other) = if dialect.encoding.lenient {
                Nlri::parse_or_guess(bytes, afi, dialect.path_ids[afi])?
            } else {
                (Nlri::parse(bytes, afi, dialect.path_ids[afi])?, false)
            };
            guessed |= other;
            Ok(Some(nlri).filter(|nlri| !nlri.is_empty()))
        };
        let mut update = Update {
            withdrawn: [list(withdrawn, Afi::Ipv4)?, None],
            announced: [list(announced, Afi::Ipv4)?, None],
            attributes,
            next_hop: &[],
            needs_trimming: false,
            has_other_routes: false,
            end_of_rib: (body.len() == 4).then_some(Afi::Ipv4),
        };
        let (mut seen, mut other_family) = ([false; 2], None);
        let mut attributes = Attributes { rest: attributes };
        for Attribute { flags, code, value } in &mut attributes {
            if !matches!(code, code::MP_REACH | code::MP_UNREACH) {
                update.needs_trimming |= dialect.external && is_internal_only(code);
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
            update.needs_trimming = true;
            let family = update.read_multiprotocol(code, value, dialect, &mut list);
            other_family = other_family.or(family.map_err(|_| DecodeError::Attribute(code))?);
        }
        if !attributes.rest.is_empty() && update.announced.iter().all(Option::is_none) {
            // With announcements, the same fault is found where their attributes are checked.
            return Err(DecodeError::Cut("an attribute"));
        }
        notes.guessed_path_ids += u64::from(guessed);
        if let Some(family) = other_family {
            update.has_other_routes = true;
            notes.skip(family);
        }
        update.end_of_rib = update.end_of_rib.filter(|_| withdrawn.is_empty() && announced.is_empty());
        Ok(update)
    }

    /// Reads MP_REACH or MP_UNREACH. Returns the family of its routes if they are skipped.
    #[inline]
    fn read_multiprotocol(
        &mut self,
        code: u8,
        value: &'a [u8],
        dialect: Dialect,
        mut list: impl FnMut(&'a [u8], Afi) -> Result<Option<Nlri<'a>>, DecodeError>,
    ) -> Result<Option<Family>, DecodeError> {
        let mut reader = Reader::new(value, "a multiprotocol attribute");
        let family = Family(reader.u16()?, reader.u8()?);
        let Some(afi) = family.unicast() else { return Ok((!reader.rest.is_empty()).then_some(family)) };
        if code == code::MP_UNREACH {
            self.withdrawn[1] = list(reader.rest, afi)?;
            // Its header takes three or four bytes, and any other attribute three or more.
            self.end_of_rib = (reader.rest.is_empty() && self.attributes.len() <= 7).then_some(afi);
            return Ok(None);
        }
        let length = reader.rest.first().map_or(0, |&length| usize::from(length));
        self.next_hop = reader.take(1 + length)?;
        let fits = matches!((length, afi), (16 | 32, _) | (4, Afi::Ipv4));
        if !(fits || dialect.encoding.lenient && matches!(length, 0 | 4)) {
            return Err(DecodeError::Attribute(code));
        }
        let _reserved = reader.u8()?;
        self.announced[1] = list(reader.rest, afi)?;
        Ok(None)
    }

    /// Whether it has routes of this family, or ends its table.
    #[inline]
    pub fn concerns(&self, afi: Afi) -> bool {
        let mut lists = self.announced.iter().chain(&self.withdrawn).flatten();
        lists.any(|nlri| nlri.afi == afi) || self.end_of_rib == Some(afi)
    }

    /// Its attributes, if no route is announced with them.
    pub fn idle_attributes(&self) -> Option<&'a [u8]> {
        (self.announced.iter().all(Option::is_none) && !self.has_other_routes).then_some(self.attributes)
    }
}

/// The attribute sets of an UPDATE's two lists of announcements, each holding a reference.
#[must_use]
pub(crate) struct Sets([Option<AttrId>; 2]);

impl Sets {
    /// None, with which an UPDATE withdraws what it announces.
    pub const MALFORMED: Sets = Sets([None; 2]);

    pub fn release(&self, store: &mut AttrStore) {
        self.0.into_iter().flatten().for_each(|id| store.release(id));
    }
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
    ) -> impl Iterator<Item = (impl Iterator<Item = PathKey>, Option<AttrId>)> {
        self.announced.into_iter().zip(sets.0).filter_map(move |(nlri, attrs)| Some((target.keys(nlri?), attrs)))
    }

    /// Makes the changes.
    #[inline]
    pub fn apply(&self, rib: &mut Rib, target: Target, sets: &Sets) {
        self.withdrawals(target).for_each(|key| _ = rib.withdraw(target.view, key));
        for (keys, attrs) in self.announcements(target, sets) {
            match attrs {
                Some(attrs) => keys.for_each(|key| rib.announce(target.view, key, attrs, target.time)),
                None => keys.for_each(|key| _ = rib.withdraw(target.view, key)),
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
    pub fn sets(
        &mut self,
        store: &mut AttrStore,
        update: &Update<'_>,
        dialect: Dialect,
        notes: &mut Notes,
    ) -> Result<Sets, DecodeError> {
        let mut sets = Sets([None; 2]);
        for list in (0..2).filter(|&list| update.announced[list].is_some()) {
            sets.0[list] =
                Some(self.set(store, update, list == 1, dialect, notes).inspect_err(|_| sets.release(store))?);
        }
        Ok(sets)
    }

    fn set(
        &mut self,
        store: &mut AttrStore,
        update: &Update<'_>,
        from_mp_reach: bool,
        dialect: Dialect,
        notes: &mut Notes,
    ) -> Result<AttrId, DecodeError> {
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
        let id = self.attrs.intern(store, bytes, dialect.encoding, notes)?;
        let attrs = store.get(id);
        let missing = match (attrs.has_origin_and_path(), attrs.has_next_hop() || dialect.encoding.lenient) {
            (true, true) => return Ok(id),
            (false, _) => "ORIGIN or AS_PATH",
            (_, false) => "NEXT_HOP",
        };
        store.release(id);
        Err(DecodeError::Missing(missing))
    }
}
