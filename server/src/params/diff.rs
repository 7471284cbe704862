//! From parameters to the two sides of a diff.

use query::diff::{Answer, Comparison, Op};
use query::{Column, Format, Routes, Selection, Views};
use rib::OfPeer;

use super::apply::chosen;
use super::declared::*;
use super::filters::address;
use super::{BadParam, Params};
use crate::settings::Limits;

impl Params<'_> {
    pub fn asks_for_diff(&self) -> bool {
        AGAINST.iter().any(|&param| self.has(param))
    }

    /// Narrows one side of a diff, and gives the other.
    pub fn comparison(
        &self,
        here: &mut Selection,
        limits: &Limits,
    ) -> Result<Comparison, BadParam> {
        if self.has(GROUP_BY) {
            return Err(GROUP_BY.refuse("a diff has no groups; count=true gives its totals"));
        }
        self.check_only(DIFF)?;
        if let Routes::OfNeighbor(peer) = here.routes {
            here.query
                .filter
                .of_peer
                .push(OfPeer::Address(vec![peer]).into());
        }
        self.select(here, limits)?;
        let mut there = here.clone();
        if let Some(name) = self.one(AGAINST_VIEW)? {
            there.views = Views::Named(name.into());
        }
        there.at = self.time(AGAINST_AT)?.or(here.at);
        if self.has(AGAINST_PEER) {
            there.query.filter.of_peer = self
                .signed(AGAINST_PEER, address)?
                .clauses(OfPeer::Address)
                .collect();
        }
        if here.views.are_several() {
            return Err(VIEW.refuse("a diff is of two views, and all has several"));
        }
        if self.one(AGAINST_VIEW)? == Some("all") {
            return Err(AGAINST_VIEW.refuse("a diff is of two views, and all has several"));
        }
        let compared = self
            .columns(COMPARED, Column::ALL)?
            .unwrap_or_else(|| vec![Column::AsPath]);
        if compared.contains(&Column::View) {
            return Err(COMPARED.refuse("view tells nothing about a path"));
        }
        let listed = self.list(OP, |value| chosen(OP, &Op::ALL, value))?;
        let left_out = Op::ALL
            .into_iter()
            .filter(|op| self.has(OP) && !listed.contains(op))
            .collect();
        Ok(Comparison {
            there,
            compared,
            left_out,
            answer: self.answer()?,
        })
    }

    fn answer(&self) -> Result<Answer, BadParam> {
        let is_count = self.switch(COUNT)?;
        let is_taken = |format: &Format| {
            format.sink().is_some()
                || *format == Format::Text
                || is_count && *format == Format::Json
        };
        let format = self.parsed(DIFF_FORMAT, |value| {
            chosen(FORMAT, &Format::ALL, value).filter(is_taken)
        })?;
        if !is_count {
            return Ok(format
                .unwrap_or(Format::Ndjson)
                .sink()
                .map_or(Answer::Text, Answer::Lines));
        }
        let has_other_format =
            format.is_some_and(|format| !matches!(format, Format::Json | Format::Ndjson));
        match [LIMIT, OP]
            .into_iter()
            .find(|&param| self.has(param))
            .or(has_other_format.then_some(FORMAT))
        {
            Some(other) => Err(other
                .refuse("it cannot be combined with count=true, whose reply is the three totals")),
            None => Ok(Answer::Count),
        }
    }
}
