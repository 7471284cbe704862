//! From parameters to a request about the kernel's tables.

use query::{Dialect, Format, Shape};
use render::kernel::{
    Column, Differences, Listing, ProtocolChoice, Question, Request, TableChoice, VrfChoice,
    spelling,
};
use rib::fib::{LOCAL_TABLE, MAIN_TABLE};
use rib::{DEFAULT_VIEW, Reach};

use super::apply::chosen;
use super::declared::*;
use super::{BadParam, Params};
use crate::settings::Limits;

fn table(text: &str) -> Option<TableChoice> {
    match text.to_ascii_lowercase().as_str() {
        "all" => Some(TableChoice::All),
        "main" => Some(TableChoice::Number(MAIN_TABLE)),
        "local" => Some(TableChoice::Number(LOCAL_TABLE)),
        number => number
            .parse()
            .ok()
            .filter(|&number| number > 0)
            .map(TableChoice::Number),
    }
}

fn vrf(name: &str) -> Option<VrfChoice> {
    match name {
        "" => None,
        "all" => Some(VrfChoice::All),
        DEFAULT_VIEW => Some(VrfChoice::Default),
        _ => Some(VrfChoice::Named(name.into())),
    }
}

fn protocol(text: &str) -> Option<ProtocolChoice> {
    let named = spelling::protocols().find(|(_, name)| name.eq_ignore_ascii_case(text));
    named
        .map(|(protocol, _)| ProtocolChoice::Named(protocol))
        .or(text.parse().ok().map(ProtocolChoice::Number))
}

/// Sets what the command has left as it usually is.
fn set<T: Default + PartialEq>(
    param: Param,
    place: &mut T,
    value: Option<T>,
) -> Result<(), BadParam> {
    match value {
        Some(value) if *place != T::default() && *place != value => {
            Err(param.refuse("the command has another already"))
        }
        Some(value) => {
            *place = value;
            Ok(())
        }
        None => Ok(()),
    }
}

impl Params<'_> {
    /// Adds all that they say to a request.
    pub fn apply_to_kernel(&self, request: &mut Request, limits: &Limits) -> Result<(), BadParam> {
        let taken = match request.question {
            Question::Routes(_) => KERNEL_ROUTES,
            Question::Route(_) => KERNEL_ROUTE,
            Question::Summary(_) => KERNEL_SUMMARY,
            Question::Diff(..) => KERNEL_DIFF,
            Question::Vrfs => &[&[ROUTER][..]],
        };
        self.check_only(taken)?;
        self.check_match()?;
        request.router = self.parsed(ROUTER, |value| value.parse().ok())?;
        set(VRF, &mut request.vrf, self.parsed(VRF, vrf)?)?;
        set(
            KERNEL_TABLE,
            &mut request.table,
            self.parsed(KERNEL_TABLE, table)?,
        )?;
        let protocols = self.signed(PROTOCOL, protocol)?;
        set(
            PROTOCOL,
            &mut request.protocols,
            Some(protocols.wanted).filter(|list| !list.is_empty()),
        )?;
        request.excluded_protocols = protocols.excluded;
        let family = request.family();
        self.narrow(&mut request.query, &[family])?;
        request.question = match request.question {
            Question::Routes(_) => Question::Routes(self.listing(request, limits)?),
            Question::Route(_) => Question::Route(self.listing(request, limits)?),
            Question::Summary(usual) => Question::Summary(self.dialect()?.unwrap_or(usual)),
            Question::Diff(..) => Question::Diff(
                self.one(VIEW)?.map(String::from),
                self.differences(request)?,
            ),
            Question::Vrfs => Question::Vrfs,
        };
        Ok(())
    }

    fn dialect(&self) -> Result<Option<Dialect>, BadParam> {
        let is_json = self
            .format(DOCUMENT_FORMAT)?
            .map(|format| format == Format::Json);
        Ok(is_json.map(|is_json| {
            if is_json {
                Dialect::Json
            } else {
                Dialect::Text
            }
        }))
    }

    fn listing(&self, request: &mut Request, limits: &Limits) -> Result<Listing, BadParam> {
        let dimension =
            |text: &str| chosen(KERNEL_FIELDS, Column::ALL, text).map(Column::dimension);
        if let Some((grouping, sink)) = self.groups(
            self.list(GROUP_ROUTES_BY, dimension)?,
            &mut request.query,
            limits,
        )? {
            if request.has_several_tables()
                && !grouping.dimensions.contains(&Column::Table.dimension())
            {
                return Err(GROUP_ROUTES_BY.refuse(
                    "a prefix would count once for each table; name one, or group by table too",
                ));
            }
            return Ok(Listing::Groups(grouping, sink));
        }
        let named = self.format(KERNEL_FORMAT)?;
        let format = named.unwrap_or(request.question.format());
        self.check_fields(format)?;
        match format.shape() {
            _ if self.is_count(named)? => Ok(Listing::Count),
            Shape::Lines(sink) => Ok(Listing::Lines(
                self.columns(KERNEL_FIELDS, Column::ALL)?,
                sink,
            )),
            Shape::Document(dialect) => Ok(Listing::Document(dialect)),
            Shape::Mrt => Err(KERNEL_FORMAT.not_accepted(format.name())),
        }
    }

    fn differences(&self, request: &Request) -> Result<Differences, BadParam> {
        if request.has_several_tables() {
            return Err(KERNEL_TABLE.refuse("BGP is compared with one table, not with all"));
        }
        if self
            .one(VIEW)?
            .is_some_and(|name| query::Views::parse(name).are_several())
        {
            return Err(VIEW.refuse("a kernel table is compared with one view; name its router"));
        }
        if matches!(request.query.prefixes, Some((Reach::Longest, _))) {
            return Err(
                MATCH.refuse("the two sides may have different longest matches; use shorter")
            );
        }
        let named = self.format(KERNEL_FORMAT)?;
        let format = named.unwrap_or(request.question.format());
        match format.shape() {
            _ if self.is_count(named)? => Ok(Differences::Count),
            Shape::Lines(sink) => Ok(Differences::Lines(sink)),
            Shape::Document(dialect) => Ok(Differences::Document(dialect)),
            Shape::Mrt => Err(KERNEL_FORMAT.not_accepted(format.name())),
        }
    }
}
