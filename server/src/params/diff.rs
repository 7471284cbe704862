//! From parameters to the two sides of a diff.

use query::diff::{Answer, Compared, Comparison, Op};
use query::{Column, Format, Routes, Selection, Views};
use rib::OfPeer;

use super::apply::chosen;
use super::declared::*;
use super::{BadParam, Params};
use crate::settings::Limits;

/// What the name of a parameter for the other side begins with.
pub(super) const TWIN: &str = "against-";

fn names_a_peer(selection: &Selection) -> bool {
    selection
        .query
        .filter
        .of_peer
        .iter()
        .any(|clause| clause.required().is_some())
}

impl<'a> Params<'a> {
    pub fn asks_for_diff(&self) -> bool {
        self.pairs().any(|(name, _)| name.starts_with(TWIN))
    }

    fn has_twin(&self, name: &str) -> bool {
        self.pairs()
            .any(|(given, _)| given.strip_prefix(TWIN) == Some(name))
    }

    /// Those of the other side: each twin in the place of its parameter. Another peer is one of another AS too.
    fn of_other_side(&self) -> Params<'a> {
        let is_replaced =
            |name: &str| self.has_twin(name) || name == PEER_AS.name && self.has_twin(PEER.name);
        let kept = self.0.iter().filter(|(name, _)| !is_replaced(name));
        Params(
            kept.map(|(name, value)| {
                (
                    name.trim_start_matches(TWIN).to_owned().into(),
                    value.clone(),
                )
            })
            .collect(),
        )
    }

    /// Narrows one side of a diff, and gives the other.
    pub fn comparison(
        &self,
        here: &mut Selection,
        limits: &Limits,
    ) -> Result<Comparison, BadParam> {
        self.check_only(DIFF)?;
        let mut there = here.clone();
        if let Routes::OfNeighbor(peer) = here.routes {
            here.query
                .filter
                .of_peer
                .push(OfPeer::Address(vec![peer]).into());
            if !self.has_twin(PEER.name) {
                there = here.clone();
            }
        }
        if self.has(AGAINST_VIEW) {
            there.views = Views::Default;
        }
        self.select(here, limits)?;
        // A distance must be from the same instant on both sides.
        let fixed = self.with_fixed_times(&here.clone().into());
        // One side has passed, so any fault is that of a twin.
        fixed
            .of_other_side()
            .select(&mut there, limits)
            .map_err(|BadParam(cause)| BadParam(format!("{TWIN}{cause}")))?;
        let has_other_peer = self.has_twin(PEER.name) || self.has_twin(PEER_AS.name);
        let compared = match self.columns(COMPARED, Column::ALL)? {
            Some(named)
                if named.iter().any(|column| {
                    matches!(column, Column::View | Column::Router | Column::Family)
                }) =>
            {
                return Err(COMPARED.refuse("view, router and family tell nothing about a path"));
            }
            Some(named) => Compared::Columns(named),
            None if has_other_peer && names_a_peer(&there) => Compared::Origin,
            None => Compared::Attributes,
        };
        let answer = match self.groups_of_differences(here, limits)? {
            Some((grouping, sink)) => Answer::Groups(grouping, sink),
            None => self.answer()?,
        };
        let listed = self.list(OP, |value| chosen(OP, &Op::ALL, value))?;
        let left_out = Op::ALL
            .into_iter()
            .filter(|op| self.has(OP) && !listed.contains(op))
            .collect();
        Ok(Comparison {
            there,
            compared,
            left_out,
            answer,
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
