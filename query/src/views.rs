//! From the names in a request to views.

use std::collections::HashSet;

use rib::{Catalog, ChosenView, DEFAULT_VIEW, ViewId};
use wildmatch::WildMatch;

use crate::Refusal;

/// Which views a request is about.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Views {
    /// The default view.
    #[default]
    Default,
    /// The view, router or VRF of this name.
    Named(String),
    /// The instances of the default router, or else every view: `vrf all`.
    Vrfs,
    /// Every view: `view=all`.
    All,
    /// Each routing instance of each router, and each view that has peers of its own. So each session is in one.
    Instances,
    /// Each that one of these stands for: a name, a pattern with `*` and `?`, or `routers`.
    Listed(Vec<String>),
}

/// The word for every router, each as it shows its global table.
const ROUTERS: &str = "routers";

impl Views {
    /// Reads the value of `view=`.
    pub fn parse(text: &str) -> Views {
        match text {
            "all" => Views::All,
            _ if text == ROUTERS || text.contains(',') || is_pattern(text) => {
                Views::Listed(text.split(',').map(|name| name.trim().into()).collect())
            }
            name => Views::Named(name.into()),
        }
    }

    /// Whether it may stand for more than one. A reply then names each.
    pub fn are_several(&self) -> bool {
        !matches!(self, Views::Default | Views::Named(_))
    }

    /// Those that it stands for.
    pub fn choose(&self, catalog: &Catalog) -> Result<Vec<ChosenView>, Refusal> {
        // Among several routers, `default` stands for nothing.
        let is_a_table =
            |view: &ChosenView| view.id() != ViewId::DEFAULT || catalog.rival_routers().is_none();
        Ok(match self {
            Views::Default => vec![select(catalog, DEFAULT_VIEW)?],
            Views::Named(name) => vec![select(catalog, name)?],
            Views::Vrfs => catalog.instances().into_iter().filter(is_a_table).collect(),
            Views::All => catalog
                .listed()
                .map(ChosenView::from)
                .filter(is_a_table)
                .collect(),
            Views::Instances => instances(catalog),
            Views::Listed(names) => listed(catalog, names)?,
        })
    }
}

fn instances(catalog: &Catalog) -> Vec<ChosenView> {
    let own = catalog
        .views()
        .filter(|(_, view)| view.kind().is_none() && view.peer_count() > 0);
    let routers = catalog.routers().values();
    let of_routers = routers.flat_map(|router| {
        router
            .instances
            .iter()
            .filter_map(|(vrf, _)| router.select(vrf))
    });
    own.map(|(id, _)| id.into()).chain(of_routers).collect()
}

fn is_pattern(name: &str) -> bool {
    name.contains(['*', '?'])
}

/// Each view once, in the order of the names. A name that stands for nothing is refused, since it may be mistyped.
fn listed(catalog: &Catalog, names: &[String]) -> Result<Vec<ChosenView>, Refusal> {
    // A router may call itself anything.
    if let Some(only) = catalog
        .select(&names.join(","))
        .filter(|_| names != [ROUTERS])
    {
        return Ok(vec![only]);
    }
    let mut chosen = Vec::new();
    for name in names {
        let found = match name.as_str() {
            ROUTERS => routers(catalog, |_| true),
            pattern if is_pattern(pattern) => matching(catalog, pattern),
            name => vec![select(catalog, name)?],
        };
        if found.is_empty() {
            return Err(if name == ROUTERS {
                Refusal::NoRouters
            } else {
                Refusal::NoSuchView(name.clone())
            });
        }
        chosen.extend(found);
    }
    let mut seen = HashSet::new();
    chosen.retain(|view| seen.insert((view.id(), view.is_alias())));
    Ok(chosen)
}

/// A router that sends only VRFs has no global table, and is left out.
fn routers(catalog: &Catalog, is_wanted: impl Fn(&str) -> bool) -> Vec<ChosenView> {
    let wanted = catalog.routers().iter().filter(|(name, _)| is_wanted(name));
    wanted
        .filter_map(|(_, router)| router.select(DEFAULT_VIEW))
        .collect()
}

/// The routers and views that a pattern matches, or else the VRFs. A `*` matches no `/`, so `edge*` is routers alone.
fn matching(catalog: &Catalog, pattern: &str) -> Vec<ChosenView> {
    let parts: Vec<WildMatch> = pattern.split('/').map(WildMatch::new).collect();
    let matches = |name: &str| {
        name.split('/').count() == parts.len()
            && name
                .split('/')
                .zip(&parts)
                .all(|(word, part)| part.matches(word))
    };
    // The default view is there even if nothing feeds it.
    let is_fed = |id: ViewId| id != ViewId::DEFAULT || catalog.view(id).peer_count() > 0;
    let mut views: Vec<_> = catalog
        .views()
        .filter(|&(id, view)| is_fed(id) && matches(&view.info().name))
        .collect();
    views.sort_by_key(|(_, view)| &view.info().name);
    let mut found = routers(catalog, matches);
    found.extend(views.into_iter().map(|(id, _)| ChosenView::from(id)));
    if found.is_empty() {
        for (name, router) in catalog.routers() {
            let vrfs = router
                .instances
                .iter()
                .filter(|(vrf, _)| matches(&format!("{name}/{vrf}")));
            found.extend(vrfs.filter_map(|(vrf, _)| router.select(vrf)));
        }
    }
    found
}

/// The view that a name stands for.
fn select(catalog: &Catalog, name: &str) -> Result<ChosenView, Refusal> {
    const MOST_NAMED: usize = 10;
    if let Some(routers) = catalog.rival_routers().filter(|_| name == DEFAULT_VIEW) {
        return Err(Refusal::SeveralRouters(
            routers.take(MOST_NAMED).collect::<Vec<_>>().join(", "),
        ));
    }
    catalog.select(name).ok_or_else(|| {
        match &catalog.namesakes(name).take(MOST_NAMED).collect::<Vec<_>>()[..] {
            [] => Refusal::NoSuchView(name.into()),
            routers => Refusal::SharedName(routers.join(", ")),
        }
    })
}
