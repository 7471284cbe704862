//! An attribute set as columns, and back.
//!
//! The usual attributes are stored only as their columns, and are read back from that text. All others are in
//! `rawAttributes` as they came, and their columns are for engines alone. The set that is read back is the same
//! in every reply but an MRT dump, which has the attributes in order of their codes and with their usual flags.

use std::net::IpAddr;

use columnar::{Cell, Chunks, Malformed, Values};
use query::spelling::{
    origin_name, parse_community, push_any_extended, push_community, push_large,
};
use rib::attrs::wire::{Attribute, Attributes, code, flag};
use rib::{Attrs, Family, SegmentKind};

use super::columns::{Columns, Table, address_cell};
use super::schema::Name;

fn has_own_column(code: u8) -> bool {
    matches!(
        code,
        code::ORIGIN
            ..=code::LOCAL_PREF | code::COMMUNITIES | code::MP_REACH | code::LARGE_COMMUNITIES
    )
}

/// Gives each column of sets its next cell.
pub fn push(columns: &mut Columns, attrs: Attrs<'_>, (family, local_as): Table) {
    let (next_hop, aggregator) = (attrs.next_hop(family), attrs.aggregator());
    columns.address(Name::NextHop, Some(next_hop.address));
    columns.address(Name::LinkLocalNextHop, next_hop.link_local);
    columns.text(Name::AsPath, Some(attrs.as_path()), |out, path| {
        path.push_text(out)
    });
    columns.number(Name::OriginAs, attrs.as_path().origin(local_as));
    columns.word(
        Name::Origin,
        attrs.origin() as u8,
        origin_name(attrs.origin()).as_bytes(),
    );
    columns.number(Name::Med, attrs.med());
    columns.number(Name::LocalPref, attrs.local_pref(true));
    columns.push(Name::Communities, |column| {
        column.list_of(attrs.communities(), |column, one| {
            column.text_of(one.into(), |out| push_community(out, one))
        })
    });
    columns.push(Name::LargeCommunities, |column| {
        let key = |parts: [u32; 3]| {
            parts
                .into_iter()
                .fold(0, |key, part| key << 32 | u128::from(part))
        };
        column.list_of(attrs.large_communities(), |column, one| {
            column.text_of(key(one), |out| push_large(out, one))
        })
    });
    columns.push(Name::ExtendedCommunities, |column| {
        column.list_of(attrs.extended_communities().iter(), |column, one| {
            column.text_of(u64::from_be_bytes(*one).into(), |out| {
                push_any_extended(out, one)
            })
        })
    });
    columns.push(Name::AtomicAggregate, |_| {
        if attrs.is_atomic_aggregate() {
            Cell::flag(true)
        } else {
            Cell::NULL
        }
    });
    columns.number(Name::AggregatorAs, aggregator.map(|(asn, _)| asn));
    columns.address(Name::AggregatorId, aggregator.map(|(_, router)| router));
    columns.address(Name::OriginatorId, attrs.originator_id());
    columns.push(Name::ClusterList, |column| {
        column.list_of(attrs.cluster_list().map(IpAddr::V4), address_cell)
    });
    columns.number(Name::OnlyToCustomer, attrs.only_to_customer());
    let mut others = attrs
        .attributes_but_path()
        .filter(|attribute| !has_own_column(attribute.code))
        .peekable();
    let has_others = others.peek().is_some();
    columns.text(
        Name::RawAttributes,
        has_others.then_some(others),
        |out, others| others.for_each(|one| one.write(out)),
    );
}

fn decimal(digits: &[u8]) -> u32 {
    digits.iter().fold(0u32, |number, digit| {
        number.wrapping_mul(10).wrapping_add((digit & 15).into())
    })
}

pub fn community(text: &[u8]) -> Option<u32> {
    match text.iter().position(|&letter| letter == b':') {
        Some(colon) => Some(decimal(&text[..colon]) << 16 | decimal(&text[colon + 1..])),
        None => parse_community(str::from_utf8(text).ok()?)
            .ok()
            .and_then(|[high, low]| Some(high? << 16 | low?)),
    }
}

