//! Lists of routes, with or without path ids (RFC 4271 and 7911).

mod evpn;
mod mpls;

use rib::attrs::Details;
use rib::{Afi, Destination, Family, Label, Prefix, Safi};

use crate::DecodeError;
use crate::reader::Reader;

/// What errors call one entry of a list.
pub(crate) const PREFIX: &str = "a prefix";

/// Reads a length and as many bytes as it needs. Also says whether bits beyond the length were set.
#[inline(always)]
pub fn read_prefix(reader: &mut Reader<'_>, afi: Afi) -> Result<(Prefix, bool), DecodeError> {
    let length = reader.u8()?;
    // A copy of fixed size, masked below, is faster than one of the exact size.
    let ahead = reader.rest.first_chunk::<16>().copied();
    let bytes = reader.take(usize::from(length.min(afi.bits())).div_ceil(8))?;
    let near_the_end = || {
        bytes
            .iter()
            .zip((0..16).rev())
            .fold(0, |bits, (&byte, at)| bits | u128::from(byte) << (8 * at))
    };
    let prefix = Prefix::new(
        afi,
        ahead.map_or_else(near_the_end, u128::from_be_bytes),
        length,
    )
    .ok_or(DecodeError::PrefixLength(length))?;
    let stray_bits = length % 8 != 0 && bytes.last().is_some_and(|last| last << (length % 8) != 0);
    Ok((prefix, stray_bits))
}

/// What a list is for. A withdrawal need not have a proper label.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Purpose {
    Announce,
    Withdraw,
}

/// One route, without its attributes.
#[derive(Clone, Copy)]
pub(crate) struct Route<'a> {
    pub prefix: Destination,
    pub label: Label,
    pub details: Details<'a>,
    /// Whether a field outside its key is malformed, so that it is taken as withdrawn.
    pub is_spoiled: bool,
}

impl Route<'_> {
    #[inline(always)]
    pub fn plain(prefix: Destination) -> Self {
        Route {
            prefix,
            label: Label::NONE,
            details: Details::default(),
            is_spoiled: false,
        }
    }
}

/// One entry of a list, whose end is known.
#[derive(Clone, Copy)]
pub(crate) enum Entry<'a> {
    Route(Route<'a>),
    /// An EVPN route of a type that is not stored (RFC 7606, 5.4).
    OtherType,
    /// One whose key is malformed, and so is that of no stored route.
    Malformed,
}

/// Fails if it cannot be told where the next entry begins, or in a family that has no rule for skipping one.
pub(crate) fn read_entry<'a>(
    reader: &mut Reader<'a>,
    form: Form,
) -> Result<Entry<'a>, DecodeError> {
    match (form.family.safi(), form.family.afi().unwrap_or(Afi::Ipv4)) {
        (Safi::Unicast, afi) => Ok(Entry::Route(Route::plain(
            read_prefix(reader, afi)?.0.into(),
        ))),
        (Safi::Labeled | Safi::Vpn, afi) => mpls::read(reader, form, afi).map(Entry::Route),
        (Safi::Evpn, _) => evpn::read(reader, form.purpose),
    }
}

/// How a list is written.
#[derive(Clone, Copy)]
pub(crate) struct Form {
    pub family: Family,
    pub purpose: Purpose,
    pub path_ids: bool,
    /// Whether its session is known to have the Multiple Labels capability.
    pub has_label_stacks: bool,
}

/// A list that is known to parse.
#[derive(Clone, Copy)]
pub(crate) struct Nlri<'a> {
    pub form: Form,
    bytes: &'a [u8],
    pub has_other_types: bool,
    /// Whether an entry is malformed or spoiled.
    pub has_malformed: bool,
}

