//! The parameters that only some families take.

use query::Query;
use rib::{Clause, Distinguisher, Family, Filter, Mac, Numbers, OfPrefix, RouteType};

use super::declared::*;
use super::filters::numbers_up_to;
use super::negation::Signed;
use super::{BadParam, Params};

const MOST_VNI: u32 = (1 << 24) - 1;

fn route_type(text: &str) -> Option<RouteType> {
    let named = RouteType::ALL
        .into_iter()
        .zip(ROUTE_TYPE_NAMES)
        .find(|(_, name)| name.eq_ignore_ascii_case(text));
    text.parse()
        .ok()
        .and_then(RouteType::numbered)
        .or(named.map(|(route_type, _)| route_type))
}

/// Seeks the keys that are wanted, and filters out those that are not.
fn choose_keys<T>(
    (param, values): (Param, Signed<T>),
    sought: &mut Vec<T>,
    filter: &mut Filter,
    condition: fn(Vec<T>) -> OfPrefix,
) -> Result<(), BadParam> {
    if !sought.is_empty() && !values.wanted.is_empty() {
        return Err(param.refuse("the command has such a filter already"));
    }
    sought.extend(values.wanted);
    if !values.excluded.is_empty() {
        filter
            .of_prefix
            .push(Clause::not(condition(values.excluded)));
    }
    Ok(())
}

impl Params<'_> {
    /// Refuses a filter that could never match in one of the families.
    fn check_families(&self, families: &[Family]) -> Result<(), BadParam> {
        let is_evpn = families == [Family::Evpn];
        let rules = [
            (
                RD,
                families.iter().all(|family| family.has_distinguishers()),
                "ipv4-vpn, ipv6-vpn and evpn",
            ),
            (ROUTE_TYPE, is_evpn, "evpn"),
            (MAC, is_evpn, "evpn"),
            (VNI, is_evpn, "evpn"),
        ];
        match rules
            .into_iter()
            .find(|&(param, applies, _)| self.has(param) && !applies)
        {
            Some((param, _, names)) => Err(param.refuse(format_args!(
                "it applies only to {names}; name such a family"
            ))),
            None => Ok(()),
        }
    }

    pub(super) fn filter_by_family(
        &self,
        query: &mut Query,
        families: &[Family],
    ) -> Result<(), BadParam> {
        self.check_families(families)?;
        let Query { keys, filter, .. } = query;
        let distinguishers = self.signed(RD, Distinguisher::readings)?;
        choose_keys(
            (RD, distinguishers),
            &mut keys.distinguishers,
            filter,
            OfPrefix::Distinguisher,
        )?;
        let types = self.signed(ROUTE_TYPE, route_type)?;
        choose_keys(
            (ROUTE_TYPE, types),
            &mut keys.route_types,
            filter,
            OfPrefix::RouteType,
        )?;
        choose_keys(
            (MAC, self.signed(MAC, str::parse::<Mac>)?),
            &mut keys.macs,
            filter,
            OfPrefix::Mac,
        )?;
        filter.of_vnis.extend(
            self.signed(VNI, numbers_up_to(MOST_VNI))?
                .clauses(Numbers::new),
        );
        Ok(())
    }
}
