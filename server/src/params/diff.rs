//! From parameters to a request for a diff.

use render::diff::{Against, Op};
use render::{Column, Format, Request, Subject, Views};
use rib::OfPeer;

use super::apply::chosen;
use super::declared::*;
use super::filters::address;
use super::{BadParam, Params};
use crate::settings::Limits;

const FORMATS: [Format; 4] = [Format::Ndjson, Format::Csv, Format::Text, Format::Parquet];

impl Params<'_> {
    pub fn asks_for_diff(&self) -> bool {
        AGAINST.iter().any(|&param| self.has(param))
    }

    fn against(&self) -> Result<Against, BadParam> {
        let peers = self.signed(AGAINST_PEER, address)?.clauses(OfPeer::Address);
        let listed = self.list(OP, |value| chosen(OP, &Op::ALL, value))?;
        let view = match self.one(AGAINST_VIEW)? {
            Some("all") => {
                return Err(AGAINST_VIEW.refuse("a diff is of two views, and all has several"));
            }
            name => name.map(|name| Views::Named(name.into())),
        };
        Ok(Against {
            view,
            peers: self.has(AGAINST_PEER).then(|| peers.collect()),
            at: self.time(AGAINST_AT)?,
            left_out: Op::ALL
                .into_iter()
                .filter(|op| self.has(OP) && !listed.contains(op))
                .collect(),
        })
    }

    /// Makes a request for a list of routes one for their differences.
    pub fn apply_as_diff(&self, request: &mut Request, limits: &Limits) -> Result<(), BadParam> {
        if self.has(GROUP_BY) {
            return Err(GROUP_BY.refuse("a diff has no groups; count=true gives its totals"));
        }
        self.check_only(DIFF)?;
        self.check_match()?;
        match request.subject {
            Subject::Routes(Some(peer), _) => request
                .query
                .filter
                .of_peer
                .push(OfPeer::Address(vec![peer]).into()),
            Subject::Routes(None, _) | Subject::Route | Subject::EvpnRoutes(_) => {}
            _ => {
                return Err(BadParam(
                    "a diff is of plain lists of routes; name its sides by view, peer or time"
                        .into(),
                ));
            }
        }
        request.against = Some(self.against()?);
        request.count = self.switch(COUNT)?;
        let is_total = |value: &str| request.count && value.eq_ignore_ascii_case("json");
        let format = self.parsed(DIFF_FORMAT, |value| {
            chosen(DIFF_FORMAT, &FORMATS, value).or(is_total(value).then_some(Format::Ndjson))
        })?;
        // Columns are compared in every format.
        request.format = Format::Ndjson;
        self.apply_shared(request, limits)?;
        request.format = if request.count {
            Format::Json
        } else {
            format.unwrap_or(Format::Ndjson)
        };
        self.check_diff(request, format)
    }

    fn check_diff(&self, request: &Request, format: Option<Format>) -> Result<(), BadParam> {
        if request.views.are_several() {
            return Err(VIEW.refuse("a diff is of two views, and all has several"));
        }
        if request
            .columns
            .iter()
            .flatten()
            .any(|&column| column == Column::View)
        {
            return Err(COMPARED.refuse("view tells nothing about a path"));
        }
        let has_other_format = format.is_some_and(|format| format != Format::Ndjson);
        let other = [LIMIT, OP]
            .into_iter()
            .find(|&param| self.has(param))
            .or(has_other_format.then_some(FORMAT));
        match other.filter(|_| request.count) {
            Some(other) => Err(other
                .refuse("it cannot be combined with count=true, whose reply is the three totals")),
            None => Ok(()),
        }
    }
}
