//! From the names in a request to views.

use rib::{Catalog, ChosenView, DEFAULT_VIEW, ViewId};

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
}

impl Views {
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
        })
    }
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
