//! The columns of a route.

use query::cells::{Line, Syntax};
use query::text::{push_address, push_prefix};
use rib::fib::HopState;

use super::row::{Place, Row};
use super::spelling;

macro_rules! columns {
    (|$place:ident, $row:ident, $hops:ident| $($variant:ident $name:literal $about:literal: $cell:ident($($value:expr),+);)+) => {
        column_enum!("One thing about a route."; $($variant $name $about $cell;)+);

        impl Column {
            /// It as something to group by.
            pub fn dimension(self) -> query::Dimension {
                query::Dimension::Cell(self.name(), self.key(), self.kind())
            }

            #[inline(always)]
            pub(super) fn write<S: Syntax>(self, line: &mut Line<'_, S>, $place: &Place<'_>, $row: &Row<'_>) {
                let $hops = || $row.hops.iter().filter(|hop| hop.state != HopState::Dead);
                match self {
                    $(Column::$variant => line.$cell(key!($name), $($value),+),)+
                }
            }
        }
    };
}

columns! {
    |place, row, hops|
    Prefix "prefix" "The destination": text(Some(row.prefix), push_prefix);
    Table "table" "The number of its table": number(Some(place.section.table));
    Vrf "vrf" "The name of its VRF": foreign(place.vrf_name());
    Protocol "protocol" "zebra's name for who made it": word(Some(spelling::protocol(row.route.protocol)));
    ProtocolNumber "protocolNumber" "The kernel's number for that": number(Some(row.route.protocol_number));
    Kind "type" "The word of `ip route`, as in `unicast` or `blackhole`": word(Some(spelling::kind(row.kind)));
    Metric "metric" "The lowest is preferred": number(Some(row.route.metric));
    Selected "selected" "Whether it is the preferred route of its prefix": flag(Some(row.is_selected));
    NextHop "nextHop" "The gateway of its first hop": text(hops().next().and_then(|hop| hop.gateway), push_address);
    Interface "interface" "The interface of that": foreign(hops().next().and_then(|hop| place.interface_name(hop)));
    NextHops "nextHops" "The gateways of all its hops": list(hops().filter_map(|hop| hop.gateway), push_address);
    Group "nexthopGroupId" "Its next-hop object": number(row.route.object());
    Source "source" "The address that the host's own packets get": text(row.route.source, push_address);
    From "from" "The sources that it is for": text(row.route.from, push_prefix);
    Tos "tos" "The type of service that it is for, or 0": number(Some(row.route.tos));
    LastUpdate "lastUpdate" "When it was first seen, in seconds since 1970": number(Some(row.since));
}
