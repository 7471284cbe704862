//! Decides a filter for all rows of a group at once, from the columns that it names. Each distinct value is judged once.

use std::collections::HashSet;

use columnar::{Malformed, Values};
use rib::{
    Attrs, Clause, CommunityMatch, Destination, Family, Filter, Numbers, OfAttrs, Rank, View,
};

use crate::past::ArchiveError;
use crate::past::file::{Group, Name, Parsed, column, community, set_of_as_path};
use crate::past::journal::PeerName;

/// A clause that one column decides.
enum Test {
    Origin(Numbers),
    Med(Numbers),
    AsPath(OfAttrs),
    Communities(CommunityMatch<2>),
}

pub struct Sieve {
    filter: Filter,
    /// The family and the local AS.
    table: (Family, u32),
    /// Those whose paths may pass. `None` is all.
    peers: Option<HashSet<PeerName>>,
    tests: Vec<Clause<Test>>,
    /// Whether each row that it lets through passes the whole filter, if its prefix does.
    pub is_exact: bool,
}

/// The number of a dictionary's entry. `None` is a null.
fn number(entry: Option<&[u8]>) -> Option<u32> {
    Some(u64::from_le_bytes(*entry?.first_chunk()?) as u32)
}

/// The verdict on each distinct value of a column, and last that on a null.
fn judge(values: &Values, passes: &mut impl FnMut(Option<&[u8]>) -> bool) -> Vec<bool> {
    (0..values.distinct())
        .map(|at| Some(values.entry(at)))
        .chain([None])
        .map(passes)
        .collect()
}

/// The verdict on each row, by its value in one column. `None` if no row passes.
fn sift_column(
    group: &Group,
    name: Name,
    mut passes: impl FnMut(Option<&[u8]>) -> bool,
) -> Result<Option<Vec<bool>>, Malformed> {
    let by_dictionary = group
        .chunks
        .dictionary(name as usize, name.kind())
        .map(|values| judge(&values, &mut passes));
    if by_dictionary
        .as_ref()
        .is_some_and(|verdicts| !verdicts.contains(&true))
    {
        return Ok(None);
    }
    let values = column(&group.chunks, name)?;
    let verdicts = by_dictionary.unwrap_or_else(|| judge(&values, &mut passes));
    Ok(Some(values.map_cells(group.row_count, &verdicts)))
}

fn sift_communities(
    group: &Group,
    wanted: &CommunityMatch<2>,
    is_negated: bool,
) -> Result<Option<Vec<bool>>, Malformed> {
    let name = Name::Communities;
    if let Some(values) = group
        .chunks
        .dictionary(name as usize, name.kind())
        .filter(|_| !is_negated)
    {
        let all =
            Vec::from_iter((0..values.distinct()).filter_map(|at| community(values.entry(at))));
        // What the whole group lacks, each of its rows does.
        if !matches!(wanted, CommunityMatch::Exactly(_)) && !wanted.admits(all.into_iter()) {
            return Ok(None);
        }
    }
    let lists = Parsed::read(&group.chunks, name, community)?;
    if let CommunityMatch::Any(_) = wanted {
        let fits = Vec::from_iter(
            lists
                .entries
                .iter()
                .map(|&one| wanted.admits([one].into_iter())),
        );
        let mut verdicts = lists.values.any_item(group.row_count, &fits);
        verdicts
            .iter_mut()
            .for_each(|verdict| *verdict ^= is_negated);
        return Ok(Some(verdicts));
    }
    Ok(Some(
        (0..group.row_count)
            .map(|row| wanted.admits(lists.items(row)) != is_negated)
            .collect(),
    ))
}

impl Sieve {
    /// The origin of an own route is stored by the local AS of its time, which is that of the view only if it `has_one_local_as`.
    pub fn new(filter: &Filter, view: &View, family: Family, has_one_local_as: bool) -> Sieve {
        let test = |clause: &Clause<OfAttrs>| {
            let condition = match &clause.condition {
                OfAttrs::Origin(numbers) if has_one_local_as => Test::Origin(numbers.clone()),
                OfAttrs::Origin(_)
                | OfAttrs::Neighbor(_)
                | OfAttrs::AsPath(_)
                | OfAttrs::Hops(_) => Test::AsPath(clause.condition.clone()),
                OfAttrs::Med(numbers) => Test::Med(numbers.clone()),
                OfAttrs::Communities(wanted) => Test::Communities(wanted.clone()),
                _ => return None,
            };
            Some(Clause {
                condition,
                is_negated: clause.is_negated,
            })
        };
        let tests = Vec::from_iter(filter.of_attrs.iter().filter_map(test));
        let admitted = || {
            view.peers()
                .filter(|(_, peer)| filter.admits_peer(peer))
                .map(|(_, peer)| PeerName::of(peer))
                .collect()
        };
        let has_no_other = filter.of_path.is_empty()
            && filter.of_vnis.is_empty()
            && filter.rank == Rank::Any
            && !filter.refused_only;
        Sieve {
            filter: filter.clone(),
            table: (family, view.info().local_as),
            peers: (!filter.of_peer.is_empty()).then(admitted),
            is_exact: has_no_other && tests.len() == filter.of_attrs.len(),
            tests,
        }
    }

    /// Whether it may leave a row out.
    pub fn is_selective(&self) -> bool {
        self.peers.is_some() || !self.tests.is_empty()
    }

    #[inline]
    pub fn admits_prefix(&self, prefix: Destination) -> bool {
        self.filter.admits_prefix(prefix)
    }

    fn apply(
        &self,
        group: &Group,
        &Clause {
            ref condition,
            is_negated,
        }: &Clause<Test>,
    ) -> Result<Option<Vec<bool>>, Malformed> {
        match condition {
            Test::Origin(numbers) => sift_column(group, Name::OriginAs, |entry| {
                numbers.has(number(entry)) != is_negated
            }),
            Test::Med(numbers) => sift_column(group, Name::Med, |entry| {
                numbers.has(number(entry)) != is_negated
            }),
            Test::Communities(wanted) => sift_communities(group, wanted, is_negated),
            Test::AsPath(condition) => {
                let [mut wire, mut record, mut text] = Default::default();
                sift_column(group, Name::AsPath, |entry| {
                    set_of_as_path(entry.unwrap_or_default(), &mut wire);
                    // Only a pattern with back-references can fail, and none of those is handed down.
                    entry.is_some()
                        && condition
                            .holds(Attrs::of_wire(&wire, &mut record), self.table, &mut text)
                            .is_ok_and(|holds| holds != is_negated)
                })
            }
        }
    }

    /// Whether each row of a group may pass. `None` if none does.
    pub fn sift(&self, group: &Group) -> Result<Option<Vec<bool>>, ArchiveError> {
        let mut verdicts = match &self.peers {
            Some(peers) => group
                .owners()?
                .map_peers(group.row_count, |peer| peers.contains(&peer)),
            None => vec![true; group.row_count],
        };
        for test in &self.tests {
            let Some(own) = self
                .apply(group, test)
                .map_err(|cause| group.damaged(cause))?
            else {
                return Ok(None);
            };
            verdicts
                .iter_mut()
                .zip(own)
                .for_each(|(verdict, own)| *verdict &= own);
        }
        Ok(verdicts.contains(&true).then_some(verdicts))
    }
}