fn large_community(text: &[u8]) -> Option<[u8; 12]> {
    let mut parts = text
        .split(|&letter| letter == b':')
        .map(|part| decimal(part).to_be_bytes());
    [parts.next()?, parts.next()?, parts.next()?]
        .as_flattened()
        .try_into()
        .ok()
}

pub fn address(text: &[u8]) -> Option<IpAddr> {
    rib::Prefix::from_ascii(text).ok().map(rib::Prefix::address)
}

/// Appends the value of an AS_PATH that reads so.
fn push_as_path(out: &mut Vec<u8>, text: &[u8]) {
    // Where the open segment has its count.
    let (mut kind, mut count_at, mut asn) = (SegmentKind::Sequence, None, None);
    for &letter in text.iter().chain(b" ") {
        if letter.is_ascii_digit() {
            asn = Some(
                asn.unwrap_or(0u32)
                    .wrapping_mul(10)
                    .wrapping_add((letter - b'0').into()),
            );
            continue;
        }
        if let Some(asn) = asn.take() {
            let at = count_at.filter(|&at| out[at] < u8::MAX).unwrap_or_else(|| {
                out.extend_from_slice(&[kind as u8, 0]);
                out.len() - 1
            });
            out[at] += 1;
            out.extend_from_slice(&asn.to_be_bytes());
            count_at = Some(at);
        }
        kind = match letter {
            b' ' | b',' => continue,
            b'{' => SegmentKind::Set,
            b'(' => SegmentKind::ConfedSequence,
            b'[' => SegmentKind::ConfedSet,
            _ => SegmentKind::Sequence,
        };
        count_at = None;
    }
}

/// Appends a set in a form that is the same before it is stored and after it is read back. Without a family, one that has no next hop gets none.
pub fn stored_form(attrs: Attrs<'_>, family: Option<Family>, out: &mut Vec<u8>) {
    let mut set = Assembly { out, raw: &[] };
    set.add(flag::TRANSITIVE, code::ORIGIN, |out| {
        out.push(attrs.origin() as u8)
    });
    set.add(flag::TRANSITIVE, code::AS_PATH, |out| {
        let path = attrs.as_path();
        if path.is_one_sequence() {
            return path.push_wire(out);
        }
        let mut text = Vec::new();
        path.push_text(&mut text);
        push_as_path(out, &text);
    });
    let next_hop = family
        .or(attrs.has_next_hop().then_some(Family::Ipv4))
        .map(|family| attrs.next_hop(family));
    match next_hop.map(|hop| (hop.address, hop.link_local)) {
        Some((IpAddr::V4(address), _)) => set.add_number(
            flag::TRANSITIVE,
            code::NEXT_HOP,
            Some(address.to_bits().into()),
        ),
        Some((global, link_local)) => set.add(flag::OPTIONAL, code::MP_REACH, |out| {
            push_next_hops(out, [Some(global), link_local.map(IpAddr::V6)])
        }),
        None => {}
    }
    set.add_number(flag::OPTIONAL, code::MED, attrs.med().map(u64::from));
    set.add_number(
        flag::TRANSITIVE,
        code::LOCAL_PREF,
        attrs.local_pref(true).map(u64::from),
    );
    if attrs.communities().len() > 0 {
        set.add(
            flag::OPTIONAL | flag::TRANSITIVE,
            code::COMMUNITIES,
            |out| out.extend(attrs.communities().flat_map(u32::to_be_bytes)),
        );
    }
    if attrs.large_communities().len() > 0 {
        let parts = attrs.large_communities().flatten();
        set.add(
            flag::OPTIONAL | flag::TRANSITIVE,
            code::LARGE_COMMUNITIES,
            |out| out.extend(parts.flat_map(u32::to_be_bytes)),
        );
    }
    attrs
        .attributes_but_path()
        .filter(|attribute| !has_own_column(attribute.code))
        .for_each(|other| other.write(out));
}

/// Replaces `out` with a set that has only an AS path.
pub fn set_of_as_path(text: &[u8], out: &mut Vec<u8>) {
    out.clear();
    Assembly { out, raw: &[] }.add(flag::TRANSITIVE, code::AS_PATH, |out| {
        push_as_path(out, text)
    });
}

