//! The set that a labelled, VPN or EVPN route is stored with, and the rules that only such a route has.

use rib::attrs::Details;
use rib::attrs::evpn::PmsiTunnel;
use rib::attrs::sid::{Malformed, PrefixSid};
use rib::attrs::wire::code;
use rib::{Attrs, Batch, EvpnRoute, SetId};

use crate::nlri::Route;
use crate::{DecodeError, Notes};

/// Fails if an attribute that unicast does not read makes these routes useless (RFC 6514, 5 and RFC 9252, 7).
pub(crate) fn check_attributes(attrs: Attrs<'_>, notes: &mut Notes) -> Result<(), DecodeError> {
    for attribute in attrs.unknown() {
        let is_useless = match attribute.code {
            code::PMSI_TUNNEL => PmsiTunnel::read(attribute.value).is_none(),
            code::PREFIX_SID => {
                let fault = PrefixSid::read(attribute.value).err();
                notes.dropped_attributes += u64::from(fault == Some(Malformed::Attribute));
                fault == Some(Malformed::Service)
            }
            _ => false,
        };
        if is_useless {
            return Err(DecodeError::Attribute(attribute.code));
        }
    }
    Ok(())
}

/// Whether an IP prefix route does not say where its packets go (RFC 9136, 3.1 and 3.2).
fn leads_nowhere(route: &Route<'_>, attrs: Attrs<'_>) -> bool {
    if !matches!(route.prefix.evpn(), Some(EvpnRoute::IpPrefix { .. })) || !route.details.is_empty()
    {
        return false;
    }
    match attrs.router_mac() {
        Some(mac) => mac.0[0] & 1 != 0,
        None => route.label.vni() == 0 && attrs.prefix_sid().l3_service.is_none(),
    }
}

/// Gives routes their sets. Those of one list mostly have the same details, so it remembers the last.
#[derive(Default)]
pub(crate) struct RouteSets<'a> {
    last: Option<(SetId, Details<'a>, SetId)>,
}

impl<'a> RouteSets<'a> {
    /// The set of a route that is announced with `set`. It fails if the route is to be taken as withdrawn.
    pub fn of(
        &mut self,
        batch: &mut Batch,
        route: &Route<'a>,
        set: SetId,
    ) -> Result<SetId, DecodeError> {
        if route.is_spoiled || leads_nowhere(route, batch.attrs(set)) {
            return Err(DecodeError::Invalid("an EVPN route"));
        }
        match self.last {
            _ if route.details.is_empty() => Ok(set),
            Some((shared, details, own)) if shared == set && details == route.details => Ok(own),
            _ => Ok(self
                .last
                .insert((set, route.details, batch.add_set_with(set, &route.details)?))
                .2),
        }
    }
}
