//! A host of the test's own: a network namespace with two links, and the kernel's word on its routes.

use std::collections::BTreeSet;
use std::io::Write;
use std::process::{Command, Stdio};

use serde_json::Value;

use super::{program, skip};

const INSIDE: &str = "RIBSTREAM_TEST_IN_NAMESPACE";

/// `lan` has 192.0.2.1/24 and 2001:db8::1/64, and `wan` 203.0.113.1/24 and 2001:db8:1::1/64.
pub struct Host(());

impl Host {
    /// `None` in the test's own process, once the test has passed in a new namespace or has been skipped.
    pub fn enter() -> Option<Host> {
        if std::env::var_os(INSIDE).is_some() {
            return Some(Host::set_up());
        }
        program("ip")?;
        let works = |flags: &&str| {
            let mut probe = Command::new("unshare");
            probe
                .args(flags.split(' '))
                .args(["ip", "link", "add", "type", "veth"]);
            probe
                .env("PATH", search_path())
                .output()
                .is_ok_and(|ended| ended.status.success())
        };
        let flags = ["--user --map-root-user --net", "--net"]
            .into_iter()
            .find(works);
        let flags = flags.or_else(|| skip("the right to make a network namespace"))?;
        let mut again = Command::new("unshare");
        again
            .args(flags.split(' '))
            .arg(std::env::current_exe().unwrap());
        again
            .args(["--exact", std::thread::current().name().unwrap()])
            .env(INSIDE, "1")
            .env("PATH", search_path());
        let ended = again.output().unwrap();
        let said = [ended.stdout, ended.stderr].concat();
        let said = String::from_utf8_lossy(&said);
        assert!(
            ended.status.success() && said.contains("1 passed"),
            "{said}"
        );
        None
    }

    fn set_up() -> Host {
        let host = Host(());
        // No address then appears by itself a second later.
        std::fs::write("/proc/sys/net/ipv6/conf/default/addr_gen_mode", "1").unwrap();
        host.ip("link set lo up");
        for (link, ipv4, ipv6) in [
            ("lan", "192.0.2.1", "2001:db8::1"),
            ("wan", "203.0.113.1", "2001:db8:1::1"),
        ] {
            host.ip(&format!(
                "link add {link} type veth peer name {link}-far; link set {link}-far up; link set {link} up
                 address add {ipv4}/24 dev {link}; address add {ipv6}/64 dev {link} nodad"
            ));
        }
        host
    }

    /// Runs commands of `ip`, one on a line or between semicolons. Returns its complaints.
    pub fn try_ip(&self, commands: &str) -> String {
        let mut file = tempfile::NamedTempFile::new().unwrap();
        file.write_all(commands.replace(';', "\n").as_bytes())
            .unwrap();
        let ended = Command::new("ip")
            .args(["-force", "-batch"])
            .arg(file.path())
            .stdin(Stdio::null())
            .output();
        String::from_utf8(ended.unwrap().stderr).unwrap()
    }

    #[track_caller]
    pub fn ip(&self, commands: &str) {
        assert_eq!(self.try_ip(commands), "");
    }

    /// Has the kernel make what a netlink message describes.
    #[track_caller]
    pub fn create(&self, mut message: Vec<u8>) {
        const REQUEST_ACK_CREATE: u16 = 0x405;
        message[6..8].copy_from_slice(&REQUEST_ACK_CREATE.to_ne_bytes());
        let socket = netlink_sys::Socket::new(netlink_sys::protocols::NETLINK_ROUTE).unwrap();
        socket.send(&message, 0).unwrap();
        assert_eq!(socket.recv_from_full().unwrap().0[16..20], [0; 4]);
    }

    /// What `ip route show` lists in both families, each with its prefix written out as `prefix`.
    pub fn routes(&self, selector: &str) -> Vec<Value> {
        let mut routes = Vec::new();
        for (family, everything, bits) in [("-4", "0.0.0.0/0", 32), ("-6", "::/0", 128)] {
            let words = [family, "-j", "-d", "route", "show"]
                .into_iter()
                .chain(selector.split(' '));
            let text = Command::new("ip").args(words).output().unwrap().stdout;
            // A table that does not exist ends the list early.
            for mut route in serde_json::from_slice::<Vec<Value>>(&text).unwrap_or_default() {
                route["prefix"] = match route["dst"].as_str().unwrap() {
                    "default" => everything.into(),
                    prefix if prefix.contains('/') => prefix.into(),
                    address => format!("{address}/{bits}").into(),
                };
                routes.push(route);
            }
        }
        routes
    }

    /// `PREFIX GATEWAY`, or `PREFIX blackhole`, for each route that ribstream has installed in table 100.
    pub fn installed(&self) -> BTreeSet<String> {
        let line = |route: &Value| {
            let target = gateway(route).or(route["type"].as_str());
            format!("{} {}", route["prefix"].as_str().unwrap(), target.unwrap())
        };
        self.routes("table 100 proto 179")
            .iter()
            .map(line)
            .collect()
    }
}

/// That of a route or a hop, as `ip -j` gives it.
pub fn gateway(hop: &Value) -> Option<&str> {
    hop["gateway"].as_str().or(hop["via"]["host"].as_str())
}

fn search_path() -> String {
    std::env::var("PATH").unwrap_or_default() + ":/usr/sbin:/sbin"
}
