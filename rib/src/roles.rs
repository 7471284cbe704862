//! What each neighbour is to the operator's network: as configured, or as its session says (RFC 9234).

use std::collections::{BTreeMap, HashMap, HashSet};
use std::net::IpAddr;

use foldhash::fast::RandomState;

use crate::{Catalog, Peer};

/// What a neighbour is to us.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub enum Role {
    Provider,
    RouteServer,
    RouteServerClient,
    Customer,
    Peer,
}

impl Role {
    /// Every role, in the order of their codes in an OPEN.
    pub const ALL: [Role; 5] = [
        Role::Provider,
        Role::RouteServer,
        Role::RouteServerClient,
        Role::Customer,
        Role::Peer,
    ];

    /// The name in settings and replies.
    pub fn name(self) -> &'static str {
        match self {
            Role::Provider => "provider",
            Role::RouteServer => "route-server",
            Role::RouteServerClient => "route-server-client",
            Role::Customer => "customer",
            Role::Peer => "peer",
        }
    }

    /// That of the other end of the session.
    pub fn counterpart(self) -> Role {
        match self {
            Role::Provider => Role::Customer,
            Role::RouteServer => Role::RouteServerClient,
            Role::RouteServerClient => Role::RouteServer,
            Role::Customer => Role::Provider,
            Role::Peer => Role::Peer,
        }
    }
}

/// The role of the sessions that have an AS, an address, or both.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[allow(missing_docs)]
pub struct RoleRule {
    pub asn: Option<u32>,
    pub address: Option<IpAddr>,
    pub role: Role,
}

/// The operator's ASes, and the roles of their neighbours.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Roles {
    own: Vec<u32>,
    rules: HashMap<(Option<u32>, Option<IpAddr>), Role, RandomState>,
    /// Those of the sessions that no rule with an AS covers, by AS and address.
    learned: BTreeMap<(u32, IpAddr), Role>,
    /// Follows from the two above. `None` for an AS whose sessions have several roles.
    by_as: HashMap<u32, Option<Role>, RandomState>,
    providers: HashSet<u32, RandomState>,
}

impl Roles {
    /// Those of a configuration.
    pub fn new(own: &[u32], rules: &[RoleRule]) -> Roles {
        let entry = |rule: &RoleRule| ((rule.asn, rule.address), rule.role);
        let roles = Roles {
            own: own.into(),
            rules: rules.iter().map(entry).collect(),
            ..Roles::default()
        };
        roles.with_learned(BTreeMap::new())
    }

    fn with_learned(mut self, learned: BTreeMap<(u32, IpAddr), Role>) -> Roles {
        let configured = self.rules.iter();
        let configured = configured.filter_map(|(&(asn, _), &role)| Some((asn?, role)));
        let of_sessions = learned.iter().map(|(&(asn, _), &role)| (asn, role));
        self.by_as.clear();
        self.providers.clear();
        for (asn, role) in configured.chain(of_sessions) {
            let known = self.by_as.entry(asn).or_insert(Some(role));
            known.take_if(|known| *known != role);
            self.providers
                .extend((role == Role::Provider).then_some(asn));
        }
        Roles { learned, ..self }
    }

    /// The same with what the sessions of a catalog say. A session that is down keeps the role that it has in `earlier`.
    pub fn learning_from(&self, catalog: &Catalog, earlier: &Roles) -> Roles {
        let mut learned = BTreeMap::new();
        for (_, view) in catalog.views() {
            for (_, peer) in view.peers().filter(|(_, peer)| !view.is_internal(peer)) {
                let session = (peer.asn(), peer.address());
                if peer.asn() == 0 || self.rule_with_as(peer).is_some() {
                    continue;
                }
                let is_down = !peer.session.is_established();
                let had = earlier.learned.get(&session).filter(|_| is_down);
                let role = self.of_session(peer).or(had.copied());
                learned.extend(role.map(|role| (session, role)));
            }
        }
        self.clone().with_learned(learned)
    }

    fn rule_with_as(&self, peer: &Peer) -> Option<Role> {
        let asn = Some(peer.asn());
        let address = Some(peer.address());
        let of_both = self.rules.get(&(asn, address));
        let of_as = || {
            let is_overruled = self.rules.contains_key(&(None, address));
            self.rules.get(&(asn, None)).filter(|_| !is_overruled)
        };
        of_both.or_else(of_as).copied()
    }

    fn of_session(&self, peer: &Peer) -> Option<Role> {
        let of_address = self.rules.get(&(None, Some(peer.address())));
        let negotiated = || peer.session.negotiation.as_ref()?.role();
        of_address.copied().or_else(negotiated)
    }

    /// That of an external peer. The rule that says the most counts, and then its session.
    pub fn of_peer(&self, peer: &Peer) -> Option<Role> {
        let learned = || self.learned.get(&(peer.asn(), peer.address())).copied();
        let stated = self.rule_with_as(peer).or_else(|| self.of_session(peer));
        stated.or_else(learned)
    }

    /// That of an AS, if all its sessions agree.
    #[inline]
    pub fn of_as(&self, asn: u32) -> Option<Role> {
        *self.by_as.get(&asn)?
    }

    /// Whether an AS is a provider on any session.
    #[inline]
    pub fn is_provider(&self, asn: u32) -> bool {
        self.providers.contains(&asn)
    }

    /// Whether an AS is the operator's.
    #[inline]
    pub fn is_own(&self, asn: u32) -> bool {
        self.own.contains(&asn)
    }

    /// Whether no role is known.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty() && self.learned.is_empty()
    }

    /// Whether both give every AS the same role.
    pub fn agrees_on_ases(&self, other: &Roles) -> bool {
        self.own == other.own && self.by_as == other.by_as && self.providers == other.providers
    }
}
