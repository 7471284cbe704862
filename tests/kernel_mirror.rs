//! `--kernel`, held against the real kernel while that changes.

use std::io::{BufRead, Read};
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering};

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::daemon::{Daemon, header};
use crate::support::host::{Host, gateway};
use crate::support::netlink::{attribute, message, number, route};
use crate::support::wire::{ip, nth_prefix};
use crate::support::{assert_contains, eventually};

/// The kernel's routes that zebra does not take from addresses, as lines in order.
fn of_kernel(host: &Host) -> Vec<String> {
    let line = |route: &Value| {
        let kind = route["type"].as_str().unwrap();
        let hops = route["nexthops"]
            .as_array()
            .cloned()
            .unwrap_or(vec![route.clone()]);
        let hop = |hop: &Value| {
            let has = |flag: &str| hop["flags"].as_array().unwrap().contains(&json!(flag));
            let weight = if route["nexthops"][1].is_null() {
                1
            } else {
                hop["weight"].as_u64().unwrap()
            };
            format!(
                "{:?} {} {weight} {}",
                gateway(hop),
                hop["dev"],
                !has("dead") && !has("linkdown")
            )
        };
        let mut hops: Vec<String> = hops.iter().filter(|_| kind == "unicast").map(hop).collect();
        hops.sort();
        let table = route["table"].as_str().unwrap().replace("main", "254");
        format!(
            "{table} {} {} {kind} {hops:?}",
            route["prefix"],
            route["metric"].as_u64().unwrap_or(0)
        )
    };
    let routes = host.routes("table all");
    let mut lines: Vec<String> = routes
        .iter()
        .filter(|route| route["protocol"] != "kernel")
        .map(line)
        .collect();
    lines.sort();
    lines
}

fn line_of_mirror(route: &Value) -> String {
    let hops = route["nexthops"].as_array().unwrap();
    let kinds = [
        ("blackhole", "blackhole"),
        ("reject", "unreachable"),
        ("adminProhibited", "prohibit"),
    ];
    let dropping = kinds
        .into_iter()
        .find(|(key, _)| route["nexthops"][0][key] == true)
        .map(|(_, kind)| kind);
    let kind = route["type"].as_str().or(dropping).unwrap_or("unicast");
    let hop = |hop: &Value| {
        let weight = if hops.len() == 1 {
            &json!(1)
        } else {
            &hop["weight"]
        };
        format!(
            "{:?} {} {weight} {}",
            hop["ip"].as_str(),
            hop["interfaceName"],
            hop["active"] == true
        )
    };
    let mut hops: Vec<String> = hops.iter().filter(|_| kind == "unicast").map(hop).collect();
    hops.sort();
    format!(
        "{} {} {} {kind} {hops:?}",
        route["table"], route["prefix"], route["metric"]
    )
}

/// The same of one family of the mirror, if the reply says that it is synced.
fn of_mirror(daemon: &Daemon, afi: &str) -> Option<Vec<String>> {
    let mut response = daemon.request(&format!("/kernel/{afi}?table=all&protocol=3,4,186"));
    header(&response, "ribstream-view-state").filter(|state| state == "synced")?;
    let tables: Value =
        serde_json::from_reader(std::io::BufReader::new(response.body_mut().as_reader())).unwrap();
    let prefixes = tables
        .as_object()
        .unwrap()
        .values()
        .flat_map(|table| table.as_object().unwrap().values());
    Some(
        prefixes
            .flat_map(|routes| routes.as_array().unwrap())
            .map(line_of_mirror)
            .collect(),
    )
}

/// Adds one more route. Once the mirror has that and says that it is synced, it must be right.
#[track_caller]
fn assert_mirrored(host: &Host, daemon: &Daemon, what: &str) {
    static MARKS: AtomicU32 = AtomicU32::new(1);
    let mark = MARKS.fetch_add(1, Ordering::Relaxed);
    // This waits for what the kernel has yet to do about a carrier.
    host.ip("link show lan; link show wan; link show lan-far; link show wan-far");
    host.ip(&format!(
        "route add blackhole 10.9.9.9 table 9 metric {mark}"
    ));
    let marked = format!("9 \"10.9.9.9/32\" {mark} blackhole []");
    let mut mirrored = eventually("the mirror to be synced", || {
        let ipv4 = of_mirror(daemon, "ipv4").filter(|lines| lines.contains(&marked))?;
        Some([ipv4, of_mirror(daemon, "ipv6")?].concat())
    });
    mirrored.sort();
    let real = of_kernel(host);
    let lacking = |one: &[String], other: &[String]| -> Vec<String> {
        one.iter()
            .filter(|line| other.binary_search(line).is_err())
            .take(5)
            .cloned()
            .collect()
    };
    let (missing, extra) = (lacking(&real, &mirrored), lacking(&mirrored, &real));
    assert!(
        real == mirrored,
        "after {what}\nmissing: {missing:#?}\nextra: {extra:#?}"
    );
    host.ip(&format!(
        "route del blackhole 10.9.9.9 table 9 metric {mark}"
    ));
}

