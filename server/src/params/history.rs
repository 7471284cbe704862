//! From parameters to a request for changes.

use render::{Families, Format, Request, Style, Subject};
use rib::{Place, Reach, Time};

use super::apply::chosen;
use super::declared::*;
use super::{BadParam, Params};
use crate::settings::Limits;

/// What is asked of a history.
pub struct HistoryRequest {
    pub request: Request,
    pub from: Option<Time>,
    pub until: Option<Time>,
    pub after: Option<Place>,
    pub shows_replaced: bool,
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
        let format = self.parsed(FORMAT, |value| chosen(FORMAT, &Format::ALL, value))?;
        let mut request = Request::new(families, Subject::Routes(None, Style::Plain));
        self.check_match()?;
        if self.has(STALE) {
            return Err(STALE.refuse("a change is never stale; ask for the table at a time"));
        }
        if self.has(CHANGED_SINCE) {
            return Err(CHANGED_SINCE.refuse("a history takes from and until"));
        }
        // Its JSON has lines too.
        request.format = format
            .filter(|&format| format != Format::Json)
            .unwrap_or(Format::Ndjson);
        self.of_paths(families).apply_shared(&mut request, limits)?;
        request.count = self.is_count(format)?;
        request.format = if request.count {
            Format::Json
        } else {
            format.unwrap_or(Format::Ndjson)
        };
        if self.has(FIELDS) && request.columns.is_none() {
            request.columns = Some(vec![render::Column::Prefix]);
        }
        if self.reach()? == Some(Reach::Longest) {
            return Err(MATCH.refuse(
                "the longest match changes with time; shorter has all that hold an address",
            ));
        }
        self.group_changes(&mut request, format, limits)?;
        self.check_pages(&request)?;
        let (from, until) = (self.time(FROM)?, self.time(UNTIL)?);
        if from.zip(until).is_some_and(|(from, until)| from > until) {
            return Err(FROM.refuse("it is after until"));
        }
        let is_asked = |place: &Place| families.list().contains(&place.prefix.family());
        let place = || {
            self.parsed(PAGE_END, |text| {
                render::history::parse_place(text).filter(is_asked)
            })
        };
        let after = if request.query.after.is_some() {
            None
        } else {
            place()?
        };
        let shows_replaced =
            !self.has(FIELDS) || self.values(FIELDS).any(|name| name == OWN_FIELDS[2]);
        Ok(HistoryRequest {
            request,
            from,
            until,
            after,
            shows_replaced,
        })
    }
}
