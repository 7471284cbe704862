//! A paragraph for each path.

use query::communities::{push_community, push_extended, push_large};
use query::paths::{Context, Layout};
use query::spelling;
use query::spelling::origin_name;
use query::text::push_joined;
use query::text::{push_address, push_decimal, push_destination, push_ipv4, push_ipv6};
use rib::attrs::community::GRACEFUL_SHUTDOWN;
use rib::{AspaState, Attrs, DEFAULT_VIEW, Row, Safi};

use super::labeled;
use crate::clock::push_date;
use crate::format::validation_state;

/// What FRR remarks about a prefix with a well-known community, by that one's low half. The first that applies is shown.
const REMARKS: [(u16, &str); 13] = [
    (
        1,
        "accept own local route exported and imported in different VRF",
    ),
    (2, "mark translated RTs for VPNv4 route filtering"),
    (3, "attach RT as-is for VPNv4 route filtering"),
    (4, "mark translated RTs for VPNv6 route filtering"),
    (5, "attach RT as-is for VPNv6 route filtering"),
    (
        6,
        "mark routes to be retained for a longer time. Requires support for Long-lived BGP Graceful Restart",
    ),
    (
        7,
        "mark routes to not be treated according to Long-lived BGP Graceful Restart operations",
    ),
    (8, "accept local nexthop"),
    (666, "inform peer to blackhole prefix"),
    (0xff01, "not advertised to EBGP peer"),
    (0xff02, "not advertised to any peer"),
    (0xff03, "not advertised outside local AS"),
    (
        0xff04,
        "inform EBGP peer not to advertise to their EBGP peers",
    ),
];

#[inline(always)]
fn put(out: &mut Vec<u8>, text: &str) {
    out.extend_from_slice(text.as_bytes());
}

#[inline(always)]
fn put_number(out: &mut Vec<u8>, label: &str, number: Option<impl Into<u64>>) {
    if let Some(number) = number {
        put(out, label);
        push_decimal(out, number);
    }
}

#[inline(always)]
fn put_list<T>(
    out: &mut Vec<u8>,
    label: &str,
    items: impl ExactSizeIterator<Item = T>,
    push: impl Fn(&mut Vec<u8>, T),
) {
    if items.len() > 0 {
        put(out, label);
        push_joined(out, items, b' ', push);
        out.push(b'\n');
    }
}

/// The place in [`REMARKS`] of the first remark that a path calls for.
#[inline(always)]
fn remark(attrs: Attrs<'_>) -> Option<usize> {
    let well_known = attrs
        .communities()
        .rev()
        .take_while(|&community| community >= GRACEFUL_SHUTDOWN);
    well_known
        .filter_map(|community| REMARKS.iter().position(|&(low, _)| low == community as u16))
        .min()
}

pub(super) struct Detail {
    /// In a list of routes, FRR puts the prefix's heading before every path.
    heading_for_each_path: bool,
    remark: Option<usize>,
}

impl Detail {
    pub fn new(heading_for_each_path: bool) -> Detail {
        Detail {
            heading_for_each_path,
            remark: None,
        }
    }

    #[inline(always)]
    fn heading(&self, out: &mut Vec<u8>, context: &Context, row: &Row) {
        put(out, "BGP routing table entry for ");
        if context.family.has_distinguishers() {
            row.path.prefix.distinguisher().push_text(out);
            out.push(b':');
        }
        push_destination(out, row.path.prefix);
        put_number(
            out,
            ", version ",
            Some(row.prefix_version).filter(|_| context.family.safi() != Safi::Evpn),
        );
        // The label that a router has given it is not known here.
        if context.family.safi() == Safi::Vpn && context.snapshot.kind().is_none() {
            put(out, "\nnot allocated");
        }
        put_number(out, "\nPaths: (", Some(row.path_count));
        match context.snapshot.name() {
            _ if !row.has_best => put(out, " available, no best path"),
            _ if context.family.has_distinguishers() => put(out, " available, best #1"),
            DEFAULT_VIEW => put(out, " available, best #1, table default"),
            name => {
                put(out, " available, best #1, vrf ");
                put(out, name);
            }
        }
        if let Some(remark) = self.remark {
            put(out, ", ");
            put(out, REMARKS[remark].1);
        }
        put(out, ")\n");
        // To whom a router advertises it is not known here.
        if context.snapshot.kind().is_none() {
            put(out, "  Not advertised to any peer\n");
        }
    }
}

impl Layout for Detail {
    const SHOWS_BEST_OF_NEIGHBOR: bool = true;

    fn fork(&self) -> Option<Self> {
        Some(Detail::new(self.heading_for_each_path))
    }

    fn begin(&mut self, out: &mut Vec<u8>, context: &Context) {
        // A list of routes has said it already.
        if !self.heading_for_each_path {
            super::table_state(out, context);
        }
    }