fn pick<'a>(rng: &mut fastrand::Rng, choices: &[&'a str]) -> &'a str {
    choices[rng.usize(..choices.len())]
}

/// Routes are replaced at one metric, and added at another or the same.
fn any_route(rng: &mut fastrand::Rng, replaced_metric: u8) -> String {
    let (prefixes, gateways) = if rng.bool() {
        (
            ["20.0.0.0/8", "20.0.0.0/16"],
            ["192.0.2.7", "192.0.2.8", "203.0.113.7", "inet6 2001:db8::7"],
        )
    } else {
        (
            ["2a00::/16", "2a00::/32"],
            [
                "2001:db8::7",
                "2001:db8::8",
                "2001:db8:1::7",
                "fe80::7 dev wan",
            ],
        )
    };
    let verb = pick(
        rng,
        &[
            "add", "append", "append", "prepend", "replace", "replace", "del",
        ],
    );
    let metric = if verb == "replace" || verb == "del" && rng.bool() {
        replaced_metric
    } else {
        rng.u8(1..3)
    };
    let kind = rng.u8(..10);
    // Linux does not list an IPv6 route that lies between the hops of another, so `ip` could not be the judge of that.
    let prefix = match (prefixes[0].contains(':'), kind, verb) {
        (true, ..4, _) => prefixes[0],
        (true, 4 | 5, _) | (true, _, "append" | "prepend") => prefixes[1],
        _ => pick(rng, &prefixes),
    };
    let table = pick(rng, &["main", "1000"]);
    let place = format!("{prefix} table {table} metric {metric}");
    let [one, other] = [(); 2].map(|()| pick(rng, &gateways));
    match kind {
        0 => format!(
            "route {verb} {} {place}",
            pick(rng, &["blackhole", "unreachable", "prohibit", "throw"])
        ),
        1 => format!("route {verb} {place} dev {}", pick(rng, &["lan", "wan"])),
        2 | 3 => format!("route {verb} {place} nhid {}", rng.u8(1..6)),
        4 | 5 => format!("route {verb} {place} nexthop via {one} weight 3 nexthop via {other}"),
        6 => format!("route del {place}"),
        _ => format!("route {verb} {place} via {one}"),
    }
}

fn any_command(rng: &mut fastrand::Rng) -> String {
    let hops = [
        "via 2001:db8::9 dev lan",
        "via 2001:db8:1::9 dev wan",
        "via 192.0.2.9 dev lan",
        "blackhole",
    ];
    let mend = "link set wan up; link set wan-far up; address replace 203.0.113.1/24 dev wan
                address replace 2001:db8:1::1/64 dev wan nodad";
    match rng.u8(..40) {
        0 => format!("link set {} down", pick(rng, &["wan", "wan-far"])),
        1 => format!(
            "address del {} dev wan",
            pick(rng, &["203.0.113.1/24", "2001:db8:1::1/64"])
        ),
        2..=4 => mend.into(),
        5..=7 => format!("nexthop replace id {} {}", rng.u8(1..4), pick(rng, &hops)),
        8 | 9 => format!(
            "nexthop replace id {} group {}",
            rng.u8(4..6),
            pick(rng, &["1/2", "1,5/3", "2/3", "1"])
        ),
        10 => format!("nexthop del id {}", rng.u8(1..6)),
        _ => any_route(rng, 1),
    }
}

#[test]
fn it_follows_random_changes_without_privileges() {
    const REPEATS_HOPS: &str = "/proc/sys/net/ipv4/nexthop_compat_mode";
    let Some(host) = Host::enter() else { return };
    let (daemon, mut rng) = (
        Daemon::start_without_capabilities(&["--kernel"]),
        fastrand::Rng::with_seed(1),
    );
    for _ in 0..250 {
        let commands: Vec<String> = (0..rng.u8(1..8)).map(|_| any_command(&mut rng)).collect();
        std::fs::write(REPEATS_HOPS, pick(&mut rng, &["0", "1"])).unwrap();
        host.try_ip(&commands.join("\n"));
        std::fs::write(REPEATS_HOPS, "1").unwrap();
        assert_mirrored(&host, &daemon, &format!("{commands:#?}"));
    }
}

