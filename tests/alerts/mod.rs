//! Incidents and ASPA, with routers and receivers that the tests play.

mod aspa;
mod config;
mod delivery;
mod hook;
mod outages;
mod past;
mod paths;

use rustix::process::Signal;
use serde_json::{Value, json};

use crate::support::bgp::*;
use crate::support::daemon::Daemon;
use crate::support::eventually;
use crate::support::wire::*;

const OWN: &str = "20.0.0.0/16";
const OWN_IPV6: &str = "2a00::/32";

/// AS 64501, 64502 and 64503.
const PROVIDER: Monitored = POST_POLICY;
const CUSTOMER: Monitored = Monitored {
    number: 2,
    ..POST_POLICY
};
const PEER: Monitored = Monitored {
    number: 3,
    ..POST_POLICY
};

const NETWORK: &str = r#"
[network]
as = [65000, 65001]
prefixes = ["20.0.0.0/16", "2a00::/32", "29.0.0.0/8"]

[[neighbor]]
as = 64501
role = "provider"

[[neighbor]]
as = 64502
role = "customer"
name = "Acme"

[[neighbor]]
address = "192.0.2.3"
role = "peer"
"#;

fn announce_ipv6(prefix: &str, asns: &[u32]) -> Vec<u8> {
    let reach = mp_reach(2, 1, &ip("2001:db8::1"), &nlri(prefix));
    update(&[], &[basic(asns), reach].concat(), &[])
}

/// Each End-of-RIB.
fn send_ends(router: &mut Link) {
    let ends = [end_of_rib(), update(&[], &mp_unreach(2, &[]), &[])];
    for peer in [PROVIDER, CUSTOMER, PEER] {
        router.send(&ends.clone().map(|end| peer.routes(end)));
    }
}

/// A daemon that takes BMP, with its files.
struct Station {
    daemon: Daemon,
    folder: tempfile::TempDir,
    /// How many barriers it has had.
    barriers: u32,
}

impl Station {
    /// `top` has keys of the daemon, and `blocks` follows those of `[alerts]`.
    fn with(top: &str, blocks: &str) -> Station {
        Station::with_files(top, blocks, &[])
    }

    fn with_files(top: &str, blocks: &str, files: &[(&str, String)]) -> Station {
        let folder = tempfile::tempdir().unwrap();
        for (name, text) in files {
            std::fs::write(folder.path().join(name), text).unwrap();
        }
        Station::write_config(&folder, top, blocks);
        let daemon = Station::start(&folder);
        Station {
            daemon,
            folder,
            barriers: 0,
        }
    }

    fn write_config(folder: &tempfile::TempDir, top: &str, blocks: &str) {
        let mut alerts = String::from("[alerts]\nend_after = '300ms'");
        if !blocks.contains("settle_time") {
            alerts += "\nsettle_time = 0";
        }
        let text = format!("bmp_listen = 0\n{top}\n{NETWORK}\n{alerts}\n{blocks}");
        std::fs::write(folder.path().join("config.toml"), text).unwrap();
    }

    fn start(folder: &tempfile::TempDir) -> Daemon {
        Daemon::start(&[
            "--config",
            folder.path().join("config.toml").to_str().unwrap(),
        ])
    }

    fn restart(&mut self) {
        self.daemon.stop();
        self.daemon = Station::start(&self.folder);
    }

    fn reload(&mut self, top: &str, blocks: &str) {
        let reloads = |daemon: &Daemon| daemon.log().matches("reloaded the configuration").count();
        let before = reloads(&self.daemon);
        Station::write_config(&self.folder, top, blocks);
        self.daemon.signal(Signal::HUP);
        eventually("the reload", || {
            (reloads(&self.daemon) > before).then_some(())
        });
    }

    fn replace_file(&self, name: &str, text: &str) {
        let new = self.folder.path().join("new");
        std::fs::write(&new, text).unwrap();
        std::fs::rename(new, self.folder.path().join(name)).unwrap();
    }

    /// A router whose three sessions are up, and have sent nothing.
    fn connect(&mut self, name: &str) -> Link {
        let mut router = Link::connect(&self.daemon.listener("BMP"), "127.0.0.1");
        router.send(&[initiation(name), PROVIDER.up(), CUSTOMER.up(), PEER.up()]);
        router
    }