    #[inline(always)]
    fn row(&mut self, out: &mut Vec<u8>, context: &Context, row: &Row, following: &[Row]) {
        let (snapshot, path) = (&context.snapshot, &row.path);
        let (attrs, peer) = (snapshot.attrs(path.attrs), snapshot.peer(path.peer));
        let internal = snapshot.is_internal(peer);
        if row.opens {
            let siblings = following
                .iter()
                .take_while(|next| !next.opens)
                .map(|next| snapshot.attrs(next.path.attrs));
            self.remark = siblings.chain([attrs]).filter_map(remark).min();
        }
        if row.opens || self.heading_for_each_path {
            self.heading(out, context, row);
        }

        let evpn = path.prefix.evpn();
        if evpn.is_some() {
            labeled::evpn_route(out, row, attrs);
        }
        put(
            out,
            if attrs.as_path().is_empty() {
                "  Local"
            } else {
                "  "
            },
        );
        attrs.as_path().push_text(out);
        if path.is_stale {
            put(out, ", (stale)");
        }
        if let Some((asn, router)) = attrs.aggregator() {
            put_number(out, ", (aggregated by ", Some(asn));
            out.push(b' ');
            push_ipv4(out, router);
            out.push(b')');
        }

        let next_hop = attrs.next_hop(context.family);
        put(out, "\n    ");
        push_address(out, next_hop.address);
        put(out, " from ");
        push_address(out, peer.address());
        put(out, " (");
        push_ipv4(out, attrs.originator_id().unwrap_or(peer.router_id()));
        if let Some(link_local) = next_hop.link_local {
            put(out, ")\n    (");
            push_ipv6(out, link_local);
            put(out, ") (used");
        }

        put(out, ")\n");
        if let Some(esi) = evpn.and_then(|route| route.mac().and(attrs.details().esi)) {
            line!(out, "      ESI {esi} ");
        }
        put(out, "      Origin ");
        put(out, origin_name(attrs.origin()));
        put_number(out, ", metric ", attrs.med());
        put_number(out, ", localpref ", attrs.local_pref(internal));
        put_number(out, ", aigp-metric ", attrs.aigp());
        put(
            out,
            if internal {
                ", valid, internal"
            } else {
                ", valid, external"
            },
        );
        if attrs.is_atomic_aggregate() {
            put(out, ", atomic-aggregate");
        }
        put_number(out, ", otc ", attrs.only_to_customer());
        if row.is_multipath || row.best.is_some() && row.equal_paths > 1 {
            put(out, ", multipath");
        }
        if let Some(reason) = context.filtered_reason(row) {
            put(out, ", filtered: ");
            put(out, reason);
        }
        match attrs.as_path().first() {
            _ if !row.best_of_neighbor && row.best.is_none() => {}
            None => put(out, ", bestpath-from-AS Local"),
            first => put_number(out, ", bestpath-from-AS ", first),
        }
        if let Some(reason) = row.best {
            put(out, ", best (");
            put(out, spelling::selection_reason(reason));
            out.push(b')');
        }
        if let Some(state) = validation_state(path.validity) {
            put(out, ", rpki validation-state: ");
            put(out, state);
        }
        out.push(b'\n');
        if context.verifies() {
            let aspa = context.snapshot.aspa(path);
            let state = aspa.state().map_or("not known", AspaState::name);
            query::text::push_formatted(out, format_args!("      ASPA: {state}, since {aspa}\n"));
        }

        put_list(
            out,
            "      Community: ",
            attrs.communities(),
            push_community,
        );
        put_list(
            out,
            "      Extended Community: ",
            attrs.extended_communities().iter(),
            push_extended,
        );
        put_list(
            out,
            "      Large Community: ",
            attrs.large_communities(),
            push_large,
        );
        if let Some(originator) = attrs.originator_id() {
            put(out, "      Originator: ");
            push_ipv4(out, originator);
            if attrs.cluster_list().len() == 0 {
                out.push(b'\n');
            }
        }
        put_list(out, ", Cluster list: ", attrs.cluster_list(), push_ipv4);
        if !context.family.is_unicast() {
            labeled::labels(out, row, attrs);
        }
        if path.path_id != 0 {
            put_number(out, "      AddPath ID: RX ", Some(path.path_id));
            put(out, ", TX-All 0 TX-Best-Per-AS 0 TX-Best-Selected 0\n");
        }
        put(out, "      Last update: ");
        push_date(out, path.updated);
        out.push(b'\n');
        if !context.family.is_unicast() {
            labeled::tunnel(out, attrs);
        }
    }

    fn end(&mut self, out: &mut Vec<u8>, context: &Context) {
        if !context.has_rows {
            line!(out, "% Network not in table");
        }
    }
}
