//! From parameters to a request.

use render::{Column, Direction, Format, Request, Subject, Views};
use rib::Rank;

use super::declared::*;
use super::{BadParam, Params};
use crate::settings::Limits;

/// Whether they differ only in case, and in what joins their words.
pub(super) fn is_spelling_of(name: &str, text: &str) -> bool {
    let letters = |name: &str| name.replace(['-', '_', ' '], "").to_ascii_lowercase();
    letters(name) == letters(text)
}

/// The item whose name is `value`.
pub(super) fn chosen<T: Copy>(param: Param, items: &[T], value: &str) -> Option<T> {
    let (Kind::Choice(names) | Kind::Choices(names)) = param.kind else {
        return None;
    };
    items
        .get(names.iter().position(|name| is_spelling_of(name, value))?)
        .copied()
}

impl Params<'_> {
    /// Adds all that they say to a request.
    pub fn apply(&self, request: &mut Request, limits: &Limits) -> Result<(), BadParam> {
        if self.asks_for_diff() {
            return self.apply_as_diff(request, limits);
        }
        self.check_only(TABLE)?;
        let format = self.parsed(FORMAT, |value| chosen(FORMAT, &Format::ALL, value))?;
        request.format = format.unwrap_or(request.format);
        self.check_match()?;
        if !request.subject.lists_routes() {
            let others = TABLE
                .iter()
                .copied()
                .flatten()
                .filter(|param| ![VIEW.name, AT.name, FORMAT.name].contains(&param.name));
            let is_filter = |param: &Param| {
                SCOPE
                    .iter()
                    .chain(FILTERS)
                    .any(|filter| filter.name == param.name)
            };
            if let Some(param) = others
                .filter(|param| !(request.subject.walks() && is_filter(param)))
                .find(|&&param| self.has(param))
            {
                return Err(param.refuse("it applies only to a list of routes"));
            }
            if !matches!(request.format, Format::Json | Format::Text) {
                return Err(FORMAT.refuse("this reply lists no routes; expected json or text"));
            }
        }
        if self.has(GROUP_BY) {
            request.format = Format::Ndjson;
        }
        self.apply_shared(request, limits)?;
        request.count = self.is_count(format)?;
        if request.count {
            request.format = Format::Json;
        }
        self.group_paths(request, format, limits)?;
        self.check_pages(request)?;
        if request.views == Views::Every && request.format == Format::Mrt {
            return Err(FORMAT.refuse("an MRT dump is of one view, and view=all has several"));
        }
        Ok(())
    }

    pub(super) fn check_pages(&self, request: &Request) -> Result<(), BadParam> {
        let has_pages = request.views == Views::Every && request.grouping.is_none();
        match [LIMIT, AFTER]
            .into_iter()
            .find(|&param| has_pages && self.has(param))
        {
            Some(param) => Err(param.refuse("pages are of one view, and view=all has several")),
            None => Ok(()),
        }
    }

    /// Whether only a count is asked for. `format` is the one that they name.
    pub(super) fn is_count(&self, format: Option<Format>) -> Result<bool, BadParam> {
        let has_other_format =
            format.is_some_and(|format| !matches!(format, Format::Json | Format::Ndjson));
        let other = [LIMIT, FIELDS]
            .into_iter()
            .find(|&param| self.has(param))
            .or(has_other_format.then_some(FORMAT));
        match (self.switch(COUNT)?, other) {
            (true, Some(other)) => Err(other
                .refuse("it cannot be combined with count=true, whose reply is one JSON object")),
            (is_count, _) => Ok(is_count),
        }
    }

    /// The columns that `fields` names, of `all` that there are.
    pub(super) fn columns<T: Copy + PartialEq>(
        &self,
        fields: Param,
        all: &[T],
        format: Format,
    ) -> Result<Option<Vec<T>>, BadParam> {
        if !self.has(fields) {
            return Ok(None);
        }
        if !format.is_flat() {
            return Err(
                fields.refuse("it needs format=ndjson or format=csv, or in BGP format=parquet")
            );
        }
        let columns = self.list(fields, |value| chosen(fields, all, value))?;
        match self
            .values(fields)
            .enumerate()
            .find(|&(at, _)| columns[..at].contains(&columns[at]))
        {
            Some((_, name)) => Err(fields.refuse(format_args!("{name} is named twice"))),
            None => Ok(Some(columns)),
        }
    }

    /// The same, for a route of one view that reads `format` in its own way and has set it.
    pub fn apply_but_format(&self, request: &mut Request, limits: &Limits) -> Result<(), BadParam> {
        self.apply_shared(request, limits)?;
        if request.views == Views::Every {
            Err(VIEW.refuse("this route takes one view, not all"))
        } else {
            Ok(())
        }
    }

    fn choose_views(&self, views: &mut Views) -> Result<(), BadParam> {
        let Some(name) = self.one(VIEW)? else {
            return Ok(());
        };
        let named = match &*views {
            Views::Default => name,
            Views::Named(named) => named,
            Views::All | Views::Every => "all",
        };
        if named != name {
            return Err(VIEW.refuse(format_args!(
                "it is {name:?}, but the command names {named:?}"
            )));
        }
        *views = if name == "all" {
            Views::Every
        } else {
            Views::Named(name.into())
        };
        Ok(())
    }

    pub(super) fn apply_shared(
        &self,
        request: &mut Request,
        limits: &Limits,
    ) -> Result<(), BadParam> {
        self.choose_views(&mut request.views)?;
        request.at = self.time(AT)?;
        request.columns = self.columns(FIELDS, Column::ALL, request.format)?;
        self.narrow(&mut request.query, request.families.list())?;
        if self.has(AFTER) && matches!(request.subject, Subject::Route) {
            return Err(AFTER.refuse("one prefix has no pages"));
        }
        self.filter_by_family(&mut request.query, request.families.list())?;
        if matches!(request.subject, Subject::Exchanged(_, Direction::Best, _)) {
            request.query.filter.rank = Rank::Best;
        }
        self.filter(
            &mut request.query.filter,
            request.families.list(),
            limits.max_pattern,
        )
    }
}
