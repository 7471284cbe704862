//! BGP UPDATE messages (RFC 4271, 4760 and 7606).

use rib::attrs::wire::{Attribute, Attributes, code, flag};
use rib::{Afi, AttrId, AttrStore, PathKey, PeerId, PerAfi, Rib, ViewId};

use crate::attrs::{AttrDecoder, Encoding};
use crate::nlri::Nlri;
use crate::reader::Reader;
use crate::{DecodeError, Family, Notes};

/// The bytes before the body of every BGP message: marker, length and type.
pub(crate) const HEADER: usize = 19;
pub(crate) const OPEN: u8 = 1;
pub(crate) const UPDATE: u8 = 2;

/// Takes one whole BGP message off the reader, and returns its type and body.
pub(crate) fn read_message<'a>(reader: &mut Reader<'a>) -> Result<(u8, &'a [u8]), DecodeError> {
    if reader.array()? != [0xff; 16] {
        return Err(DecodeError::Invalid("the BGP marker"));
    }
    let length =
        usize::from(reader.u16()?).checked_sub(HEADER).ok_or(DecodeError::Invalid("the BGP message's length"))?;
    Ok((reader.u8()?, reader.take(length)?))
}

/// How one peer's UPDATEs are written.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub encoding: Encoding,
    pub path_ids: PerAfi<bool>,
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
    /// Whether either multiprotocol attribute is there, of any family.
    multiprotocol: bool,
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
            multiprotocol: false,
        };
        let (mut seen, mut other_family) = ([false; 2], None);
        let mut attributes = Attributes { rest: attributes };
        for Attribute { code, value, .. } in &mut attributes {
            if !matches!(code, code::MP_REACH | code::MP_UNREACH) {
                continue;
            }
            if std::mem::replace(&mut seen[usize::from(code - code::MP_REACH)], true) {
                return Err(DecodeError::Invalid("a second multiprotocol attribute"));
            }
            update.multiprotocol = true;
            let mut reader = Reader::new(value, "a multiprotocol attribute");
            let family = Family(reader.u16()?, reader.u8()?);
            match family.unicast() {
                None => other_family = other_family.or((!reader.rest.is_empty()).then_some(family)),
                Some(afi) if code == code::MP_UNREACH => update.withdrawn[1] = list(reader.rest, afi)?,
                Some(afi) => {
                    let length = reader.rest.first().map_or(0, |&length| usize::from(length));
                    update.next_hop = reader.take(1 + length)?;
                    let fits = matches!((length, afi), (16 | 32, _) | (4, Afi::Ipv4));
                    if !(fits || dialect.encoding.lenient && matches!(length, 0 | 4)) {
                        return Err(DecodeError::Attribute(code));
                    }
                    let _reserved = reader.u8()?;
                    update.announced[1] = list(reader.rest, afi)?;
                }
            }
        }
        if !attributes.rest.is_empty() && update.announced.iter().all(Option::is_none) {
            // With announcements, the same fault is found where their attributes are checked.
            return Err(DecodeError::Cut("an attribute"));
        }
        notes.guessed_path_ids += u64::from(guessed);
        if let Some(family) = other_family {
            notes.skip(family);
        }
        Ok(update)
    }
}

/// The attribute sets of an UPDATE's two lists of announcements, each holding a reference.
#[must_use]
pub(crate) struct Sets([Option<AttrId>; 2]);

impl Sets {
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
    /// Makes the changes.
    pub fn apply(&self, rib: &mut Rib, target: Target, sets: &Sets) {
        for key in self.withdrawn.into_iter().flatten().flat_map(|nlri| target.keys(nlri)) {
            rib.withdraw(target.view, key);
        }
        for (nlri, attrs) in self.announced.into_iter().zip(sets.0) {
            let (Some(nlri), Some(attrs)) = (nlri, attrs) else { continue };
            target.keys(nlri).for_each(|key| rib.announce(target.view, key, attrs, target.time));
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
        if update.multiprotocol {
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