/// A column whose dictionary is parsed.
pub struct Parsed<T> {
    pub values: Values,
    pub entries: Vec<T>,
}

impl<T: Copy> Parsed<T> {
    pub fn read(
        chunks: &Chunks,
        name: Name,
        parse: impl Fn(&[u8]) -> Option<T>,
    ) -> Result<Parsed<T>, Malformed> {
        let values = chunks.read(name as usize, name.kind())?;
        let entries = (0..values.distinct())
            .map(|index| parse(values.entry(index)))
            .collect::<Option<_>>();
        Ok(Parsed {
            entries: entries.ok_or(Malformed(name.text()))?,
            values,
        })
    }

    #[inline(always)]
    pub fn get(&self, row: usize) -> Option<T> {
        self.entries.get(self.values.cell(row).index()?).copied()
    }

    #[inline(always)]
    pub fn items(&self, row: usize) -> impl ExactSizeIterator<Item = T> + Clone {
        self.values
            .items(row)
            .iter()
            .map(|&index| self.entries[index as usize])
    }
}

/// Puts a set together, with the raw attributes in their places.
struct Assembly<'a> {
    out: &'a mut Vec<u8>,
    raw: &'a [u8],
}

impl Assembly<'_> {
    #[inline(always)]
    fn add(&mut self, flags: u8, code: u8, value: impl FnOnce(&mut Vec<u8>)) {
        while let [_, next, ..] = *self.raw
            && next < code
            && next != code::DETAILS
        {
            let mut attributes = Attributes { rest: self.raw };
            let Some(earlier) = attributes.next() else {
                break;
            };
            earlier.write(self.out);
            self.raw = attributes.rest;
        }
        self.out.extend_from_slice(&[flags, code, 0]);
        let start = self.out.len();
        value(self.out);
        match u8::try_from(self.out.len() - start) {
            Ok(length) => self.out[start - 1] = length,
            Err(_) => {
                let value = self.out.split_off(start);
                self.out.truncate(start - 3);
                Attribute {
                    flags,
                    code,
                    value: &value,
                }
                .write(self.out);
            }
        }
    }

    #[inline(always)]
    fn add_number(&mut self, flags: u8, code: u8, number: Option<u64>) {
        if let Some(number) = number {
            self.add(flags, code, |out| {
                out.extend_from_slice(&(number as u32).to_be_bytes())
            });
        }
    }
}

/// The columns that sets are read back from.
pub struct SetColumns {
    origin: Parsed<u8>,
    as_path: Values,
    next_hop: Parsed<IpAddr>,
    link_local: Parsed<IpAddr>,
    med: Values,
    local_pref: Values,
    communities: Parsed<u32>,
    large_communities: Parsed<[u8; 12]>,
    raw: Values,
    /// It is read only if some path began in the local AS.
    origin_as: Option<Values>,
}

/// Whether the text of an AS path is empty, or ends inside a confederation.
fn began_locally(as_path: &[u8]) -> bool {
    matches!(as_path.last(), None | Some(b')' | b']'))
}

impl SetColumns {
    pub fn read(chunks: &Chunks) -> Result<SetColumns, Malformed> {
        let read = |name: Name| chunks.read(name as usize, name.kind());
        let origin = |text: &[u8]| {
            [&b"IGP"[..], b"EGP", b"incomplete"]
                .iter()
                .position(|name| *name == text)
        };
        let as_path = read(Name::AsPath)?;
        let has_local_paths = (0..as_path.distinct()).any(|at| began_locally(as_path.entry(at)));
        Ok(SetColumns {
            origin_as: has_local_paths.then(|| read(Name::OriginAs)).transpose()?,
            origin: Parsed::read(chunks, Name::Origin, |text| {
                origin(text).map(|code| code as u8)
            })?,
            as_path,
            next_hop: Parsed::read(chunks, Name::NextHop, address)?,
            link_local: Parsed::read(chunks, Name::LinkLocalNextHop, address)?,
            med: read(Name::Med)?,
            local_pref: read(Name::LocalPref)?,
            communities: Parsed::read(chunks, Name::Communities, community)?,
            large_communities: Parsed::read(chunks, Name::LargeCommunities, large_community)?,
            raw: read(Name::RawAttributes)?,
        })
    }