impl<'a> Nlri<'a> {
    /// Reads the list as it was declared.
    #[inline(always)]
    pub fn parse(bytes: &'a [u8], form: Form) -> Result<Self, DecodeError> {
        let nlri = Nlri {
            form,
            bytes,
            has_other_types: false,
            has_malformed: false,
        };
        let Some(afi) = nlri.unicast() else {
            return nlri.examine();
        };
        let (mut rest, id_bytes) = (bytes, 4 * usize::from(form.path_ids));
        while !rest.is_empty() {
            let cut = DecodeError::Cut(PREFIX);
            let &length = rest.get(id_bytes).ok_or(cut)?;
            if length > afi.bits() {
                return Err(DecodeError::PrefixLength(length));
            }
            rest = rest
                .get(id_bytes + 1 + usize::from(length).div_ceil(8)..)
                .ok_or(cut)?;
        }
        Ok(nlri)
    }

    #[inline(never)]
    fn examine(mut self) -> Result<Self, DecodeError> {
        let mut reader = Reader::new(self.bytes, PREFIX);
        while !reader.rest.is_empty() {
            reader.take(4 * usize::from(self.form.path_ids))?;
            match read_entry(&mut reader, self.form)? {
                Entry::Route(route) => self.has_malformed |= route.is_spoiled,
                Entry::OtherType => self.has_other_types = true,
                Entry::Malformed => self.has_malformed = true,
            }
        }
        Ok(self)
    }

    /// The same, for a sender that may declare wrongly.
    ///
    /// Read as routes, a small path id is a run of default routes, or an EVPN route of the reserved type 0.
    #[inline(always)]
    pub fn parse_recorded(bytes: &'a [u8], form: Form) -> Result<Self, DecodeError> {
        let nlri = Nlri::parse(bytes, form)?;
        let looks_like_an_id = || {
            let default_routes = |afi| {
                nlri.prefixes(afi)
                    .filter(|(prefix, ..)| prefix.length() == 0)
                    .count()
            };
            nlri.unicast().is_none_or(|afi| default_routes(afi) > 1)
        };
        if !form.path_ids && bytes.first() == Some(&0) && looks_like_an_id() {
            return Err(DecodeError::Invalid("a list of prefixes"));
        }
        Ok(nlri)
    }

    /// Whether it has small path ids and nothing odd, as nearly all routers' lists do.
    pub fn is_plausible(self) -> bool {
        match self.unicast() {
            Some(afi) => self
                .prefixes(afi)
                .all(|(_, path_id, stray_bits)| path_id < 1 << 24 && !stray_bits),
            None => !self.is_odd() && self.routes().all(|(_, path_id)| path_id < 1 << 24),
        }
    }

    /// Whether it has an entry that is no proper route.
    pub fn is_odd(self) -> bool {
        self.has_malformed || self.has_other_types
    }

    /// The version of its prefixes, if it has nothing but those.
    #[inline(always)]
    pub fn unicast(self) -> Option<Afi> {
        Afi::ALL
            .into_iter()
            .find(|&afi| Family::unicast(afi) == self.form.family)
    }

    /// Each of a unicast list, with its path id and whether it has stray bits.
    #[inline(always)]
    pub fn prefixes(self, afi: Afi) -> impl Iterator<Item = (Prefix, u32, bool)> {
        let mut reader = Reader::new(self.bytes, PREFIX);
        std::iter::from_fn(
            #[inline(always)]
            move || {
                let path_id = if self.form.path_ids {
                    reader.u32().ok()?
                } else {
                    0
                };
                let (prefix, stray_bits) = read_prefix(&mut reader, afi).ok()?;
                Some((prefix, path_id, stray_bits))
            },
        )
    }

    /// Each route that has a key, with its path id.
    pub fn routes(self) -> impl Iterator<Item = (Route<'a>, u32)> {
        let mut reader = Reader::new(self.bytes, PREFIX);
        std::iter::from_fn(move || {
            loop {
                let path_id = if self.form.path_ids {
                    reader.u32().ok()?
                } else {
                    0
                };
                let entry = match self.unicast() {
                    Some(afi) => {
                        Entry::Route(Route::plain(read_prefix(&mut reader, afi).ok()?.0.into()))
                    }
                    None => read_entry(&mut reader, self.form).ok()?,
                };
                if let Entry::Route(route) = entry {
                    return Some((route, path_id));
                }
            }
        })
    }
}
