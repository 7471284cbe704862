//! Counts the rows of each prefix that get through the sieve, by a column or two. No set is put together.

use columnar::Cell;
use rib::attrs::wire::{code, flag};
use rib::{Destination, Excerpt, Facet, PeerId, SegmentKind};

use super::Plan;
use super::merge::{Prepared, Standing};
use crate::past::ArchiveError;
use crate::past::file::{Group, Name, column, set_of_as_path};

/// Rows of one prefix that follow each other, and are alike.
struct Share {
    peer: Option<PeerId>,
    cell: Cell,
    paths: u32,
}

pub struct Census {
    /// The peer that stands for all. `None` if they are told apart.
    any_peer: Option<PeerId>,
    /// The one that it counts by.
    column: Option<Name>,
    /// The last set that it has made.
    wire: Vec<u8>,
}

impl Census {
    pub fn new(facets: &[Facet], plan: &Plan) -> Census {
        let columns = [
            (Facet::AsPath, Name::AsPath),
            (Facet::Origin, Name::OriginAs),
        ];
        Census {
            any_peer: plan
                .peers
                .values()
                .copied()
                .next()
                .filter(|_| !facets.contains(&Facet::Peer)),
            column: columns
                .into_iter()
                .find(|(facet, _)| facets.contains(facet))
                .map(|(_, name)| name),
            wire: Vec::new(),
        }
    }

    /// Makes a set that has this value in its column.
    #[inline]
    fn make_set(&mut self, value: Option<&[u8]>) {
        if self.column == Some(Name::AsPath) {
            return set_of_as_path(value.unwrap_or_default(), &mut self.wire);
        }
        // A path that ends in a set has no origin.
        let (kind, origin) = match value.and_then(<[u8]>::first_chunk) {
            Some(&number) => (SegmentKind::Sequence, u64::from_le_bytes(number) as u32),
            None => (SegmentKind::Set, 0),
        };
        let [a, b, c, d] = origin.to_be_bytes();
        self.wire.clear();
        self.wire.extend_from_slice(&[
            flag::TRANSITIVE,
            code::AS_PATH,
            6,
            kind as u8,
            1,
            a,
            b,
            c,
            d,
        ]);
    }

    #[inline]
    pub fn add(
        &mut self,
        plan: &Plan,
        prefix: Destination,
        (group, prepared): (&Group, &Prepared),
        standing: Standing<'_>,
        excerpt: &mut Excerpt,
    ) -> Result<(), ArchiveError> {
        let Some(verdicts) = &prepared.verdicts else {
            return Ok(());
        };
        let values = self
            .column
            .map(|name| group.decoded(&prepared.facet, || column(&group.chunks, name)))
            .transpose()?;
        let any_peer = self.any_peer;
        let peers = any_peer
            .is_none()
            .then(|| prepared.peers(group, plan))
            .transpose()?;
        let mut add_share = |Share { peer, cell, paths }| {
            if let Some(peer) = peer.filter(|_| paths > 0) {
                values
                    .into_iter()
                    .for_each(|values| self.make_set(cell.index().map(|at| values.entry(at))));
                let attrs = excerpt.add_set(&self.wire);
                excerpt.add_alike(prefix, peer, attrs, paths);
            }
        };
        let share_of = |at: usize, paths| Share {
            peer: peers.map_or(any_peer, |peers| peers[at]),
            cell: values.map_or(Cell::NULL, |values| values.cell(at)),
            paths,
        };
        let mut rest = match standing {
            Standing::All(range) => range,
            Standing::Some(rows) => {
                rows.iter()
                    .for_each(|&at| add_share(share_of(at, verdicts[at].into())));
                return Ok(());
            }
        };
        while !rest.is_empty() {
            let alike = if peers.is_some() {
                0
            } else {
                values.map_or(rest.len() - 1, |values| {
                    values.alike_after(rest.start, rest.end)
                })
            };
            let end = rest.start + 1 + alike;
            add_share(share_of(
                rest.start,
                verdicts[rest.start..end]
                    .iter()
                    .map(|&passes| u32::from(passes))
                    .sum(),
            ));
            rest.start = end;
        }
        Ok(())
    }
}