    /// The local AS that a row was written with. `None` if its cells do not depend on that.
    pub fn local_as(&self, row: usize) -> Option<u32> {
        let origins = self
            .origin_as
            .as_ref()
            .filter(|_| self.as_path.bytes(row).is_some_and(began_locally))?;
        Some(origins.number(row).unwrap_or(0) as u32)
    }

    /// Whether two rows are known to have the same set.
    #[inline]
    pub fn are_alike(&self, row: usize, other: usize) -> bool {
        let is_alike = |values: &Values| values.are_alike(row, other);
        is_alike(&self.as_path)
            && is_alike(&self.communities.values)
            && is_alike(&self.med)
            && is_alike(&self.raw)
            && is_alike(&self.origin.values)
            && is_alike(&self.next_hop.values)
            && is_alike(&self.link_local.values)
            && is_alike(&self.local_pref)
            && is_alike(&self.large_communities.values)
    }

    /// Replaces `out` with the set of a row.
    pub fn wire(&self, row: usize, family: Family, out: &mut Vec<u8>) {
        const WELL_KNOWN: u8 = flag::TRANSITIVE;
        const OPTIONAL_TRANSITIVE: u8 = flag::OPTIONAL | flag::TRANSITIVE;
        out.clear();
        let mut set = Assembly {
            out,
            raw: self.raw.bytes(row).unwrap_or_default(),
        };
        let next_hop = self.next_hop.get(row);
        let plain_next_hop = match next_hop {
            Some(IpAddr::V4(address)) if family == Family::Ipv4 => Some(address.to_bits().into()),
            _ => None,
        };
        set.add(WELL_KNOWN, code::ORIGIN, |out| {
            out.push(self.origin.get(row).unwrap_or(2))
        });
        set.add(WELL_KNOWN, code::AS_PATH, |out| {
            push_as_path(out, self.as_path.bytes(row).unwrap_or_default())
        });
        set.add_number(WELL_KNOWN, code::NEXT_HOP, plain_next_hop);
        set.add_number(flag::OPTIONAL, code::MED, self.med.number(row));
        set.add_number(WELL_KNOWN, code::LOCAL_PREF, self.local_pref.number(row));
        if !self.communities.values.items(row).is_empty() {
            let communities = self.communities.items(row);
            set.add(OPTIONAL_TRANSITIVE, code::COMMUNITIES, |out| {
                out.extend(communities.flat_map(u32::to_be_bytes))
            });
        }
        if plain_next_hop.is_none() {
            set.add(flag::OPTIONAL, code::MP_REACH, |out| {
                push_next_hops(out, [next_hop, self.link_local.get(row)])
            });
        }
        if !self.large_communities.values.items(row).is_empty() {
            let communities = self.large_communities.items(row);
            set.add(OPTIONAL_TRANSITIVE, code::LARGE_COMMUNITIES, |out| {
                out.extend(communities.flatten())
            });
        }
        set.out.extend_from_slice(set.raw);
    }
}

fn push_next_hops(out: &mut Vec<u8>, hops: [Option<IpAddr>; 2]) {
    let start = out.len();
    out.push(0);
    for hop in hops.into_iter().flatten() {
        match hop {
            IpAddr::V4(address) => out.extend_from_slice(&address.octets()),
            IpAddr::V6(address) => out.extend_from_slice(&address.octets()),
        }
    }
    out[start] = (out.len() - start - 1) as u8;
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn as_paths_read_back() {
        let long = vec!["4200000000"; 300].join(" ");
        for text in [
            "",
            "1",
            "(65001 65002) [1,2] 64500 100 {200,300} {7} 8",
            &long,
        ] {
            let (mut value, mut again) = (Vec::new(), Vec::new());
            push_as_path(&mut value, text.as_bytes());
            rib::AsPath::new(&value).push_text(&mut again);
            assert_eq!(again, text.as_bytes());
        }
    }
}
