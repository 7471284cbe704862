//! From parameters to a request for changes.

use query::history::{Cells, Order, Question};
use query::{Column, Dialect, Families, Format, Selection, Shape};
use rib::{Place, Reach, Time};

use super::apply::chosen;
use super::declared::*;
use super::{BadParam, Params};
use crate::settings::Limits;

/// What is asked of a history.
pub struct HistoryRequest {
    pub selection: Selection,
    pub question: Question,
    pub order: Order,
    pub from: Option<Time>,
    pub until: Option<Time>,
    pub after: Option<Place>,
}

/// Every line has the first two.
const OWN_FIELDS: [&str; 3] = ["time", "op", "replaced"];

impl Params<'_> {
    /// Those that mean what they do for a list of routes.
    fn of_paths(&self, families: Families) -> Params<'static> {
        let own = [FROM.name, UNTIL.name, FORMAT.name, FIELDS.name];
        let is_place = |value| {
            families
                .list()
                .iter()
                .all(|&family| rib::Destination::parse(family, value).is_none())
        };
        let shared = self.pairs().filter(|&(name, value)| {
            !own.contains(&name) && (name != AFTER.name || !is_place(value))
        });
        let fields = self
            .values(FIELDS)
            .filter(|name| !OWN_FIELDS.contains(name))
            .map(|name| (FIELDS.name, name));
        Params(
            shared
                .chain(fields)
                .map(|(name, value)| (name.to_owned().into(), value.to_owned().into()))
                .collect(),
        )
    }

    pub fn history(&self, families: Families, limits: &Limits) -> Result<HistoryRequest, BadParam> {
        if self.has(STALE) {
            return Err(STALE.refuse("a change is never stale; ask for the table at a time"));
        }
        if self.has(CHANGED_SINCE) {
            return Err(CHANGED_SINCE.refuse("a history takes from and until"));
        }
        let mut selection = Selection::new(families);
        self.of_paths(families).select(&mut selection, limits)?;
        if self.reach()? == Some(Reach::Longest) {
            return Err(MATCH.refuse(
                "the longest match changes with time; shorter has all that hold an address",
            ));
        }
        let order = self
            .parsed(ORDER, |value| {
                chosen(ORDER, &[Order::Prefix, Order::Time], value)
            })?
            .unwrap_or_default();
        if order == Order::Time && self.has(PAGE_END) {
            return Err(PAGE_END.refuse("order=time has no pages; go on with from"));
        }
        let question = self.question_about_changes(&mut selection, limits)?;
        let from = self.time(FROM)?;
        let until = self.time(UNTIL)?;
        if from.zip(until).is_some_and(|(from, until)| from > until) {
            return Err(FROM.refuse("it is after until"));
        }
        let is_asked = |place: &Place| families.list().contains(&place.prefix.family());
        let place = || {
            self.parsed(PAGE_END, |text| {
                query::history::parse_place(text).filter(is_asked)
            })
        };
        let after = if selection.query.after.is_some() {
            None
        } else {
            place()?
        };
        Ok(HistoryRequest {
            selection,
            question,
            order,
            from,
            until,
            after,
        })
    }

    fn question_about_changes(
        &self,
        selection: &mut Selection,
        limits: &Limits,
    ) -> Result<Question, BadParam> {
        let named = self.format(FORMAT)?;
        if let Some((grouping, sink)) = self.groups_of_changes(selection, limits)? {
            return Ok(Question::Groups(grouping, sink));
        }
        if !self
            .values(ORDER)
            .any(|order| order.eq_ignore_ascii_case("time"))
        {
            self.check_pages(selection)?;
        }
        if self.is_count(named)? {
            return Ok(Question::Count);
        }
        let format = named.unwrap_or(Format::Ndjson);
        // Its JSON has lines too.
        if format != Format::Json {
            self.check_fields(format)?;
        }
        let columns = self
            .of_paths(selection.families)
            .columns(FIELDS, Column::ALL)?;
        let cells = Cells {
            columns: columns.or_else(|| self.has(FIELDS).then(|| vec![Column::Prefix])),
            shows_replaced: !self.has(FIELDS)
                || self.values(FIELDS).any(|name| name == OWN_FIELDS[2]),
        };
        Ok(match format.shape() {
            Shape::Lines(sink) => Question::Lines(cells, sink),
            Shape::Document(Dialect::Json) => Question::Json(cells),
            Shape::Document(Dialect::Text) => Question::Text,
            Shape::Mrt => Question::Mrt,
        })
    }
}
