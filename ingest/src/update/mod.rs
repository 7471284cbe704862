//! BGP UPDATE messages (RFC 4271, 4760 and 7606).

mod changes;
mod sets;

pub(crate) use changes::{Announced, Target};
use rib::attrs::wire::{Attribute, Attributes, code, flag};
use rib::{Afi, Family, PerFamily, Safi};
pub(crate) use sets::{Sets, UpdateDecoder};

use crate::attrs::{Encoding, is_known};
use crate::nlri::{Form, Nlri, Purpose};
use crate::reader::Reader;
use crate::{AfiSafi, DecodeError};

/// How one peer's UPDATEs are written.
#[derive(Clone, Copy)]
pub(crate) struct Dialect {
    pub encoding: Encoding,
    /// The families that are read. Routes of others are skipped.
    pub families: PerFamily<bool>,
    pub path_ids: PerFamily<bool>,
    /// The families for which its session is known to have the Multiple Labels capability.
    pub label_stacks: PerFamily<bool>,
    /// Whether they come from another AS over BGP, where some attributes have no meaning (RFC 7606, section 7).
    pub external: bool,
    /// Whether they may be a router's own routes, which some send without ORIGIN or AS_PATH.
    pub has_own_routes: bool,
}

impl Dialect {
    /// That of BMP and MRT.
    pub fn recorded(wide_asns: bool, path_ids: PerFamily<bool>) -> Dialect {
        Dialect {
            encoding: Encoding::recorded(wide_asns),
            families: PerFamily::EVERY,
            path_ids,
            label_stacks: PerFamily::default(),
            external: false,
            has_own_routes: false,
        }
    }

    /// How one of their lists is written.
    pub fn form(&self, family: Family, purpose: Purpose) -> Form {
        Form {
            family,
            purpose,
            path_ids: self.path_ids[family],
            has_label_stacks: self.label_stacks[family],
        }
    }
}

/// Whether the attribute is one that only an internal peer may send.
fn is_internal_only(code: u8) -> bool {
    matches!(
        code,
        code::LOCAL_PREF | code::ORIGINATOR_ID | code::CLUSTER_LIST
    )
}

/// Whether a next hop of this many bytes can be one of the family. In a VPN it has a distinguisher, though not from all senders of RFC 5549.
fn fits_next_hop(family: Family, length: usize) -> bool {
    match length {
        16 | 32 => true,
        4 => family.holds(Afi::Ipv4) && family.safi() != Safi::Vpn,
        12 => family == Family::Ipv4Vpn,
        24 | 48 => family.safi() == Safi::Vpn,
        _ => false,
    }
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
    pub other_family: Option<AfiSafi>,
    /// The family whose table it ends (RFC 4724).
    pub end_of_rib: Option<Family>,
    /// Why some of its prefixes cannot be told. Those that can are all withdrawn.
    pub damage: Option<DecodeError>,
    /// The same for a family that is not unicast, which leaves the rest of the message good (RFC 4760, 7).
    pub broken_family: Option<(Family, DecodeError)>,
}

