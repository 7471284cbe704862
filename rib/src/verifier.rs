//! The ASPA state of a path, from the role of the neighbour that it entered the network by.
//!
//! Unlike a path's RPKI state it is not stored. One new ASPA may change most paths, and so takes effect at once this way.

use std::fmt;
use std::sync::Arc;

use crate::{
    AsPath, AspaState, AspaVerdict, Aspas, Family, Peer, RibKind, Roas, Role, Roles, Segment,
    SegmentKind, View,
};

/// All that paths are verified by. It never changes.
#[derive(Clone, Debug, Default)]
pub struct Verifier {
    /// `None` unless a source has given any.
    pub aspas: Option<Arc<Aspas>>,
    /// Those of the neighbours.
    pub roles: Arc<Roles>,
}

/// What the paths of a past time are validated and verified by, as they are read.
#[derive(Clone, Default)]
#[allow(missing_docs)]
pub struct Rpki {
    pub roas: Option<Arc<Roas>>,
    pub verifier: Arc<Verifier>,
}

/// On which side of the network's border a peer is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Side {
    /// It is a neighbour.
    Outside {
        /// Its AS.
        asn: u32,
        /// `None` if that is not known.
        role: Option<Role>,
    },
    /// Its paths are copies of those that entered elsewhere.
    Inside {
        /// That of its view.
        local_as: u32,
    },
}

/// Where a path entered the network.
#[derive(Clone, Copy)]
pub struct Ingress<'a> {
    /// The neighbour's AS.
    pub asn: u32,
    /// What that is to us.
    pub role: Role,
    /// Whether this was told from the path's first AS.
    pub is_copy: bool,
    path: AsPath<'a>,
    /// How many of its first ASes are our own.
    own: usize,
}

impl Ingress<'_> {
    /// The ASes outside the network, the nearest first.
    #[inline(always)]
    pub fn asns(&self) -> impl Iterator<Item = u32> {
        self.path.asns().skip(self.own)
    }
}

/// Why a path has no ASPA state.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Unverified {
    /// There are none.
    NoAspas,
    /// It is of another family.
    NotUnicast,
    /// It has crossed no other network.
    Local,
    /// The role of this AS is not known.
    NoRole(u32),
}

impl fmt::Display for Unverified {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Unverified::NoAspas => f.write_str("no ASPAs are loaded"),
            Unverified::NotUnicast => f.write_str("only unicast paths are verified"),
            Unverified::Local => f.write_str("the route began in this network"),
            Unverified::NoRole(asn) => write!(f, "the role of AS{asn} is not known"),
        }
    }
}

/// A path's verdict, or why it has none.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Verification(pub Result<AspaVerdict, Unverified>);

impl Verification {
    /// `None` if it is not known.
    #[inline]
    pub fn state(self) -> Option<AspaState> {
        self.0.ok().map(AspaVerdict::state)
    }
}

impl fmt::Display for Verification {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.0 {
            Ok(verdict) => verdict.fmt(f),
            Err(cause) => cause.fmt(f),
        }
    }
}

impl Verifier {
    /// That of one of a view's peers.
    pub fn side(&self, view: &View, peer: &Peer) -> Side {
        let is_sent_on = matches!(
            view.kind(),
            Some(RibKind::OutPrePolicy | RibKind::OutPostPolicy)
        );
        let role = self.roles.of_peer(peer);
        let is_own = role.is_none() && self.roles.is_own(peer.asn());
        if is_sent_on || is_own || view.is_internal(peer) || peer.is_stand_in() || peer.asn() == 0 {
            let local_as = view.info().local_as;
            return Side::Inside { local_as };
        }
        let asn = peer.asn();
        Side::Outside { asn, role }
    }

    /// Where a path from a peer on that side has entered.
    #[inline(always)]
    pub fn ingress<'a>(&self, side: Side, path: AsPath<'a>) -> Result<Ingress<'a>, Unverified> {
        let in_confederation = || {
            let segments = path.segments();
            let inner = segments.take_while(|segment| segment.kind.is_confed());
            inner.map(Segment::members).sum()
        };
        let mut own = if path.is_one_sequence() {
            0
        } else {
            in_confederation()
        };
        let is_copy = own > 0 || matches!(side, Side::Inside { .. });
        let (asn, role) = match side {
            Side::Outside { asn, role } if !is_copy => (asn, role),
            _ => {
                let is_own = |asn| side == Side::Inside { local_as: asn } || self.roles.is_own(asn);
                own += path.asns().skip(own).take_while(|&asn| is_own(asn)).count();
                let first = path.asns().nth(own).ok_or(Unverified::Local)?;
                (first, self.roles.of_as(first))
            }
        };
        Ok(Ingress {
            asn,
            role: role.ok_or(Unverified::NoRole(asn))?,
            is_copy,
            path,
            own,
        })
    }

    /// `None` if there are no ASPAs.
    #[inline(always)]
    pub fn verdict(&self, ingress: &Ingress<'_>) -> Option<AspaVerdict> {
        let aspas = self.aspas.as_deref()?;
        // The quick way, which a load takes for most paths once most ASes have an ASPA.
        if ingress.own == 0
            && ingress.path.first() == Some(ingress.asn)
            && let Some(asns) = ingress.path.sole_sequence()
            && aspas.only_climbs(asns)
        {
            return Some(AspaVerdict::Valid);
        }
        let is_set = |segment: Segment<'_>| segment.kind == SegmentKind::Set;
        let has_set = || !ingress.path.is_one_sequence() && ingress.path.segments().any(is_set);
        Some(match (ingress.asns().next(), ingress.role) {
            (None, _) => AspaVerdict::Empty,
            // A route server need not add its own AS.
            (Some(first), role) if first != ingress.asn && role != Role::RouteServer => {
                AspaVerdict::OtherFirstAs(ingress.asn)
            }
            _ if has_set() => AspaVerdict::HasSet,
            (_, Role::Provider) => aspas.verify_downstream(ingress.asns()),
            _ => aspas.verify_upstream(ingress.asns()),
        })
    }

    /// That of a path in a family, from a peer on that side.
    #[inline]
    pub fn verify(&self, family: Family, side: Side, path: AsPath<'_>) -> Verification {
        if !family.is_unicast() {
            return Verification(Err(Unverified::NotUnicast));
        }
        if self.aspas.is_none() {
            return Verification(Err(Unverified::NoAspas));
        }
        let ingress = self.ingress(side, path);
        Verification(ingress.and_then(|ingress| self.verdict(&ingress).ok_or(Unverified::NoAspas)))
    }
}
