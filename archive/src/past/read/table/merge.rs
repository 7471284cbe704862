//! Merges the files of a table by prefix, and finds the last word on each path.

use std::cell::OnceCell;
use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use columnar::Values;
use foldhash::fast::RandomState;
use rib::{Excerpt, Lost, PeerId, Span, StoredTable};

use super::Plan;
use super::census::Census;
use super::paths::Paths;
use crate::past::ArchiveError;
use crate::past::file::{FileCursor, Group, Key};
use crate::past::journal::PeerName;
use crate::past::read::logs::narrowed;

/// So that a step is short also where every path was withdrawn.
const MOST_PREFIXES: usize = 4096;

/// What is worked out once for a row group.
#[derive(Default)]
pub struct Prepared {
    /// The place of its file among the layers.
    pub layer: usize,
    number: Option<usize>,
    /// Whether each row gets through the sieve. `None` if none does, or there is no sieve.
    pub verdicts: Option<Vec<bool>>,
    /// The peer of each row, once it is asked for.
    peers: OnceCell<Vec<Option<PeerId>>>,
    /// The column that a census counts by, once it is asked for.
    pub facet: OnceCell<Values>,
}

impl Prepared {
    fn renew(&mut self, group: &Group, plan: &Plan) -> Result<(), ArchiveError> {
        if self.number != Some(group.number) {
            let verdicts = plan
                .sieve
                .as_ref()
                .map(|sieve| sieve.sift(group))
                .transpose()?
                .flatten();
            *self = Prepared {
                layer: self.layer,
                number: Some(group.number),
                verdicts,
                ..Prepared::default()
            };
        }
        Ok(())
    }

    #[inline]
    pub fn peers(&self, group: &Group, plan: &Plan) -> Result<&[Option<PeerId>], ArchiveError> {
        let owners = group.owners()?;
        Ok(self.peers.get_or_init(|| {
            owners.map_peers(group.row_count, |peer| plan.peers.get(&peer).copied())
        }))
    }
}

/// One file.
struct Layer {
    cursor: FileCursor,
    prepared: Prepared,
    /// Its next key that may be wanted.
    next: Option<Key>,
}

impl Layer {
    /// Its first key from `from` through `last` with a row that gets through the sieve. Both must be within one row group.
    #[inline]
    fn seek_sifted(
        &mut self,
        from: Key,
        last: Key,
        plan: &Plan,
    ) -> Result<Option<Key>, ArchiveError> {
        let found = self
            .cursor
            .first_group(from)?
            .filter(|(_, entry)| from <= last && entry.first <= last);
        let Some((number, ends_at_last)) =
            found.map(|(number, entry)| (number, entry.last == last))
        else {
            return Ok(None);
        };
        self.prepared.renew(self.cursor.group(number)?, plan)?;
        if let Some(verdicts) = &self.prepared.verdicts {
            let first = self.cursor.enter(number, from)?.1.rows.start;
            if let Some(skipped) = verdicts[first..].iter().position(|&passes| passes) {
                let key = self.cursor.enter_row(number, first + skipped, first)?;
                return Ok(Some(key).filter(|key| (from..=last).contains(key)));
            }
        }
        // A very large prefix goes on in the next group.
        Ok((ends_at_last && self.cursor.groups_of(last)?.len() > 1).then_some(last))
    }

    #[inline]
    fn seek(&mut self, from: Key, last: Key, plan: &Plan) -> Result<(), ArchiveError> {
        self.next = if plan.sieve.is_some() {
            self.seek_sifted(from, last, plan)?
        } else {
            self.cursor.seek(from, last)?
        };
        Ok(())
    }
}

/// What the rows that count become.
enum Output {
    Paths(Paths),
    Census(Census),
}

impl Output {
    #[inline]
    fn add(
        &mut self,
        plan: &Plan,
        key: Key,
        group: (&Group, &Prepared),
        standing: Standing<'_>,
        excerpt: &mut Excerpt,
    ) -> Result<(), ArchiveError> {
        match self {
            _ if plan
                .sieve
                .as_ref()
                .is_some_and(|sieve| !sieve.admits_prefix(key.1)) =>
            {
                Ok(())
            }
            Output::Paths(paths) => paths.add(plan, key, group, standing, excerpt),
            Output::Census(census) => census.add(plan, key.1, group, standing, excerpt),
        }
    }
}

pub struct Merge {
    plan: Arc<Plan>,
    /// The latest file first.
    layers: Vec<Layer>,
    /// The paths of the prefix that a later change has had its say on.
    decided: HashSet<(PeerName, u32), RandomState>,
    /// The rows of the prefix in one group that are the last word on a path which is there.
    standing: Vec<usize>,
    output: Output,
}

/// The rows of one prefix in one group that count.
pub enum Standing<'a> {
    All(Range<usize>),
    Some(&'a [usize]),
}

impl Merge {
    pub fn new(plan: &Arc<Plan>) -> Result<Merge, ArchiveError> {
        let layer = |(layer, file)| Layer {
            cursor: FileCursor::new(file),
            prepared: Prepared {
                layer,
                ..Prepared::default()
            },
            next: None,
        };
        Ok(Merge {
            plan: plan.clone(),
            layers: narrowed(&plan.files, plan.view, &plan.extent)?
                .into_iter()
                .rev()
                .enumerate()
                .map(layer)
                .collect(),
            decided: HashSet::default(),
            standing: Vec::new(),
            output: match &plan.facets {
                Some(facets) => Output::Census(Census::new(facets, plan)),
                None => Output::Paths(Paths::new(plan)?),
            },
        })
    }

