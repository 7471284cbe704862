//! From the query string of a watch to its request.

use std::path::Path;

use query::{Families, Selection};
use rib::{Family, Reach};

use super::declared::*;
use super::{BadParam, Params};
use crate::settings::Limits;

const TAKEN: &[&[Param]] = &[&[VIEW], SCOPE, FILTERS];

impl<'a> Params<'a> {
    /// Those of a watch, with the lists of the files in `folder` that it names.
    pub fn of_watch(query: &'a str, folder: &Path) -> Result<Params<'a>, BadParam> {
        let unknown = |BadParam(cause)| {
            BadParam(
                cause
                    .replace("this route", "a watch")
                    .replace(", changed-since, best", ""),
            )
        };
        Params::parse(query.trim().trim_start_matches('?'), TAKEN)
            .map_err(unknown)?
            .with_files(folder)
    }

    /// Refuses what the change of one path cannot decide at once.
    pub fn watched(&self, family: Family, limits: &Limits) -> Result<Selection, BadParam> {
        let mut selection = Selection::new(Families::Bare(family));
        self.select(&mut selection, limits)?;
        let filter = &selection.query.filter;
        let refusals = [
            (
                BEST,
                self.has(BEST),
                "it depends on other paths; watch a router's Loc-RIB by view=",
            ),
            (
                MATCH,
                self.reach()? == Some(Reach::Longest),
                "the longest depends on other prefixes; use shorter",
            ),
            (
                CHANGED_SINCE,
                self.has(CHANGED_SINCE),
                "a watch has no time; it counts the paths that enter it",
            ),
            (
                AS_PATH,
                !filter.patterns().all(rib::Pattern::is_linear),
                "a back-reference would hold up the feeds",
            ),
        ];
        match refusals.into_iter().find(|&(_, applies, _)| applies) {
            Some((param, _, reason)) => Err(param.refuse(reason)),
            None if filter.reads_validity() && !family.is_unicast() => {
                Err(RPKI.refuse("only unicast routes have a state"))
            }
            None if filter.reads_aspa() && !family.is_unicast() => {
                Err(ASPA.refuse("only unicast routes have a state"))
            }
            None => Ok(selection),
        }
    }
}
