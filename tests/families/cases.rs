//! Small files whose routes are easy to misread.

use super::rows;
use crate::support::daemon::Daemon;
use crate::support::fixture;

fn serving(name: &str) -> Daemon {
    Daemon::start(&["--mrt", &fixture(&format!("cases/{name}.updates.mrt"))])
}

#[test]
fn a_transposed_sid_needs_no_bottom_bit() {
    let daemon = serving("srv6-label-without-bottom-bit");
    let routes = rows(&daemon, "/bgp/ipv4-vpn?fields=rd,prefix");
    assert_eq!(routes, ["64600:1,198.51.100.0/24", "65001:1,198.51.100.0/24"]);
}