impl<'a> Update<'a> {
    /// Reads as much as can be read.
    #[inline(always)]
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
            broken_family: None,
        };
        let outcome = update.read(body, dialect);
        update.damage = update.damage.or(outcome.err());
        if update.damage.is_some() {
            update.end_of_rib = None;
        }
        update
    }

    fn read(&mut self, body: &'a [u8], dialect: Dialect) -> Result<(), DecodeError> {
        let mut reader = Reader::new(body, "the UPDATE");
        let withdrawn = reader.counted()?;
        self.withdrawn[0] = self.list(withdrawn, (Family::Ipv4, Purpose::Withdraw), dialect);
        self.attributes = reader.counted()?;
        self.announced[0] = self.list(reader.rest, (Family::Ipv4, Purpose::Announce), dialect);
        self.end_of_rib = (body.len() == 4).then_some(Family::Ipv4);
        let mut seen = [false; 2];
        let mut attributes = Attributes {
            rest: self.attributes,
        };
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
            if self.read_multiprotocol(code, value, dialect).is_err()
                || self.damage != earlier_damage
            {
                self.damage = earlier_damage.or(Some(DecodeError::Attribute(code)));
            }
        }
        if !attributes.rest.is_empty() && !self.announces() {
            // With announcements, the same fault is found where their attributes are checked.
            return Err(DecodeError::Cut("an attribute"));
        }
        self.end_of_rib = self
            .end_of_rib
            .filter(|_| withdrawn.is_empty() && reader.rest.is_empty());
        Ok(())
    }

    /// `None` if it is empty or damaged.
    #[inline(always)]
    fn list(
        &mut self,
        bytes: &'a [u8],
        (family, purpose): (Family, Purpose),
        dialect: Dialect,
    ) -> Option<Nlri<'a>> {
        if bytes.is_empty() {
            return None;
        }
        let form = dialect.form(family, purpose);
        let parsed = if dialect.encoding.lenient {
            Nlri::parse_recorded(bytes, form)
        } else {
            Nlri::parse(bytes, form)
        };
        let nlri = parsed
            .map_err(|error| self.note_damage(family, error))
            .ok()?;
        if nlri.has_other_types {
            self.other_family = Some(AfiSafi::of(family));
        }
        Some(nlri)
    }

    #[cold]
    fn note_damage(&mut self, family: Family, error: DecodeError) {
        if family.is_unicast() {
            self.damage = self.damage.or(Some(error));
        } else {
            self.broken_family = self.broken_family.or(Some((family, error)));
        }
    }

    /// Reads MP_REACH or MP_UNREACH.
    fn read_multiprotocol(
        &mut self,
        code: u8,
        value: &'a [u8],
        dialect: Dialect,
    ) -> Result<(), DecodeError> {
        let mut reader = Reader::new(value, "a multiprotocol attribute");
        let named = AfiSafi(reader.u16()?, reader.u8()?);
        let Some(family) = named.stored().filter(|&family| dialect.families[family]) else {
            self.other_family = self
                .other_family
                .or((!reader.rest.is_empty()).then_some(named));
            return Ok(());
        };
        if code == code::MP_UNREACH {
            self.withdrawn[1] = self.list(reader.rest, (family, Purpose::Withdraw), dialect);
            // Its header takes three or four bytes, and any other attribute three or more.
            self.end_of_rib =
                (reader.rest.is_empty() && self.attributes.len() <= 7).then_some(family);
        } else if let Err(error) = self.read_reach(reader, family, dialect) {
            self.note_damage(family, error);
        }
        Ok(())
    }

    fn read_reach(
        &mut self,
        mut reader: Reader<'a>,
        family: Family,
        dialect: Dialect,
    ) -> Result<(), DecodeError> {
        let length = reader.rest.first().map_or(0, |&length| usize::from(length));
        self.next_hop = reader.take(1 + length)?;
        // In a record, a next hop of another length is found with the attributes, and withdraws the routes.
        if !fits_next_hop(family, length) && !dialect.encoding.lenient {
            return Err(DecodeError::Invalid("the length of a next hop"));
        }
        let _reserved = reader.u8()?;
        self.announced[1] = self.list(reader.rest, (family, Purpose::Announce), dialect);
        Ok(())
    }

    /// Whether a message ends the table of some family.
    pub fn is_end_of_rib(body: &[u8], dialect: Dialect) -> bool {
        Update::parse(body, dialect).end_of_rib.is_some()
    }

    /// The families that it has routes of, or ends the table of.
    pub fn families(&self) -> PerFamily<bool> {
        let mut families = PerFamily::default();
        for nlri in self.announced.iter().chain(&self.withdrawn).flatten() {
            families[nlri.form.family] = true;
        }
        for family in self
            .end_of_rib
            .into_iter()
            .chain(self.broken_family.map(|(family, _)| family))
        {
            families[family] = true;
        }
        families
    }

    /// The family of its announcements that are not unicast.
    pub fn announced_other(&self) -> Option<Family> {
        self.announced[1]
            .map(|nlri| nlri.form.family)
            .filter(|family| !family.is_unicast())
    }

    /// Whether it announces any route that is stored.
    pub fn announces(&self) -> bool {
        self.announced.iter().any(Option::is_some)
    }

    /// Whether it announces routes of this family.
    pub fn announces_in(&self, family: Family) -> bool {
        self.announced
            .iter()
            .flatten()
            .any(|nlri| nlri.form.family == family)
    }

    /// Whether it has no attributes that a route could be announced with.
    pub fn is_withdrawal(&self) -> bool {
        Attributes {
            rest: self.attributes,
        }
        .all(|attribute| attribute.code == code::MP_UNREACH)
    }

    /// Its attributes as they came.
    pub fn attributes(&self) -> &'a [u8] {
        self.attributes
    }

    /// The same routes, with other attributes.
    pub fn with_attributes(self, attributes: &'a [u8]) -> Update<'a> {
        Update { attributes, ..self }
    }

    /// Its attributes, if no route is announced with them and it is about nothing but unicast.
    pub fn idle_attributes(&self) -> Option<&'a [u8]> {
        let is_unicast =
            || self.other_family.is_none() && self.families().chosen().all(Family::is_unicast);
        (!self.announces() && is_unicast()).then_some(self.attributes)
    }
}
