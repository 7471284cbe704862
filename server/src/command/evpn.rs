//! The commands that only EVPN has.

use query::{EvpnStyle, Families, Query, Subject};
use rib::{Family, KeyFilter, Prefix, Reach, RouteType};

use super::build::{ask_for, value};
use super::words::Words;
use super::{Command, Failure};
use crate::params::ROUTE_TYPE_NAMES;

fn route_type(words: &Words<'_>) -> Option<RouteType> {
    let named = RouteType::ALL
        .into_iter()
        .zip(ROUTE_TYPE_NAMES)
        .find(|(_, name)| words.has(name));
    value(words, "TYPE")
        .and_then(RouteType::numbered)
        .or(named.map(|(route_type, _)| route_type))
}

/// What the MAC, the address and the prefix of a command select.
fn query(words: &Words<'_>) -> Query {
    let prefix: Option<Prefix> = value(words, "ADDRESS").or(value(words, "PREFIX"));
    let keys = KeyFilter {
        route_types: route_type(words).into_iter().collect(),
        macs: value(words, "MAC").into_iter().collect(),
        ..KeyFilter::default()
    };
    Query {
        prefixes: prefix.map(|prefix| (Reach::Exact, vec![prefix])),
        keys,
        ..Query::default()
    }
}

pub fn routes(words: &Words<'_>) -> Result<Command, Failure> {
    let mut query = query(words);
    query.keys.is_mac_only = words.has("MAC") && !words.has("ADDRESS");
    let style = match (words.has("rd"), words.has("RD")) {
        (_, true) if words.has("MAC") || words.has("PREFIX") => EvpnStyle::OneRoute,
        (_, true) => EvpnStyle::InOne,
        (true, false) => EvpnStyle::InEach,
        _ if words.has("detail") => EvpnStyle::Detail,
        _ => EvpnStyle::Plain,
    };
    // Its reply has room for one Ethernet tag.
    query.limit = (style == EvpnStyle::OneRoute).then_some(1);
    ask_for(
        words,
        Families::Bare(Family::Evpn),
        Subject::EvpnRoutes(style),
        query,
    )
}

pub fn locate(words: &Words<'_>) -> Result<Command, Failure> {
    ask_for(
        words,
        Families::Bare(Family::Evpn),
        Subject::Location,
        query(words),
    )
}
