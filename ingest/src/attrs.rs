//! Checks path attributes and brings them into the form that the table stores.

use rib::attrs::wire::{Attribute, Attributes, code, flag};
use rib::{AsPath, Batch, Family, Safi, SetId};

use crate::as_path::{AS_TRANS, PathBuilder};
use crate::{DecodeError, Notes};

const WELL_KNOWN: u8 = flag::TRANSITIVE;
const OPTIONAL_TRANSITIVE: u8 = flag::OPTIONAL | flag::TRANSITIVE;

/// How a sender writes its attributes.
#[derive(Clone, Copy)]
pub(crate) struct Encoding {
    /// Whether it declared 4-byte AS numbers.
    pub wide_asns: bool,
    /// Whether the bytes are a router's record of what it accepted, as in MRT and BMP. Senders of
    /// those get flags wrong, and the route is real all the same.
    pub lenient: bool,
    /// Whether a next hop may have a distinguisher in front, which is not stored (RFC 4364, 4.3.2).
    pub is_vpn: bool,
}

impl Encoding {
    /// That of MRT and BMP.
    pub fn recorded(wide_asns: bool) -> Encoding {
        Encoding {
            wide_asns,
            lenient: true,
            is_vpn: false,
        }
    }

    /// The same for the routes of one family.
    pub fn of(self, family: Family) -> Encoding {
        Encoding {
            is_vpn: family.safi() == Safi::Vpn,
            ..self
        }
    }

    fn fits_aggregator(self, length: usize) -> bool {
        matches!(length, 6 | 8) && (self.lenient || (length == 8) == self.wide_asns)
    }
}

/// The Optional and Transitive flags that an attribute must have, if it is a known one.
fn required_flags(code: u8) -> Option<u8> {
    match code {
        code::ORIGIN
        | code::AS_PATH
        | code::NEXT_HOP
        | code::LOCAL_PREF
        | code::ATOMIC_AGGREGATE => Some(WELL_KNOWN),
        code::MED | code::ORIGINATOR_ID | code::CLUSTER_LIST | code::MP_REACH => {
            Some(flag::OPTIONAL)
        }
        code::AGGREGATOR
        | code::COMMUNITIES
        | code::EXTENDED_COMMUNITIES
        | code::LARGE_COMMUNITIES
        | code::ONLY_TO_CUSTOMER => Some(OPTIONAL_TRANSITIVE),
        _ => None,
    }
}

/// Whether the attribute is one whose meaning is known here.
pub(crate) fn is_known(code: u8) -> bool {
    required_flags(code).is_some()
        || matches!(code, code::AS4_PATH | code::AS4_AGGREGATOR | code::AIGP)
}

/// The next hop with its length, from a whole MP_REACH or from the short form of RFC 6396.
fn short_mp_reach(value: &[u8]) -> Option<&[u8]> {
    match *value {
        [length, ..] if usize::from(length) + 1 == value.len() => Some(value),
        [0, _, _, length, ..] => value.get(3..4 + usize::from(length)),
        _ => None,
    }
}

/// Appends the items of `N` bytes in ascending order, without repeats.
fn push_sorted<const N: usize>(out: &mut Vec<u8>, value: &[u8]) {
    out.extend_from_slice(value);
    let items = out.as_chunks_mut::<N>().0;
    if items.is_sorted_by(|a, b| a < b) {
        return;
    }
    items.sort_unstable();
    let mut kept = 1;
    for at in 1..items.len() {
        items[kept] = items[at];
        kept += usize::from(items[kept] != items[kept - 1]);
    }
    out.truncate(kept * N);
}

fn is_sorted<const N: usize>(value: &[u8]) -> bool {
    matches!(value.as_chunks::<N>(), (items @ [_, ..], []) if items.is_sorted_by(|a, b| a < b))
}

