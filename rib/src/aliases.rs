//! The names by which a router is asked for as it would show itself: its own, its VRFs', and `default`.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::net::IpAddr;
use std::sync::Arc;

use crate::{Catalog, ChosenView, DEFAULT_VIEW, ViewId};

/// One router's routing instances.
#[derive(Clone, Debug)]
pub struct RouterViews {
    /// The address that it connects from.
    pub address: IpAddr,
    /// Each instance's name in `show bgp vrf NAME`, and the view that stands for it.
    pub instances: Vec<(Arc<str>, ViewId)>,
}

/// The router that `default` and the names of VRFs stand for.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum DefaultRouter {
    /// There is none.
    #[default]
    Absent,
    /// The only one, by name. It is `default` unless that view has peers, as from a saved table.
    Only(Arc<str>),
    /// The one whose VRFs are meant, and the view that is `default` if that is not its global table.
    Chosen(Arc<str>, Option<ViewId>),
    /// There are several, and none is chosen.
    Ambiguous,
}

#[derive(Clone, Default)]
pub(crate) struct Aliases {
    routers: BTreeMap<Arc<str>, RouterViews>,
    pub default: DefaultRouter,
}

impl Aliases {
    pub fn set_router(&mut self, name: &Arc<str>, views: Option<&RouterViews>) {
        match views {
            Some(views) => self.routers.insert(name.clone(), views.clone()),
            None => self.routers.remove(name),
        };
    }
}

fn aliased((name, id): &(Arc<str>, ViewId)) -> ChosenView {
    ChosenView {
        id: *id,
        alias: Some(name.clone()),
        names_router: false,
    }
}

impl RouterViews {
    /// One instance, as `ROUTER/VRF` leads to it.
    pub fn select(&self, vrf: &str) -> Option<ChosenView> {
        Some(ChosenView {
            names_router: true,
            ..self.instance(vrf)?
        })
    }

    fn instance(&self, vrf: &str) -> Option<ChosenView> {
        self.instances
            .iter()
            .find(|(name, _)| **name == *vrf)
            .map(aliased)
    }
}

impl Catalog {
    fn has_own_default(&self) -> bool {
        self.view(ViewId::DEFAULT).peer_count() > 0
    }

    fn default_router(&self) -> Option<&RouterViews> {
        match &self.aliases.default {
            DefaultRouter::Only(name) | DefaultRouter::Chosen(name, _) => {
                self.aliases.routers.get(name)
            }
            DefaultRouter::Absent | DefaultRouter::Ambiguous => None,
        }
    }

    /// Every router, by name.
    pub fn routers(&self) -> &BTreeMap<Arc<str>, RouterViews> {
        &self.aliases.routers
    }

    /// Which of them `default` stands for.
    pub fn choice_of_default(&self) -> &DefaultRouter {
        &self.aliases.default
    }

    /// The view that requests mean unless they name another.
    pub fn default_view(&self) -> ChosenView {
        let of_router = match &self.aliases.default {
            DefaultRouter::Chosen(_, Some(ViewId::DEFAULT)) => None,
            DefaultRouter::Chosen(_, Some(view)) => Some(aliased(&(DEFAULT_VIEW.into(), *view))),
            DefaultRouter::Only(_) if self.has_own_default() => None,
            _ => self
                .default_router()
                .and_then(|router| router.instance(DEFAULT_VIEW)),
        };
        of_router.unwrap_or(ViewId::DEFAULT.into())
    }

    /// The routers that `default` could stand for, if it stands for nothing because they are several.
    pub fn rival_routers(&self) -> Option<impl Iterator<Item = &str>> {
        let is_ambiguous =
            self.aliases.default == DefaultRouter::Ambiguous && !self.has_own_default();
        is_ambiguous.then(|| self.aliases.routers.keys().map(|name| &**name))
    }

    /// The routers that share the sysName which a view's name begins with, and so have their addresses in their names.
    pub fn namesakes<'a>(&'a self, name: &'a str) -> impl Iterator<Item = &'a str> {
        let router = name.split_once('/').map_or(name, |(router, _)| router);
        let shares_it = move |other: &&str| {
            other
                .split_once('@')
                .is_some_and(|(plain, _)| plain == router)
        };
        self.aliases
            .routers
            .keys()
            .map(|other| &**other)
            .filter(shares_it)
    }

    /// A name that begins with `ROUTER@ADDRESS`, without the address if the router's own name has none.
    pub fn usual_name<'a>(&self, name: &'a str) -> Cow<'a, str> {
        let (router, rest) = name.split_at(name.find('/').unwrap_or(name.len()));
        let is_there = |&(plain, address): &(&str, &str)| {
            self.aliases
                .routers
                .get(plain)
                .is_some_and(|router| address.parse() == Ok(router.address))
        };
        router
            .split_once('@')
            .filter(is_there)
            .map_or(name.into(), |(plain, _)| format!("{plain}{rest}").into())
    }

    /// The view that a name stands for: `default`, a VRF, a view, a router, or `ROUTER/VRF`.
    pub fn select(&self, name: &str) -> Option<ChosenView> {
        if name == DEFAULT_VIEW {
            return Some(self.default_view());
        }
        let name = &*self.usual_name(name);
        let of_view = || {
            self.views()
                .find(|(_, view)| view.info().name == name)
                .map(|(id, _)| id.into())
        };
        self.select_vrf(name)
            .or_else(of_view)
            .or_else(|| self.select_router(name))
    }

    /// A VRF of the default router.
    pub fn select_vrf(&self, name: &str) -> Option<ChosenView> {
        self.default_router()?.instance(name)
    }

    fn select_router(&self, name: &str) -> Option<ChosenView> {
        let (router, vrf) = name.split_once('/').unwrap_or((name, DEFAULT_VIEW));
        let by_address = || {
            let address: IpAddr = router.parse().ok()?;
            let mut there = self
                .aliases
                .routers
                .values()
                .filter(|router| router.address == address);
            there.next().filter(|_| there.next().is_none())
        };
        self.aliases
            .routers
            .get(router)
            .or_else(by_address)?
            .select(vrf)
    }

    /// What `vrf all` means: the instances of the default router, or else every view.
    pub fn instances(&self) -> Vec<ChosenView> {
        let Some(router) = self
            .default_router()
            .filter(|router| !router.instances.is_empty())
        else {
            return self.listed().map(ChosenView::from).collect();
        };
        let vrfs = router
            .instances
            .iter()
            .filter(|(name, _)| **name != *DEFAULT_VIEW)
            .map(aliased);
        [self.default_view()].into_iter().chain(vrfs).collect()
    }
}