#[test]
fn changes_to_routes_alone_need_no_second_reading() {
    let Some(host) = Host::enter() else { return };
    host.ip("nexthop add id 1 via 2001:db8::9 dev lan; nexthop add id 2 via 2001:db8:1::9 dev wan; nexthop add id 4 group 1/2");
    host.ip("link show lan; link show wan; link show lan-far; link show wan-far");
    let (daemon, mut rng) = (Daemon::start(&["--kernel"]), fastrand::Rng::with_seed(2));
    for _ in 0..250 {
        let commands: Vec<String> = (0..rng.u8(1..8)).map(|_| any_route(&mut rng, 3)).collect();
        host.try_ip(&commands.join("\n"));
        assert_mirrored(&host, &daemon, &format!("{commands:#?}"));
    }
    assert_eq!(daemon.metric("kernel_reads_total"), 1.0);
}

fn many(count: u32, line: impl Fn(u32) -> String) -> String {
    (0..count).map(|n| line(n) + "\n").collect()
}

#[test]
fn it_reads_again_after_an_overrun_and_after_a_long_flush() {
    let Some(host) = Host::enter() else { return };
    let daemon = Daemon::start_without_capabilities(&["--kernel"]);
    assert_mirrored(&host, &daemon, "the start");
    let reads = daemon.metric("kernel_reads_total");
    daemon.signal(Signal::STOP);
    host.ip(&many(100_000, |n| {
        format!("route add {} via 203.0.113.7", nth_prefix(n))
    }));
    daemon.signal(Signal::CONT);
    let count = || daemon.json("/kernel/ipv4?protocol=kernel&count=true")["prefixes"].clone();
    eventually("the routes", || (count() == 100_000).then_some(()));
    assert!(daemon.metric("kernel_reads_total") > reads);

    // A client that stalls meanwhile still gets the table as it was.
    let mut stalled = daemon.request("/kernel/ipv4?protocol=kernel&format=ndjson");
    host.ip("link set wan down");
    assert_mirrored(&host, &daemon, "the link went down");
    assert_eq!(count(), 0);
    assert_eq!(
        std::io::BufReader::new(stalled.body_mut().as_reader())
            .lines()
            .map(Result::unwrap)
            .count(),
        100_000
    );
}

#[test]
fn a_reading_misses_nothing_while_routes_come_and_go() {
    let Some(host) = Host::enter() else { return };
    let route = |verb, n| {
        format!(
            "route {verb} 2a00:{n:x}::/32 via 2001:db8::7; route {verb} {} via 192.0.2.7",
            nth_prefix(n)
        )
    };
    host.ip(&many(10_000, |n| route("add", n + 1000)));
    for _ in 0..3 {
        let is_over = AtomicBool::new(false);
        let daemon = std::thread::scope(|scope| {
            scope.spawn(|| {
                while !is_over.load(Ordering::Relaxed) {
                    host.ip(&["add", "del"]
                        .map(|verb| many(300, |n| route(verb, n)))
                        .concat());
                }
            });
            let daemon = std::panic::catch_unwind(|| Daemon::start(&["--kernel"]));
            is_over.store(true, Ordering::Relaxed);
            daemon.unwrap()
        });
        assert_mirrored(&host, &daemon, "the churn");
    }
}

