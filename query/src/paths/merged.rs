//! The tables of several views, walked in step as if they were one.

use rib::{Destination, QueryError, Row};

use super::{Context, Source};
use crate::Refusal;

/// Each holds the rows of one step, so this bounds the memory of a reply.
pub(crate) const MOST_VIEWS: usize = 1024;

/// Where a merged walk stands.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Next {
    /// It takes a step to know.
    Unknown,
    /// At the lowest prefix that has rows left.
    At(Destination),
    End,
}

/// Walks of one family. A pause may undo their last step, so a reader uses the rows of a step before it pauses.
pub(crate) struct Merged {
    pub sources: Vec<Source>,
}

impl Merged {
    pub fn new(sources: impl Iterator<Item = Source>) -> Result<Merged, Refusal> {
        let sources: Vec<Source> = sources.take(MOST_VIEWS + 1).collect();
        if sources.len() > MOST_VIEWS {
            Err(Refusal::TooManyViews(MOST_VIEWS))
        } else {
            Ok(Merged { sources })
        }
    }

    /// Lets it leave undecided what its reader does not show.
    pub fn ignore_ranks(&mut self, shows_best: bool) {
        for Source { cursor, .. } in &mut self.sources {
            cursor.ignore_best_of_neighbor();
            cursor.ignore_own_paths();
            if !shows_best {
                cursor.ignore_best();
            }
        }
    }

    pub fn resume(&mut self) -> Result<(), QueryError> {
        self.sources.iter_mut().try_for_each(Source::resume)
    }

    pub fn pause(&mut self) {
        self.sources.iter_mut().for_each(Source::pause);
    }

    /// Where the first of the tables has had so many more prefixes. `None` at the end of all.
    pub fn horizon(&mut self, prefixes: usize) -> Result<Option<Destination>, QueryError> {
        let mut nearest = None;
        for Source {
            cursor, context, ..
        } in &mut self.sources
        {
            let horizon = cursor.horizon(&mut context.snapshot, prefixes)?;
            nearest = nearest.into_iter().chain(horizon).min();
        }
        Ok(nearest)
    }

    /// Takes a step in each table that has no rows at hand.
    pub fn step(&mut self) -> Result<(), QueryError> {
        for Source {
            cursor, context, ..
        } in &mut self.sources
        {
            if cursor.rows().is_empty() && !cursor.is_finished() {
                cursor.step(&mut context.snapshot)?;
            }
        }
        Ok(())
    }

    #[inline(always)]
    pub fn next(&self) -> Next {
        let of_table = |source: &Source| match source.cursor.rows().first() {
            Some(row) => Next::At(row.path.prefix),
            None if source.cursor.is_finished() => Next::End,
            None => Next::Unknown,
        };
        self.sources.iter().map(of_table).min().unwrap_or(Next::End)
    }

    /// The rows of the next prefix in each table that has it.
    #[inline(always)]
    pub fn rows_at(&self, prefix: Destination) -> impl Iterator<Item = (&Context, &[Row])> {
        let tables = self
            .sources
            .iter()
            .map(move |source| (&source.context, leading(source, prefix)));
        tables.filter(|(_, rows)| !rows.is_empty())
    }

    /// Goes beyond the next prefix.
    #[inline(always)]
    pub fn consume(&mut self, prefix: Destination) {
        for source in &mut self.sources {
            source.cursor.consume(leading(source, prefix).len());
        }
    }
}

#[inline(always)]
fn leading(source: &Source, prefix: Destination) -> &[Row] {
    let rows = source.cursor.rows();
    &rows[..rows
        .iter()
        .take_while(|row| row.path.prefix == prefix)
        .count()]
}
