//! What the operator has said is theirs.

use rib::{AsPath, Prefix, SegmentKind};

/// Lets some ASes announce some own prefixes, and more specifics of them.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Allowance {
    /// Each is inside an own prefix.
    pub prefixes: Vec<Prefix>,
    /// The origins.
    pub asns: Vec<u32>,
    /// The longest more specific. `None` is any.
    pub max_length: Option<u8>,
}

/// The operator's ASes and prefixes.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Network {
    asns: Vec<u32>,
    /// In order.
    prefixes: Vec<Prefix>,
    /// Those that lie in no other.
    outermost: Vec<Prefix>,
    /// A bit for each block that has own space, which spares most paths of a full table the search.
    blocks: Vec<u64>,
    /// The prefixes of each are in order.
    allowances: Vec<Allowance>,
}

/// What a path inside own space is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Claim {
    /// It is as it should be. It has the origin that the world sees, if that is known.
    Expected(Option<u32>),
    /// A more specific that began in this network, as those of its customers and links do.
    Internal,
    ForeignOrigin(u32),
    /// It has an own origin, and is inside this own prefix.
    MoreSpecific(Prefix),
}

const BLOCK_BITS: u8 = 20;

#[inline(always)]
fn block_of(prefix: Prefix) -> usize {
    (prefix.afi() as usize) << BLOCK_BITS | (prefix.bits() >> (128 - BLOCK_BITS)) as usize
}

/// The longest of some sorted prefixes that contains another.
fn covering(sorted: &[Prefix], prefix: Prefix) -> Option<Prefix> {
    let mut longest_first = (0..=prefix.length())
        .rev()
        .map(|length| prefix.shortened(length));
    longest_first.find(|outer| sorted.binary_search(outer).is_ok())
}

/// The last AS that is not in a set. An aggregate ends in a set, and began in the AS before that.
fn originator(path: AsPath<'_>) -> Option<u32> {
    let sequences = path
        .segments()
        .filter(|segment| segment.kind == SegmentKind::Sequence);
    sequences.last()?.asns().next_back()
}

impl Network {
    /// One with these ASes and prefixes.
    pub fn new(
        asns: Vec<u32>,
        mut prefixes: Vec<Prefix>,
        mut allowances: Vec<Allowance>,
    ) -> Network {
        prefixes.sort_unstable();
        prefixes.dedup();
        let mut outermost = prefixes.clone();
        outermost.dedup_by(|later, earlier| earlier.contains(*later));
        let mut blocks = Vec::new();
        for &prefix in &outermost {
            blocks.resize((2 << BLOCK_BITS) / 64, 0);
            let first = block_of(prefix);
            for block in first..first + (1 << BLOCK_BITS.saturating_sub(prefix.length())) {
                blocks[block / 64] |= 1 << (block % 64);
            }
        }
        for allowance in &mut allowances {
            allowance.prefixes.sort_unstable();
        }
        Network {
            asns,
            prefixes,
            outermost,
            blocks,
            allowances,
        }
    }

    /// Its ASes.
    pub fn asns(&self) -> &[u32] {
        &self.asns
    }

    /// Its prefixes, in order.
    pub fn prefixes(&self) -> &[Prefix] {
        &self.prefixes
    }

    /// Whether a prefix is one of those.
    pub fn lists(&self, prefix: Prefix) -> bool {
        self.prefixes.binary_search(&prefix).is_ok()
    }

    /// Whether it is one of them, or inside one.
    #[inline(always)]
    pub fn holds(&self, prefix: Prefix) -> bool {
        let block = block_of(prefix);
        let word = self.blocks.get(block / 64).copied().unwrap_or(0);
        word >> (block % 64) & 1 != 0 && {
            let after = self.outermost.partition_point(|&own| own <= prefix);
            after > 0 && self.outermost[after - 1].contains(prefix)
        }
    }

    fn allows(&self, prefix: Prefix, origin: u32) -> bool {
        self.allowances.iter().any(|allowance| {
            allowance.asns.contains(&origin)
                && allowance
                    .max_length
                    .is_none_or(|most| prefix.length() <= most)
                && covering(&allowance.prefixes, prefix).is_some()
        })
    }

    /// What a path to a prefix that it [holds](Self::holds) is, at a router in `local_as`.
    pub(crate) fn claim(&self, prefix: Prefix, path: AsPath<'_>, local_as: u32) -> Claim {
        let is_listed = self.lists(prefix);
        let Some(origin) = originator(path) else {
            let seen_as = match self.asns[..] {
                [only] => Some(only),
                _ => self.asns.contains(&local_as).then_some(local_as),
            };
            return if is_listed {
                Claim::Expected(seen_as)
            } else {
                Claim::Internal
            };
        };
        let is_own = self.asns.contains(&origin);
        if is_own && is_listed || self.allows(prefix, origin) {
            Claim::Expected(Some(origin))
        } else if is_own {
            Claim::MoreSpecific(covering(&self.prefixes, prefix).unwrap_or(prefix))
        } else {
            Claim::ForeignOrigin(origin)
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn own_space_is_told_at_its_edges_in_both_versions() {
        let parse = |text: &str| text.parse::<Prefix>().unwrap();
        let own = ["20.0.0.0/14", "20.1.0.0/24", "30.0.5.0/24", "2001:db8::/32"];
        let network = Network::new(vec![1], own.map(parse).into(), Vec::new());
        for inside in [
            "20.0.0.0/14",
            "20.3.255.255/32",
            "20.1.1.0/24",
            "2001:db8:ffff::/48",
        ] {
            assert!(network.holds(parse(inside)), "{inside}");
        }
        for outside in [
            "20.0.0.0/13",
            "20.4.0.0/24",
            "30.0.6.0/24",
            "32.1.13.184/32",
            "1400::/16",
            "::/0",
        ] {
            assert!(!network.holds(parse(outside)), "{outside}");
        }
    }
}