#[test]
fn a_route_may_have_512_hops() {
    let Some(host) = Host::enter() else { return };
    let gateway = |n: u32| format!("2001:db8::1:{n:x}");
    // The kernel makes one route of these.
    host.ip(&many(512, |n| {
        format!("route append 2a00::/16 via {}", gateway(n))
    }));
    let daemon = Daemon::start(&["--kernel"]);
    host.ip(&many(512, |n| {
        format!(
            "route append 2a01::/16 via {0}; nexthop add id {1} via {0} dev lan",
            gateway(n),
            n + 1
        )
    }));
    // These are too long for `ip`.
    let members: Vec<u8> = (1..=512)
        .flat_map(|id| [id, 0].map(u32::to_ne_bytes))
        .flatten()
        .collect();
    host.create(message(
        104,
        &[vec![0; 8], number(1, 1000), attribute(2, &members)],
    ));
    let hop = |n| {
        [
            &32_u16.to_ne_bytes()[..],
            &[0; 6],
            &attribute(18, &[&10_u16.to_ne_bytes()[..], &ip(&gateway(n))].concat()),
        ]
        .concat()
    };
    host.create(route(
        24,
        "21.0.0.0/8",
        4,
        &[attribute(9, &(0..512).flat_map(hop).collect::<Vec<_>>())],
    ));
    host.ip("route add 20.0.0.0/8 nhid 1000");
    let later = Daemon::start(&["--kernel"]);
    eventually("the last route", || {
        (daemon.get("/kernel/ipv4/route/20.0.0.0/8").0 == 200).then_some(())
    });
    let routes = [
        ("ipv6", "2a00::/16"),
        ("ipv6", "2a01::/16"),
        ("ipv4", "20.0.0.0/8"),
        ("ipv4", "21.0.0.0/8"),
    ];
    for (daemon, (afi, prefix)) in [&daemon, &later]
        .into_iter()
        .flat_map(|daemon| routes.map(|route| (daemon, route)))
    {
        let reply = daemon.json(&format!("/kernel/{afi}/route/{prefix}"));
        let found: Vec<&str> = reply[prefix][0]["nexthops"]
            .as_array()
            .unwrap()
            .iter()
            .map(|hop| hop["ip"].as_str().unwrap())
            .collect();
        assert_eq!(found, (0..512).map(gateway).collect::<Vec<_>>(), "{prefix}");
    }
}

#[test]
fn connected_and_local_routes_follow_addresses_and_carriers() {
    let Some(host) = Host::enter() else { return };
    let daemon = Daemon::start(&["--kernel"]);
    let wait_for = |expected: &str| {
        let listed = || {
            daemon
                .get("/kernel/ipv4?format=csv&fields=protocol,prefix,interface,selected")
                .1
        };
        let expected =
            format!("protocol,prefix,interface,selected {expected} ").replace(' ', "\r\n");
        eventually(&expected, || (listed() == expected).then_some(()));
    };
    host.ip("address add 10.0.0.1/32 dev lo; link set wan-far down");
    let loopback = "local,10.0.0.1/32,lo,false connected,10.0.0.1/32,lo,true";
    wait_for(&format!(
        "{loopback} connected,192.0.2.0/24,lan,true local,192.0.2.1/32,lan,true"
    ));
    host.ip("link delete lan; link set wan down; link set wan name uplink; link set uplink up; link set wan-far up");
    wait_for(&format!(
        "{loopback} connected,203.0.113.0/24,uplink,true local,203.0.113.1/32,uplink,true"
    ));
    let mut local_table = String::new();
    daemon
        .request("/kernel/ipv4?table=local&format=text")
        .body_mut()
        .as_reader()
        .read_to_string(&mut local_table)
        .unwrap();
    assert_contains(
        &local_table,
        "203.0.113.255/32 [0/0] is directly connected, uplink, src 203.0.113.1, weight 1, type broadcast",
    );
}

#[test]
fn a_mirror_that_is_full_says_so() {
    let Some(host) = Host::enter() else { return };
    let daemon = Daemon::start(&["--kernel", "--max-paths", "100"]);
    host.ip(&many(200, |n| {
        format!("route add {} via 192.0.2.7", nth_prefix(n))
    }));
    let summary = eventually("the loss", || {
        Some(daemon.json("/kernel/ipv4/summary")).filter(|reply| reply["viewState"] == "incomplete")
    });
    assert_eq!(
        summary["viewStateReason"],
        "routes were lost to --max-paths"
    );
}

#[test]
fn a_route_that_the_kernel_does_not_list_leaves_the_mirror_incomplete() {
    let Some(host) = Host::enter() else { return };
    host.ip("route add 2a00::/16 via 2001:db8::7; route append 2a00::/16 dev lan");
    host.ip("route append 2a00::/16 via 2001:db8::8");
    let is_listed = of_kernel(&host).len() == 2;
    let daemon = Daemon::start(&["--kernel"]);
    let response = daemon.request("/kernel/ipv6");
    let state = header(&response, "ribstream-view-state").unwrap();
    // Which kernels have the fault is not known, so `ip` says whether this one has.
    assert_eq!(state, if is_listed { "synced" } else { "incomplete" });

    host.ip("route del 2a00::/16 dev lan");
    assert_mirrored(&host, &daemon, "the route was deleted");
}
