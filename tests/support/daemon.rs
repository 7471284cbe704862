//! A running daemon, on ports and a socket of its own.

use std::fs::File;
use std::io::Write;
use std::process::{Command, Stdio};

use rustix::process::{Pid, Resource, Rlimit, Signal, prlimit};
use serde_json::Value;
use tempfile::TempDir;

use super::vty::Vty;
use super::{BINARY, PATIENCE, Process, eventually, fixture};

pub struct Daemon {
    pub process: Process,
    /// Where HTTP listens.
    pub address: String,
    pub directory: TempDir,
}

/// An HTTP client that takes any status.
pub fn agent() -> ureq::Agent {
    ureq::Agent::config_builder()
        .http_status_as_error(false)
        .proxy(None)
        .timeout_global(Some(PATIENCE))
        .build()
        .new_agent()
}

pub fn header(response: &ureq::http::Response<ureq::Body>, name: &str) -> Option<String> {
    response
        .headers()
        .get(name)
        .map(|value| value.to_str().unwrap().into())
}

/// The path and query of the page after the reply to `asked`, if there is one.
pub fn next_page(asked: &str, response: &ureq::http::Response<ureq::Body>) -> Option<String> {
    let link = header(response, "link")?;
    let query = link
        .strip_prefix("<?")
        .unwrap()
        .strip_suffix(">; rel=\"next\"")
        .unwrap();
    Some(format!("{}?{query}", asked.split('?').next().unwrap()))
}

/// The lines of a reply in NDJSON.
#[track_caller]
pub fn lines(response: &mut ureq::http::Response<ureq::Body>) -> Vec<Value> {
    let text = response.body_mut().with_config().read_to_string().unwrap();
    assert_eq!(response.status(), 200, "{text}");
    text.lines()
        .map(|line| serde_json::from_str(line).unwrap())
        .collect()
}

impl Daemon {
    /// Starts one, and waits until it listens.
    pub fn spawn(args: &[&str]) -> Daemon {
        Daemon::spawn_by(Command::new(BINARY), args)
    }

    fn spawn_by(mut command: Command, args: &[&str]) -> Daemon {
        let directory = tempfile::tempdir().unwrap();
        let log = File::create(directory.path().join("log")).unwrap();
        command.args(["serve", "--vty-dir"]).arg(directory.path());
        if !args.contains(&"--http") {
            command.args(["--http", "127.0.0.1:0"]);
        }
        command.args(args);
        let child = command
            .stdin(Stdio::piped())
            .stdout(log.try_clone().unwrap())
            .stderr(log)
            .spawn()
            .unwrap();
        // A daemon that runs away ends by itself.
        for (resource, most) in [(Resource::Data, 2 << 30), (Resource::Cpu, 120)] {
            prlimit(
                Some(Pid::from_child(&child)),
                resource,
                Rlimit {
                    current: Some(most),
                    maximum: Some(most),
                },
            )
            .unwrap();
        }
        let mut daemon = Daemon {
            process: Process(child),
            address: String::new(),
            directory,
        };
        daemon.address = daemon.listener("HTTP");
        daemon
    }

    /// Starts one, and waits until it is ready.
    pub fn start(args: &[&str]) -> Daemon {
        let mut daemon = Daemon::spawn(args);
        daemon.wait_for_log("ribstream is ready");
        daemon
    }

    /// The same, under a limit on open files that it cannot raise.
    pub fn start_with_open_files(most: usize, args: &[&str]) -> Daemon {
        let mut shell = Command::new("sh");
        shell.args([
            "-c",
            &format!("ulimit -n {most} && exec \"$@\""),
            "sh",
            BINARY,
        ]);
        let mut daemon = Daemon::spawn_by(shell, args);
        daemon.wait_for_log("ribstream is ready");
        daemon
    }

    /// The same, with no more rights than an ordinary user's.
    pub fn start_without_capabilities(args: &[&str]) -> Daemon {
        let mut setpriv = Command::new("setpriv");
        setpriv.args(["--bounding-set=-all", BINARY]);
        let mut daemon = Daemon::spawn_by(setpriv, args);
        daemon.wait_for_log("ribstream is ready");
        daemon
    }

    /// The same, with these variables in its environment.
    pub fn start_with_env(variables: &[(&str, String)], args: &[&str]) -> Daemon {
        let mut command = Command::new(BINARY);
        command.envs(variables.iter().cloned());
        let mut daemon = Daemon::spawn_by(command, args);
        daemon.wait_for_log("ribstream is ready");
        daemon
    }

    /// One that takes BGP from loopback, and where.
    pub fn speaker(args: &[&str]) -> (Daemon, String) {
        let mut daemon = Daemon::start(
            &[
                &[
                    "--local-as",
                    "65000",
                    "--bgp-listen",
                    "0",
                    "--bgp-allow",
                    "127.0.0.0/8",
                ],
                args,
            ]
            .concat(),
        );
        let address = daemon.listener("BGP");
        (daemon, address)
    }

    /// One with the table that FRR's replies were recorded on.
    pub fn edge() -> Daemon {
        Daemon::start(&[
            "--mrt",
            &fixture("frr/edge.mrt"),
            "--local-as",
            "65000",
            "--router-id",
            "192.0.2.1",
        ])
    }

