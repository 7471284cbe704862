//! Where the daemon's memory goes. All of it comes from counters.

use rib::{Afi, Family, Peer, Rib};
use tikv_jemalloc_ctl::{epoch, stats};

use crate::daemon::Daemon;

/// One kind of structure.
pub struct Structure {
    pub key: &'static str,
    pub label: &'static str,
    pub items: u64,
    pub bytes: usize,
}

/// The structures of the present table. What only slow readers need is not among them.
pub fn structures(daemon: &Daemon) -> Vec<Structure> {
    let mirrors = daemon.mirrors.snapshots(&daemon.settings());
    let fibs = || mirrors.iter().map(|(_, mirror)| &mirror.fib);
    let kernel = Structure {
        key: "kernelRoutes",
        label: "Kernel routes",
        items: fibs()
            .flat_map(|fib| Afi::ALL.map(|afi| fib.routes(afi)))
            .sum(),
        bytes: fibs().map(|fib| fib.bytes()).sum(),
    };
    of_bgp(&daemon.rib)
        .into_iter()
        .chain((!mirrors.is_empty()).then_some(kernel))
        .collect()
}

/// The key and the label of a family's row.
fn names(family: Family) -> (&'static str, &'static str) {
    match family {
        Family::Ipv4 => ("ipv4Paths", "IPv4 paths"),
        Family::Ipv6 => ("ipv6Paths", "IPv6 paths"),
        Family::Ipv4Vpn => ("ipv4VpnPaths", "VPNv4 paths"),
        Family::Ipv6Vpn => ("ipv6VpnPaths", "VPNv6 paths"),
        Family::Ipv4Labeled => ("ipv4LabeledPaths", "IPv4 labelled"),
        Family::Ipv6Labeled => ("ipv6LabeledPaths", "IPv6 labelled"),
        Family::Evpn => ("evpnPaths", "EVPN paths"),
    }
}

fn of_bgp(rib: &Rib) -> Vec<Structure> {
    let (catalog, memory, roas) = (rib.shown(), rib.memory(), rib.roas());
    let views = || {
        catalog
            .views()
            .map(|(_, view)| view)
            .chain([catalog.view(rib::ViewId::REFUSED)])
    };
    let paths = |family: Family| Structure {
        key: names(family).0,
        label: names(family).1,
        items: views().map(|view| view.table(family).paths()).sum(),
        bytes: views().map(|view| view.table(family).bytes()).sum(),
    };
    let (sets, peers) = (
        memory.parts as u64,
        catalog
            .views()
            .map(|(_, view)| view.peer_count())
            .sum::<usize>(),
    );
    let mut structures = Vec::from(Family::UNICAST.map(paths));
    structures.extend(Family::others().map(paths).filter(|table| table.bytes > 0));
    structures.extend([
        Structure {
            key: "attributeSets",
            label: "Attribute sets",
            items: sets,
            bytes: memory.set_bytes,
        },
        Structure {
            key: "attributeIndex",
            label: "Attribute index",
            items: sets,
            bytes: memory.index_bytes,
        },
        Structure {
            key: "peers",
            label: "Peers",
            items: peers as u64,
            bytes: peers * size_of::<Peer>(),
        },
        Structure {
            key: "history",
            label: "Change history",
            items: memory.changes as u64,
            bytes: memory.history_bytes,
        },
        Structure {
            key: "vrps",
            label: "ROA payloads",
            items: roas.as_ref().map_or(0, |roas| roas.vrps().len() as u64),
            bytes: roas.map_or(0, |roas| roas.bytes()),
        },
    ]);
    structures
}

/// The allocator's own figures, in bytes.
pub fn allocator() -> Vec<(&'static str, usize)> {
    // Advancing the epoch refreshes the figures.
    let _ = epoch::advance();
    let figures = [
        ("allocated", stats::allocated::read()),
        ("active", stats::active::read()),
        ("metadata", stats::metadata::read()),
        ("resident", stats::resident::read()),
        ("mapped", stats::mapped::read()),
    ];
    figures
        .into_iter()
        .filter_map(|(name, bytes)| Some((name, bytes.ok()?)))
        .collect()
}

/// `show memory`.
pub fn text(structures: &[Structure]) -> String {
    let mut text = format!("{:18}{:>12}{:>14}\n", "Structure", "Items", "Bytes");
    text.extend(
        structures
            .iter()
            .map(|kind| format!("{:18}{:12}{:14}\n", kind.label, kind.items, kind.bytes)),
    );
    text += &format!(
        "{:30}{:14}\n\nAllocator (jemalloc)\n",
        "Total",
        structures.iter().map(|kind| kind.bytes).sum::<usize>()
    );
    text.extend(
        allocator()
            .into_iter()
            .map(|(name, bytes)| format!("  {name:28}{bytes:14}\n")),
    );
    text
}

/// `show memory json`.
pub fn json(structures: &[Structure]) -> String {
    use serde_json::{Value, json};
    let structures: Value = structures
        .iter()
        .map(|kind| (kind.key, json!({"items": kind.items, "bytes": kind.bytes})))
        .collect();
    format!(
        "{:#}\n",
        json!({"structures": structures, "allocator": allocator().into_iter().collect::<Value>()})
    )
}

#[cfg(test)]
mod tests {
    use tikv_jemalloc_ctl::{Access, AsName};

    #[test]
    fn the_allocator_is_built_for_the_largest_pages_of_its_architecture() {
        let page: usize = b"arenas.page\0".name().read().unwrap();
        assert!(
            page >= if cfg!(target_arch = "aarch64") {
                64 << 10
            } else {
                4 << 10
            }
        );
    }
}