/// Whether attributes with 4-byte AS numbers are plainly in the stored form, as nearly all are. That spares rewriting them.
fn is_normal(bytes: &[u8]) -> bool {
    let (mut attributes, mut seen) = (Attributes { rest: bytes }, 0u64);
    for Attribute { flags, code, value } in &mut attributes {
        let is_plain = match code {
            code::ORIGIN => matches!(value, [0..=2]),
            code::AS_PATH => {
                matches!(value, [2, count @ 1..=255, members @ ..] if members.len() == 4 * usize::from(*count))
            }
            code::NEXT_HOP
            | code::MED
            | code::LOCAL_PREF
            | code::ORIGINATOR_ID
            | code::ONLY_TO_CUSTOMER => value.len() == 4,
            code::ATOMIC_AGGREGATE => value.is_empty(),
            code::AGGREGATOR => value.len() == 8,
            code::COMMUNITIES => is_sorted::<4>(value),
            code::EXTENDED_COMMUNITIES => is_sorted::<8>(value),
            code::LARGE_COMMUNITIES => is_sorted::<12>(value),
            code::MP_REACH => {
                matches!(value, [length @ (0 | 4 | 16 | 32), hop @ ..] if usize::from(*length) == hop.len())
            }
            _ => false,
        };
        if !is_plain
            || required_flags(code) != Some(flags & OPTIONAL_TRANSITIVE)
            || seen >> code & 1 != 0
        {
            return false;
        }
        seen |= 1 << code;
    }
    attributes.rest.is_empty()
}

/// Turns attribute bytes into stored sets. Its buffers are kept between messages.
#[derive(Default)]
pub(crate) struct AttrDecoder {
    normal: Vec<u8>,
    values: Rewriter,
}

impl AttrDecoder {
    /// Adds the stored form of these bytes to a batch.
    pub fn add_set(
        &mut self,
        batch: &mut Batch,
        bytes: &[u8],
        encoding: Encoding,
        notes: &mut Notes,
    ) -> Result<SetId, DecodeError> {
        if encoding.wide_asns && is_normal(bytes) {
            return Ok(batch.add_set(bytes)?);
        }
        Ok(batch.add_set(self.normalise(bytes, encoding, notes)?)?)
    }

    /// Checks the bytes, and returns their stored form.
    pub fn normalise(
        &mut self,
        bytes: &[u8],
        encoding: Encoding,
        notes: &mut Notes,
    ) -> Result<&[u8], DecodeError> {
        self.normal.clear();
        let mut seen = [0u64; 4];
        let mut attributes = Attributes { rest: bytes };
        for Attribute { flags, code, value } in &mut attributes {
            let (word, bit) = (&mut seen[usize::from(code / 64)], 1 << (code % 64));
            if std::mem::replace(word, *word | bit) & bit != 0 {
                notes.dropped_attributes += 1;
                continue;
            }
            let malformed = DecodeError::Attribute(code);
            let category = required_flags(code).unwrap_or(flags & OPTIONAL_TRANSITIVE);
            if !encoding.lenient && category != flags & OPTIONAL_TRANSITIVE {
                return Err(malformed);
            }
            let values = &mut self.values;
            values.value.clear();
            let length = value.len();
            let value = match code {
                code::AS4_PATH | code::AS4_AGGREGATOR | code::MP_UNREACH => continue,
                code::COMMUNITIES
                | code::EXTENDED_COMMUNITIES
                | code::LARGE_COMMUNITIES
                | code::CLUSTER_LIST
                    if length == 0 =>
                {
                    if encoding.lenient {
                        continue;
                    } else {
                        return Err(malformed);
                    }
                }
                code::ORIGIN if matches!(value, [0..=2]) => value,
                code::AS_PATH => values.as_path(value, bytes, encoding, notes)?,
                code::NEXT_HOP
                | code::MED
                | code::LOCAL_PREF
                | code::ORIGINATOR_ID
                | code::ONLY_TO_CUSTOMER
                    if length == 4 =>
                {
                    value
                }
                code::ATOMIC_AGGREGATE if length == 0 => value,
                code::AGGREGATOR if encoding.fits_aggregator(length) => {
                    values.aggregator(value, bytes)
                }
                code::ATOMIC_AGGREGATE | code::AGGREGATOR => {
                    notes.dropped_attributes += 1;
                    continue;
                }
                code::CLUSTER_LIST if length % 4 == 0 => value,
                code::COMMUNITIES if length % 4 == 0 => values.sorted::<4>(value),
                code::EXTENDED_COMMUNITIES if length % 8 == 0 => values.sorted::<8>(value),
                code::LARGE_COMMUNITIES if length % 12 == 0 => values.sorted::<12>(value),
                code::MP_REACH => values.next_hop(value, encoding).ok_or(malformed)?,
                _ if required_flags(code).is_some() => return Err(malformed),
                _ => value,
            };
            let attribute = Attribute {
                flags: flags & !OPTIONAL_TRANSITIVE | category,
                code,
                value,
            };
            attribute.write(&mut self.normal);
        }
        if attributes.rest.is_empty() {
            Ok(&self.normal)
        } else {
            Err(DecodeError::Cut("an attribute"))
        }
    }
}