    /// The same with whole tables, in which the customer has our prefixes from our other AS.
    fn connect_with_table(&mut self, name: &str, more: &[Vec<u8>]) -> Link {
        let mut router = self.connect(name);
        router.send(&[
            PROVIDER.routes(announce("30.0.0.0/8", &[64_501, 300])),
            PEER.routes(announce("31.0.0.0/8", &[64_503])),
            CUSTOMER.routes(announce(OWN, &[64_502, 65_001])),
            CUSTOMER.routes(announce_ipv6(OWN_IPV6, &[64_502, 65_001])),
        ]);
        router.send(more);
        send_ends(&mut router);
        self.barrier(&mut router);
        router
    }

    /// The oldest first, without those of barriers.
    fn incidents_at(&self, query: &str) -> Vec<Value> {
        let all = self.daemon.json(&format!("/incidents{query}"))["incidents"].take();
        let is_real = |incident: &&Value| incident["prefixes"][0] != "29.0.0.0/24";
        all.as_array()
            .unwrap()
            .iter()
            .rev()
            .filter(is_real)
            .cloned()
            .collect()
    }

    fn incidents(&self) -> Vec<Value> {
        self.incidents_at("")
    }

    /// Returns once the rules have seen all that a router has sent, and anything that they would do about it is done.
    ///
    /// For that it raises an incident of its own, and lets that end twice, which outlasts every delay.
    fn barrier(&mut self, router: &mut Link) {
        for _ in 0..2 {
            self.barriers += 1;
            let origin = 1_000_000 + self.barriers;
            let find = |is_open: bool| {
                let all = self.daemon.json(&format!("/incidents?open={is_open}"));
                let is_it = |incident: &Value| incident["originAs"] == origin;
                all["incidents"]
                    .as_array()
                    .unwrap()
                    .iter()
                    .any(is_it)
                    .then_some(())
            };
            router.send(&[PROVIDER.routes(announce("29.0.0.0/24", &[64_501, origin]))]);
            eventually("the barrier to begin", || find(true));
            router.send(&[PROVIDER.routes(withdraw("29.0.0.0/24"))]);
            eventually("the barrier to end", || find(false));
        }
    }

    /// Waits until they are these, and returns them.
    #[track_caller]
    fn expect(&self, wanted: &[&str]) -> Vec<Value> {
        let deadline = std::time::Instant::now() + crate::support::PATIENCE;
        loop {
            let incidents = self.incidents();
            if briefly(&incidents) == wanted {
                return incidents;
            }
            assert!(
                std::time::Instant::now() < deadline,
                "wanted {wanted:?}: {incidents:#?}"
            );
            std::thread::sleep(std::time::Duration::from_millis(20));
        }
    }

    /// They are these after a barrier.
    #[track_caller]
    fn assert_after(&mut self, router: &mut Link, wanted: &[&str]) -> Vec<Value> {
        self.barrier(router);
        let incidents = self.incidents();
        assert_eq!(briefly(&incidents), wanted, "{incidents:#?}");
        incidents
    }
}

/// The kind and the subject of each, and whether it has ended.
fn briefly(incidents: &[Value]) -> Vec<String> {
    let brief = |incident: &Value| {
        let [kind, subject] = ["kind", "subject"].map(|key| incident[key].as_str().unwrap());
        format!(
            "{kind} {subject}{}",
            if incident["end"].is_null() {
                ""
            } else {
                ", ended"
            }
        )
    };
    incidents.iter().map(brief).collect()
}

/// Some members of an incident.
fn members(incident: &Value, keys: &str) -> Value {
    keys.split(' ').map(|key| incident[key].clone()).collect()
}

/// A validator's file with a ROA for our IPv4 prefix, and these ASPAs.
fn rpki(origin: u32, aspas: &[(u32, &[u32])]) -> String {
    let aspa = |&(customer, providers): &(u32, &[u32])| json!({"customer_asid": customer, "providers": providers});
    let roa = json!({"prefix": OWN, "maxLength": 16, "asn": origin});
    json!({"roas": [roa], "aspas": Value::from_iter(aspas.iter().map(aspa))}).to_string()
}
