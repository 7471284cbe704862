//! The parameters that only some families take.

use render::Query;
use rib::{Distinguisher, Family, RouteTarget, RouteType};

use super::declared::*;
use super::{BadParam, Params};

const MOST_VNI: u32 = (1 << 24) - 1;

fn route_type(text: &str) -> Option<RouteType> {
    let named = RouteType::ALL.into_iter().zip(ROUTE_TYPE_NAMES).find(|(_, name)| name.eq_ignore_ascii_case(text));
    text.parse().ok().and_then(RouteType::numbered).or(named.map(|(route_type, _)| route_type))
}

/// Sets what the command has left empty.
fn set<T>(param: Param, place: &mut Vec<T>, values: Vec<T>) -> Result<(), BadParam> {
    match (place.is_empty(), values.is_empty()) {
        (false, false) => return Err(param.refuse("the command has such a filter already")),
        (true, _) => *place = values,
        (false, true) => {}
    }
    Ok(())
}

impl Params<'_> {
    /// All that the values of a parameter can stand for.
    fn readings<T>(&self, param: Param, read: fn(&str) -> Vec<T>) -> Result<Vec<T>, BadParam> {
        let lists = self.list(param, |text| Some(read(text)).filter(|list| !list.is_empty()))?;
        Ok(lists.into_iter().flatten().collect())
    }

    /// Refuses a filter that could never match in one of the families.
    fn check_families(&self, families: &[Family]) -> Result<(), BadParam> {
        let is_evpn = families == [Family::Evpn];
        let rules = [
            (RD, families.iter().all(|family| family.has_distinguishers()), "ipv4-vpn, ipv6-vpn and evpn"),
            (ROUTE_TYPE, is_evpn, "evpn"),
            (MAC, is_evpn, "evpn"),
            (VNI, is_evpn, "evpn"),
        ];
        match rules.into_iter().find(|&(param, applies, _)| self.has(param) && !applies) {
            Some((param, _, names)) => {
                Err(param.refuse(format_args!("it applies only to {names}; name such a family")))
            }
            None => Ok(()),
        }
    }

    pub(super) fn filter_by_family(&self, query: &mut Query, families: &[Family]) -> Result<(), BadParam> {
        self.check_families(families)?;
        set(RD, &mut query.keys.distinguishers, self.readings(RD, Distinguisher::readings)?)?;
        set(ROUTE_TYPE, &mut query.keys.route_types, self.list(ROUTE_TYPE, route_type)?)?;
        set(MAC, &mut query.keys.macs, self.list(MAC, |text| text.parse().ok())?)?;
        set(ROUTE_TARGET, &mut query.filter.route_targets, self.readings(ROUTE_TARGET, RouteTarget::readings)?)?;
        set(VNI, &mut query.filter.vnis, self.list(VNI, |text| text.parse().ok().filter(|&vni| vni <= MOST_VNI))?)
    }
}
