//! From `group-by` to a grouping.

use query::{Column, Dimension, Grouping, Selection, Sink};

use super::apply::is_spelling_of;
use super::declared::*;
use super::{BadParam, Params};
use crate::settings::{Limits, values};

fn of_paths(text: &str) -> Option<Dimension> {
    Dimension::of_paths().find(|dimension| is_spelling_of(dimension.name(), text))
}

fn of_changes(text: &str) -> Option<Dimension> {
    let Some(span) = text.strip_prefix("time:") else {
        return if text == Dimension::Op.name() {
            Some(Dimension::Op)
        } else {
            of_paths(text)
        };
    };
    // "1M" would be a minute, and a month to whoever typed it.
    let span = values::duration(span)
        .ok()
        .filter(|length| length.subsec_nanos() == 0 && !span.ends_with('M'))?;
    Some(Dimension::Time(span.as_secs() as u32))
}

/// The grouping of a request and its format, if `group-by` is given.
type Groups = Result<Option<(Grouping, Sink)>, BadParam>;

impl Params<'_> {
    pub(super) fn groups_of_paths(&self, selection: &mut Selection, limits: &Limits) -> Groups {
        if self
            .values(GROUP_BY)
            .any(|text| of_paths(text).is_none() && of_changes(text).is_some())
        {
            return Err(GROUP_BY.refuse("op and time are of changes; ask the history"));
        }
        let dimensions = self.list(GROUP_BY, of_paths)?;
        self.groups(dimensions, &mut selection.query, limits)
    }

    pub(super) fn groups_of_changes(&self, selection: &mut Selection, limits: &Limits) -> Groups {
        let dimensions = self.list(GROUP_CHANGES_BY, of_changes)?;
        if dimensions.contains(&Dimension::Column(Column::Stale)) {
            return Err(GROUP_BY.refuse("a change is never stale"));
        }
        self.groups(dimensions, &mut selection.query, limits)
    }

    pub(super) fn groups_of_differences(
        &self,
        selection: &mut Selection,
        limits: &Limits,
    ) -> Groups {
        let of_differences = |text: &str| {
            of_changes(text).filter(|dimension| !matches!(dimension, Dimension::Time(_)))
        };
        // Here they say what is compared.
        self.without(COMPARED).groups(
            self.list(GROUP_DIFFERENCES_BY, of_differences)?,
            &mut selection.query,
            limits,
        )
    }

    /// The limit of the query becomes that on its groups.
    pub(super) fn groups(
        &self,
        dimensions: Vec<Dimension>,
        query: &mut query::Query,
        limits: &Limits,
    ) -> Groups {
        match dimensions[..] {
            [] => return Ok(None),
            [_, _, _, ..] => return Err(GROUP_BY.refuse("it takes one or two columns")),
            [first, second]
                if first.name() == second.name()
                    || first.column().is_some() && first.column() == second.column() =>
            {
                return Err(GROUP_BY.refuse(format_args!("{} is named twice", second.name())));
            }
            _ => {}
        }
        let clashes = [
            (
                FIELDS,
                self.has(FIELDS),
                "its lines have its own columns and counts",
            ),
            (
                AFTER,
                self.has(AFTER),
                "groups have no pages, and limit keeps the largest",
            ),
            (
                COUNT,
                self.switch(COUNT)?,
                "each of its lines has counts already",
            ),
            (
                FORMAT,
                self.sink().is_err(),
                "expected ndjson, csv, parquet or arrow",
            ),
        ];
        if let Some((other, _, reason)) = clashes.into_iter().find(|&(_, clashes, _)| clashes) {
            return Err(other.refuse(format_args!("it does not go with group-by: {reason}")));
        }
        let top = query.limit.take();
        Ok(Some((
            Grouping {
                dimensions,
                top,
                most_groups: limits.max_groups as usize,
            },
            self.sink()?,
        )))
    }
}