    /// The same for the labelled, VPN and EVPN families.
    pub fn families(args: &[&str]) -> Daemon {
        let table = fixture("frr-families/table.mrt");
        Daemon::start(
            &[
                &[
                    "--mrt",
                    &table,
                    "--local-as",
                    "65000",
                    "--router-id",
                    "192.0.2.1",
                ],
                args,
            ]
            .concat(),
        )
    }

    /// One that reads MRT from [`feed`](Self::feed), and has applied `first` with its `paths` IPv4 paths.
    pub fn fed(first: &[u8], paths: u64) -> Daemon {
        let mut daemon = Daemon::spawn(&["--mrt", "-"]);
        daemon.feed(first);
        daemon.wait_for_paths(paths);
        daemon
    }

    pub fn feed(&mut self, bytes: &[u8]) {
        self.process
            .0
            .stdin
            .as_mut()
            .unwrap()
            .write_all(bytes)
            .unwrap();
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.directory.path().join("log")).unwrap()
    }

    /// The rest of the first log line with `text`.
    pub fn wait_for_log(&mut self, text: &str) -> String {
        eventually(text, || {
            let rest = self
                .log()
                .split_once(text)
                .and_then(|(_, rest)| Some(rest.split_once('\n')?.0.to_owned()));
            assert!(
                rest.is_some() || self.process.0.try_wait().unwrap().is_none(),
                "the daemon ended:\n{}",
                self.log()
            );
            rest
        })
    }

    /// The address that a protocol listens on.
    pub fn listener(&mut self, protocol: &str) -> String {
        self.wait_for_log(&format!("{protocol} listens on "))
            .trim_end_matches(['"', '}'])
            .into()
    }

    #[track_caller]
    pub fn wait_for_paths(&self, ipv4: u64) {
        eventually(&format!("{ipv4} paths"), || {
            (self.json("/bgp/views")["views"][0]["paths"]["ipv4"] == ipv4).then_some(())
        });
    }

    pub fn request(&self, path: &str) -> ureq::http::Response<ureq::Body> {
        agent().get(self.url(path)).call().unwrap()
    }

    pub fn url(&self, path: &str) -> String {
        format!("http://{}{path}", self.address)
    }

    #[track_caller]
    pub fn wait_until_synced(&self) {
        eventually("the table to be synced", || {
            (self.get("/readyz?synced=true").0 == 200).then_some(())
        });
    }

    /// The first sample that begins so, after `ribstream_`.
    pub fn try_metric(&self, start: &str) -> Option<f64> {
        let (text, start) = (self.get("/metrics").1, format!("ribstream_{start}"));
        text.lines()
            .find(|line| line.starts_with(&start))
            .map(|line| line.rsplit(' ').next().unwrap().parse().unwrap())
    }

    #[track_caller]
    pub fn metric(&self, start: &str) -> f64 {
        self.try_metric(start).expect(start)
    }

    /// Ends it as an operator would.
    pub fn stop(&mut self) {
        self.signal(Signal::TERM);
        assert!(self.process.0.wait().unwrap().success());
    }

    pub fn get(&self, path: &str) -> (u16, String) {
        let mut response = self.request(path);
        (
            response.status().as_u16(),
            response.body_mut().with_config().read_to_string().unwrap(),
        )
    }

    #[track_caller]
    pub fn json(&self, path: &str) -> Value {
        let (status, body) = self.get(path);
        assert_eq!(status, 200, "{path}: {body}");
        serde_json::from_str(&body).unwrap()
    }

    pub fn vty_dir(&self) -> &str {
        self.directory.path().to_str().unwrap()
    }

    pub fn vty(&self) -> Vty {
        Vty::connect(&self.directory.path().join("bgpd.vty"))
    }

    pub fn zebra(&self) -> Vty {
        Vty::connect(&self.directory.path().join("zebra.vty"))
    }

    /// The bytes that it has allocated and not freed.
    pub fn allocated(&self) -> u64 {
        self.json("/show?cmd=show+memory+json")["allocator"]["allocated"]
            .as_u64()
            .unwrap()
    }

    /// Until it takes no more time of the processor.
    pub fn wait_until_idle(&self) {
        let mut last = None;
        eventually("the daemon to be idle", || {
            std::thread::sleep(std::time::Duration::from_millis(300));
            let stat =
                std::fs::read_to_string(format!("/proc/{}/stat", self.process.0.id())).unwrap();
            let ticks: u64 = stat
                .split(' ')
                .skip(13)
                .take(2)
                .map(|ticks| ticks.parse::<u64>().unwrap())
                .sum();
            last.replace(ticks).filter(|last| ticks - last < 3)
        });
    }

    pub fn signal(&self, signal: Signal) {
        rustix::process::kill_process(Pid::from_child(&self.process.0), signal).unwrap();
    }
}

impl Drop for Daemon {
    fn drop(&mut self) {
        if std::thread::panicking() {
            eprintln!("The daemon's log:\n{}", self.log());
        } else {
            assert!(!self.log().contains("panicked"), "{}", self.log());
        }
    }
}
