//! A `[[watch]]` block of the configuration file.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::Arc;

use query::Selection;
use rib::{Family, Prefix, Reach};

use super::{Limits, values};
use crate::params::{BadParam, Params, ROUTE_TARGET, STALE};

/// As it is typed.
#[derive(clap::Parser)]
#[command(no_binary_name = true)]
pub struct WatchBlock {
    #[arg(long, value_parser = name)]
    name: String,
    #[arg(long, value_parser = values::family)]
    family: Option<Family>,
    #[arg(long)]
    filter: String,
    #[arg(long)]
    alert: bool,
}

fn name(text: &str) -> Result<String, &'static str> {
    match text.len() {
        1..=256 => Ok(text.into()),
        _ => Err("it has from 1 to 256 bytes"),
    }
}

#[derive(Clone)]
pub struct Watch {
    pub name: String,
    /// As it is typed.
    pub filter: String,
    /// It has the views, and a query that is all in its filter.
    pub selection: Selection,
    /// How many prefixes it names, if it matches no others.
    pub listed: Option<usize>,
    /// Whether its paths are an incident.
    pub alerts: bool,
    /// Its name, its family and its filter, with the lists of its files.
    identity: Arc<str>,
}

impl PartialEq for Watch {
    fn eq(&self, other: &Watch) -> bool {
        self.identity == other.identity && self.alerts == other.alerts
    }
}

impl Watch {
    /// `folder` is where the files are that its filter names.
    pub fn new(
        WatchBlock {
            name,
            family,
            filter,
            alert,
        }: WatchBlock,
        folder: &Path,
        limits: &Limits,
    ) -> Result<Watch, BadParam> {
        let params = Params::of_watch(&filter, folder)?;
        if family.is_none() && params.has(ROUTE_TARGET) {
            return Err(
                ROUTE_TARGET.refuse("name the family of the watch, as in family = \"ipv4-vpn\"")
            );
        }
        if alert && params.has(STALE) {
            return Err(STALE.refuse("a path that is stale raises no incident"));
        }
        let family = family.unwrap_or(Family::Ipv4);
        let mut selection = params.watched(family, limits)?;
        let identity = format!("{name:?} {family} {}", params.query()).into();
        let exact = selection
            .query
            .prefixes
            .as_ref()
            .filter(|(reach, _)| *reach == Reach::Exact && !family.has_distinguishers());
        let is_admitted =
            |prefix: &&Prefix| selection.query.filter.admits_prefix((**prefix).into());
        let listed = exact
            .map(|(_, prefixes)| BTreeSet::from_iter(prefixes.iter().filter(is_admitted)).len());
        selection.query.filter = std::mem::take(&mut selection.query).into_filter();
        Ok(Watch {
            name,
            filter,
            selection,
            listed,
            alerts: alert,
            identity,
        })
    }

    pub fn family(&self) -> Family {
        self.selection.families.list()[0]
    }

    /// `None` unless it alerts.
    pub fn of_alerts(&self) -> Option<alerts::Watch> {
        self.alerts.then(|| alerts::Watch {
            name: self.name.as_str().into(),
            views: self.selection.views.clone(),
            family: self.family(),
            filter: self.selection.query.filter.clone(),
        })
    }

    pub fn of_table(&self) -> rib::Watch {
        rib::Watch {
            identity: self.identity.clone(),
            family: self.family(),
            filter: self.selection.query.filter.clone(),
        }
    }
}
