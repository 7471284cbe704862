//! Which paths are leaks, and whose.

use std::fmt;

use rib::{AspaHop, AspaVerdict, Attrs, Ingress, Role, Verifier};

/// What shows that a path is a leak.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) enum Ground {
    OnlyToCustomer,
    ThroughProvider,
    Aspa,
}

/// The same in full.
#[derive(Clone, Copy, Debug)]
pub(crate) enum Proof {
    /// This AS has marked it as Only to Customer (RFC 9234).
    OnlyToCustomer(u32),
    /// It runs through this provider of ours.
    ThroughProvider(u32),
    Aspa(AspaVerdict),
}

#[derive(Clone, Copy, Debug)]
pub(crate) struct Leak {
    /// The AS to blame. All paths of one leak must agree on it, however few of their ASes have an ASPA.
    pub by: u32,
    /// That of the neighbour that it came from.
    pub role: Role,
    pub proof: Proof,
}

fn marked_by(verifier: &Verifier, ingress: &Ingress<'_>, attrs: Attrs<'_>) -> Option<u32> {
    let marker = attrs.only_to_customer()?;
    // A copy does not tell that it came over a route server, which need not add its AS to the path.
    let is_of_route_server =
        ingress.is_copy && verifier.roles.of_as(marker) == Some(Role::RouteServer);
    let is_leak = match ingress.role {
        Role::Customer | Role::RouteServerClient => true,
        Role::Peer => marker != ingress.asn,
        Role::Provider | Role::RouteServer => false,
    };
    (is_leak && !is_of_route_server).then_some(marker)
}

fn provider_behind(verifier: &Verifier, ingress: &Ingress<'_>) -> Option<u32> {
    let mut asns = ingress.asns();
    let mut nearer = asns.next()?;
    for asn in asns {
        if asn != nearer && verifier.roles.is_provider(asn) {
            // A large peer may be our provider's own provider.
            let hop = AspaHop {
                customer: asn,
                provider: nearer,
            };
            if !verifier
                .aspas
                .as_ref()
                .is_some_and(|aspas| aspas.allow(hop))
            {
                return Some(asn);
            }
        }
        nearer = asn;
    }
    None
}

impl Leak {
    /// `None` if the path is none. One that is invalid only for its form, as with an AS set, is none.
    #[inline(always)]
    pub fn of(
        verifier: &Verifier,
        ingress: &Ingress<'_>,
        attrs: Attrs<'_>,
        verdict: Option<AspaVerdict>,
    ) -> Option<Leak> {
        let role = ingress.role;
        if role == Role::Provider {
            let Some(verdict @ AspaVerdict::Valley { out, .. }) = verdict else {
                return None;
            };
            let by = out.provider;
            let proof = Proof::Aspa(verdict);
            return Some(Leak { by, role, proof });
        }
        let no_climb = verdict.filter(|verdict| matches!(verdict, AspaVerdict::NoClimb(_)));
        let proof = marked_by(verifier, ingress, attrs)
            .map(Proof::OnlyToCustomer)
            .or_else(|| provider_behind(verifier, ingress).map(Proof::ThroughProvider))
            .or(no_climb.map(Proof::Aspa))?;
        let by = ingress
            .asns()
            .next()
            .filter(|_| role == Role::RouteServer)
            .unwrap_or(ingress.asn);
        Some(Leak { by, role, proof })
    }

    pub fn ground(&self) -> Ground {
        match self.proof {
            Proof::OnlyToCustomer(_) => Ground::OnlyToCustomer,
            Proof::ThroughProvider(_) => Ground::ThroughProvider,
            Proof::Aspa(_) => Ground::Aspa,
        }
    }
}

impl fmt::Display for Leak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "it came from a {}, and ", self.role.name())?;
        match self.proof {
            Proof::OnlyToCustomer(asn) => write!(f, "AS{asn} has marked it as Only to Customer"),
            Proof::ThroughProvider(asn) => write!(f, "runs through our provider AS{asn}"),
            Proof::Aspa(verdict) => write!(f, "by ASPA {verdict}"),
        }
    }
}
