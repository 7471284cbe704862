//! From `group-by` to a grouping.

use render::{Dimension, Format, Grouping, Request};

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

impl Params<'_> {
    /// Makes a request for paths one for their groups, if `group-by` is given. `format` is the one that they name.
    pub(super) fn group_paths(
        &self,
        request: &mut Request,
        format: Option<Format>,
        limits: &Limits,
    ) -> Result<(), BadParam> {
        if self
            .values(GROUP_BY)
            .any(|text| of_paths(text).is_none() && of_changes(text).is_some())
        {
            return Err(GROUP_BY.refuse("op and time are of changes; ask the history"));
        }
        self.group(
            request,
            (GROUP_BY, self.list(GROUP_BY, of_paths)?),
            format,
            limits,
        )?;
        let is_by_view = |grouping: &Grouping| {
            grouping
                .dimensions
                .contains(&Dimension::Column(render::Column::View))
        };
        if request.views.are_several()
            && request
                .grouping
                .as_ref()
                .is_some_and(|grouping| !is_by_view(grouping))
        {
            return Err(GROUP_BY.refuse(
                "a prefix would count once for each view; name one view, or group by view too",
            ));
        }
        Ok(())
    }

    /// The same for changes.
    pub(super) fn group_changes(
        &self,
        request: &mut Request,
        format: Option<Format>,
        limits: &Limits,
    ) -> Result<(), BadParam> {
        let dimensions = self.list(GROUP_CHANGES_BY, of_changes)?;
        if dimensions.contains(&Dimension::Column(render::Column::Stale)) {
            return Err(GROUP_CHANGES_BY.refuse("a change is never stale"));
        }
        self.group(request, (GROUP_CHANGES_BY, dimensions), format, limits)
    }

    fn group(
        &self,
        request: &mut Request,
        (param, dimensions): (Param, Vec<Dimension>),
        format: Option<Format>,
        limits: &Limits,
    ) -> Result<(), BadParam> {
        match dimensions[..] {
            [] => return Ok(()),
            [_, _, _, ..] => return Err(param.refuse("it takes one or two columns")),
            [first, second]
                if first.name() == second.name()
                    || first.column().is_some() && first.column() == second.column() =>
            {
                return Err(param.refuse(format_args!("{} is named twice", second.name())));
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
            (COUNT, request.count, "each of its lines has counts already"),
            (
                FORMAT,
                format.is_some_and(|format| !format.is_flat()),
                "expected ndjson, csv or parquet",
            ),
        ];
        if let Some((other, _, reason)) = clashes.into_iter().find(|&(_, clashes, _)| clashes) {
            return Err(other.refuse(format_args!("it does not go with group-by: {reason}")));
        }
        request.format = format.unwrap_or(Format::Ndjson);
        request.grouping = Some(Grouping {
            dimensions,
            top: request.query.limit.take(),
            most_groups: limits.max_groups as usize,
        });
        Ok(())
    }
}
