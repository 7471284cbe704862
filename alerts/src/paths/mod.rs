//! What each path is, and how many there are of each kind.
//!
//! A view's tally is a census of one snapshot, and then every change since. The same judge does both, so a path is
//! counted out as it was counted in. Other rules, roles or ASPAs take another census.

mod best;
mod census;
mod judge;
mod leak;
mod plan;
mod tally;

pub(crate) use best::{BestPaths, has_best};
pub(crate) use census::Census;
pub(crate) use judge::Judge;
pub(crate) use leak::Ground;
pub(crate) use plan::{Plan, plans};
pub(crate) use tally::{Delta, Entry, Finding, Source, Strike, Tally};