    /// Takes the rows of one prefix from one file.
    #[inline]
    fn add_from(
        &mut self,
        layer: usize,
        key: Key,
        excerpt: &mut Excerpt,
    ) -> Result<(), ArchiveError> {
        let Layer {
            cursor, prepared, ..
        } = &mut self.layers[layer];
        let is_table = cursor.file.name.is_table();
        for number in cursor.groups_of(key)?.rev() {
            let Some((group, range)) = cursor.rows_of(key, number)? else {
                continue;
            };
            prepared.renew(group, &self.plan)?;
            let standing = if is_table && self.decided.is_empty() {
                Standing::All(range)
            } else {
                let owners = group.owners()?;
                let mut is_last_word = |at| match is_table {
                    true => !self.decided.contains(&owners.owner(at)),
                    false => {
                        owners.time(at) <= self.plan.time && self.decided.insert(owners.owner(at))
                    }
                };
                self.standing.clear();
                self.standing.extend(
                    range
                        .rev()
                        .filter(|&at| is_last_word(at) && !owners.is_withdrawal(at)),
                );
                Standing::Some(&self.standing)
            };
            self.output
                .add(&self.plan, key, (group, prepared), standing, excerpt)?;
        }
        Ok(())
    }

    /// Takes the prefixes from the table's next key on that have not changed since, without a merge. Returns the last of them.
    fn add_unchanged(
        &mut self,
        first: Key,
        last: Key,
        excerpt: &mut Excerpt,
    ) -> Result<Option<Key>, ArchiveError> {
        let Some((table, changes)) = self
            .layers
            .split_last_mut()
            .filter(|(table, _)| table.cursor.file.name.is_table() && table.next == Some(first))
        else {
            return Ok(None);
        };
        let mut changed = None;
        for layer in changes {
            let next = if self.plan.sieve.is_some() {
                layer.cursor.seek(first, last)?
            } else {
                layer.next
            };
            changed = changed.into_iter().chain(next).min();
        }
        if changed == Some(first) {
            return Ok(None);
        }
        let number = table.cursor.groups_of(first)?.start;
        let (group, mut found) = table.cursor.enter(number, first)?;
        table.prepared.renew(group, &self.plan)?;
        let keys = group.keys()?;
        let mut done = None;
        // The last prefix of a group may go on in the next.
        while found.key <= last
            && changed.is_none_or(|changed| found.key < changed)
            && found.rows.end < group.row_count
            && !excerpt.is_full()
        {
            let end = found.rows.end;
            done = Some((found.key, found.rows.start));
            self.output.add(
                &self.plan,
                found.key,
                (group, &table.prepared),
                Standing::All(found.rows),
                excerpt,
            )?;
            let skipped = table
                .prepared
                .verdicts
                .as_ref()
                .map_or(Some(0), |verdicts| {
                    verdicts[end..].iter().position(|&passes| passes)
                });
            let next = skipped
                .map(|skipped| keys.around(end + skipped, end))
                .transpose()
                .map_err(|cause| group.damaged(cause))?;
            match next.filter(|next| next.key > found.key) {
                Some(next) => found = next,
                None => break,
            }
        }
        done.map(|(_, row)| table.cursor.enter_row(number, row, row))
            .transpose()
    }

    fn add_prefix(&mut self, key: Key, excerpt: &mut Excerpt) -> Result<(), ArchiveError> {
        if !self.decided.is_empty() {
            self.decided.clear();
            self.decided.shrink_to(128);
        }
        let is_sifted = self.plan.sieve.is_some();
        for layer in 0..self.layers.len() {
            // A row that the sieve holds back may still replace one that it lets through.
            if is_sifted || self.layers[layer].next == Some(key) {
                self.add_from(layer, key, excerpt)?;
            }
        }
        Ok(())
    }
}

impl StoredTable for Merge {
    fn read(&mut self, span: Span, excerpt: &mut Excerpt) -> Result<Span, Lost> {
        if !self.plan.extent.covers(span) {
            return Err(Lost::NoPaths);
        }
        let first = (self.plan.view, span.first);
        // A read stays within one row group of each file, so it is short however little it finds.
        let mut last = (self.plan.view, span.last);
        for layer in &self.layers {
            last = layer
                .cursor
                .first_group(first)?
                .map_or(last, |(_, entry)| last.min(entry.last));
        }
        if let Output::Paths(paths) = &mut self.output {
            paths.begin_excerpt();
        }
        for layer in &mut self.layers {
            layer.seek(first, last, &self.plan)?;
        }
        for count in 1.. {
            let Some(key) = self.layers.iter().filter_map(|layer| layer.next).min() else {
                break;
            };
            let (view, prefix) = match self.add_unchanged(key, last, excerpt)? {
                Some(done) => done,
                None => self.add_prefix(key, excerpt).map(|()| key)?,
            };
            if excerpt.is_full() || count == MOST_PREFIXES {
                return Ok(Span {
                    last: prefix,
                    ..span
                });
            }
            for layer in self
                .layers
                .iter_mut()
                .filter(|layer| layer.next == Some(key))
            {
                layer.seek((view, prefix.successor()), last, &self.plan)?;
            }
        }
        Ok(Span {
            last: last.1,
            ..span
        })
    }
}