/// Rewrites one attribute's value at a time. `all` is the attributes around it.
#[derive(Default)]
struct Rewriter {
    value: Vec<u8>,
    path: PathBuilder,
    as4_path: PathBuilder,
}

fn find(all: &[u8], code: u8) -> Option<&[u8]> {
    Attributes { rest: all }
        .find(|attribute| attribute.code == code)
        .map(|attribute| attribute.value)
}

/// Whether an AGGREGATOR of either width names AS_TRANS.
fn is_in_transition(aggregator: &[u8]) -> bool {
    matches!(
        aggregator,
        [0x5b, 0xa0, _, _, _, _] | [0, 0, 0x5b, 0xa0, _, _, _, _]
    )
}

impl Rewriter {
    fn sorted<const N: usize>(&mut self, value: &[u8]) -> &[u8] {
        push_sorted::<N>(&mut self.value, value);
        &self.value
    }

    fn next_hop(&mut self, mp_reach: &[u8], encoding: Encoding) -> Option<&[u8]> {
        let (_, hops) = short_mp_reach(mp_reach)?.split_first()?;
        let (hop_bytes, skipped) = match hops.len() {
            0 | 4 | 16 | 32 => (32, 0),
            12 | 24 | 48 if encoding.is_vpn => (24, 8),
            _ => return None,
        };
        self.value.push(0);
        hops.chunks(hop_bytes)
            .for_each(|hop| self.value.extend_from_slice(&hop[skipped..]));
        self.value[0] = self.value.len() as u8 - 1;
        Some(&self.value)
    }

    fn aggregator(&mut self, value: &[u8], all: &[u8]) -> &[u8] {
        let wide = find(all, code::AS4_AGGREGATOR)
            .filter(|wide| wide.len() == 8 && is_in_transition(value))
            .unwrap_or(value);
        self.value.resize(8 - wide.len(), 0);
        self.value.extend_from_slice(wide);
        &self.value
    }

    fn as_path(
        &mut self,
        value: &[u8],
        all: &[u8],
        encoding: Encoding,
        notes: &mut Notes,
    ) -> Result<&[u8], DecodeError> {
        if !self.path.read(value, encoding.wide_asns) {
            return Err(DecodeError::Attribute(code::AS_PATH));
        }
        if (!encoding.wide_asns || encoding.lenient && self.path.contains(AS_TRANS))
            && let Some(as4_path) = find(all, code::AS4_PATH)
        {
            // An old router that aggregated after AS4_PATH was made has outdated it.
            let outdated = find(all, code::AS4_AGGREGATOR)
                .and(find(all, code::AGGREGATOR))
                .is_some_and(|by| !is_in_transition(by));
            if !self.as4_path.read(as4_path, true) {
                notes.dropped_attributes += 1;
            } else if !outdated {
                self.path.merge(AsPath::new(as4_path));
            }
        }
        self.path.write(&mut self.value);
        Ok(&self.value)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn what_passes_for_normal_is_what_normalising_gives() {
        let good = b"\x40\x01\x01\x00\x50\x02\x00\x0a\x02\x02\0\0\x5b\xa0\0\0\0\x07\x40\x03\x04\x0a\0\0\x01\
            \xc0\x07\x08\0\0\x5b\xa0\x01\x02\x03\x04\xc0\x08\x08\0\x01\0\x01\0\x01\0\x02\x80\x0e\x05\x04\x0a\0\0\x01";
        let (mut rng, mut decoder, mut normal) =
            (fastrand::Rng::with_seed(1), AttrDecoder::default(), 0);
        for _ in 0..100_000 {
            let mut bytes = good.to_vec();
            for _ in 0..rng.usize(..3) {
                bytes[rng.usize(..good.len())] = rng.u8(..) >> rng.u8(..8);
            }
            if is_normal(&bytes) {
                decoder
                    .normalise(
                        &bytes,
                        Encoding {
                            wide_asns: true,
                            lenient: rng.bool(),
                            is_vpn: false,
                        },
                        &mut Notes::default(),
                    )
                    .unwrap();
                assert_eq!(decoder.normal, bytes);
                normal += 1;
            }
        }
        assert!((30_000..90_000).contains(&normal), "{normal}");
    }
}
