//! From parameters to a request.

use query::{
    Column, Direction, Families, Format, Question, Request, Routes, Selection, Shape, Sink,
    Subject, Views,
};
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
            if !request.subject().is_none_or(is_plain_list) {
                return Err(BadParam(
                    "a diff is of plain lists of routes; name its sides by view, peer or time"
                        .into(),
                ));
            }
            request.question =
                Question::Diff(Box::new(self.comparison(&mut request.selection, limits)?));
            return Ok(());
        }
        self.check_only(TABLE)?;
        let named = self.format(FORMAT)?;
        let format = named.unwrap_or(request.format());
        if let Some(subject) = request.subject().filter(|subject| !subject.lists_routes()) {
            self.check_document(subject, format)?;
        }
        self.select(&mut request.selection, limits)?;
        request.question =
            if let Some((grouping, sink)) = self.groups_of_paths(&mut request.selection, limits)? {
                Question::Groups(grouping, sink)
            } else if self.is_count(named)? {
                // Nothing is an answer to that.
                if request.selection.routes == Routes::Lookup {
                    request.selection.routes = Routes::All;
                }
                Question::Count
            } else {
                self.check_fields(format)?;
                request
                    .question
                    .listed_as(format, self.columns(FIELDS, Column::ALL)?)
            };
        match request.question {
            Question::Mrt if self.has(VIEW) && request.selection.views.are_several() => {
                Err(FORMAT.refuse("an MRT dump is of one view, and view= names several"))
            }
            Question::Groups(..) => Ok(()),
            Question::Lines(..) if matches!(request.selection.families, Families::Bare(_)) => {
                Ok(())
            }
            _ => self.check_pages(&request.selection),
        }
    }

    /// Refuses what only a list of routes takes.
    fn check_document(&self, subject: Subject, format: Format) -> Result<(), BadParam> {
        let is_filter = |param: &Param| {
            SCOPE
                .iter()
                .chain(FILTERS)
                .any(|filter| filter.name == param.name)
        };
        let is_taken = |param: &Param| {
            [VIEW.name, AT.name, FORMAT.name].contains(&param.name)
                || subject.walks() && is_filter(param)
        };
        if let Some(param) = TABLE
            .iter()
            .copied()
            .flatten()
            .find(|param| !is_taken(param) && self.has(**param))
        {
            return Err(param.refuse("it applies only to a list of routes"));
        }
        match format.shape() {
            Shape::Document(_) => Ok(()),
            Shape::Lines(_) | Shape::Mrt => {
                Err(FORMAT.refuse("this reply lists no routes; expected json or text"))
            }
        }
    }

    /// Refuses a page of every family, since a prefix does not tell which it is of.
    pub fn check_family_of_page(&self, families: Families) -> Result<(), BadParam> {
        let is_refused = families == Families::Every && !self.has(GROUP_BY);
        match [LIMIT, AFTER]
            .into_iter()
            .find(|&param| is_refused && self.has(param))
        {
            Some(param) => Err(param.refuse("pages are of one family")),
            None => Ok(()),
        }
    }

    pub(super) fn check_pages(&self, selection: &Selection) -> Result<(), BadParam> {
        match [LIMIT, AFTER]
            .into_iter()
            .find(|&param| self.has(VIEW) && selection.views.are_several() && self.has(param))
        {
            Some(param) => Err(param.refuse("this reply goes view by view, and has no pages; name one view, or give format=ndjson; a history needs order=time")),
            None => Ok(()),
        }
    }

    /// The format that they name, which must be among the choices of `param`.
    pub(super) fn format(&self, param: Param) -> Result<Option<Format>, BadParam> {
        let is_taken = |value: &str| chosen(param, &Format::ALL, value).is_some();
        self.parsed(param, |value| {
            chosen(FORMAT, &Format::ALL, value).filter(|_| is_taken(value))
        })
    }

    /// The sink that `format` names. By default it is NDJSON.
    pub fn sink(&self) -> Result<Sink, BadParam> {
        let named = self.format(LINE_FORMAT)?.and_then(Format::sink);
        Ok(named.unwrap_or(Sink::Ndjson))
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

    /// Refuses `fields` in a format that has no columns.
    pub(super) fn check_fields(&self, format: Format) -> Result<(), BadParam> {
        if self.has(FIELDS) && format.sink().is_none() {
            return Err(FIELDS.refuse("it needs format=ndjson or format=csv, or parquet or arrow"));
        }
        Ok(())
    }

    /// The columns that `fields` names, of `all` that there are.
    pub fn columns<T: Copy + PartialEq>(
        &self,
        fields: Param,
        all: &[T],
    ) -> Result<Option<Vec<T>>, BadParam> {
        if !self.has(fields) {
            return Ok(None);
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

    fn choose_views(&self, views: &mut Views) -> Result<(), BadParam> {
        let Some(text) = self.one(VIEW)? else {
            return Ok(());
        };
        let named = Views::parse(text);
        if matches!(&named, Views::Listed(names) if names.iter().any(|name| name == "all")) {
            return Err(VIEW.refuse("all is every view, and goes in no list"));
        }
        let of_command = match &*views {
            Views::Default | Views::Instances => None,
            Views::Vrfs | Views::All => (named != Views::All).then(|| "all".into()),
            Views::Named(name) => (named != *views).then(|| name.clone()),
            Views::Listed(names) => (named != *views).then(|| names.join(",")),
        };
        if let Some(other) = of_command {
            return Err(VIEW.refuse(format_args!(
                "it is {text:?}, but the command names {other:?}"
            )));
        }
        *views = named;
        Ok(())
    }

    /// Narrows a selection by their views, their time, their prefixes and their filters.
    pub fn select(&self, selection: &mut Selection, limits: &Limits) -> Result<(), BadParam> {
        let families = selection.families.list();
        self.check_match()?;
        self.choose_views(&mut selection.views)?;
        selection.at = self.time(AT)?;
        self.narrow(&mut selection.query, families)?;
        if self.has(AFTER) && selection.routes == Routes::Lookup {
            return Err(AFTER.refuse("one prefix has no pages"));
        }
        self.filter_by_family(&mut selection.query, families)?;
        if matches!(selection.routes, Routes::Exchanged(_, Direction::Best)) {
            selection.query.filter.rank = Rank::Best;
        }
        self.filter(&mut selection.query.filter, families, limits.max_pattern)
    }
}

fn is_plain_list(subject: Subject) -> bool {
    matches!(
        subject,
        Subject::Routes(..) | Subject::Route | Subject::EvpnRoutes(_)
    )
}
