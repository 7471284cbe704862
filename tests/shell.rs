//! `ribstream shell`, typed into through a pseudo-terminal.

use std::io::{Read, Write};
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};

use pty_process::blocking::{Command, Pty};

use crate::support::daemon::Daemon;
use crate::support::{BINARY, PATIENCE, Process, assert_contains, eventually, file_with, wire};

const PROMPT: &str = "ribstream# ";

struct Terminal {
    pty: Arc<Pty>,
    process: Process,
    output: Receiver<String>,
    unread: String,
}

impl Terminal {
    fn open(args: &[&str], home: &str) -> Terminal {
        let (pty, pts) = pty_process::blocking::open().unwrap();
        pty.resize(pty_process::Size::new(24, 100)).unwrap();
        let process = Process(
            Command::new(BINARY)
                .args(args)
                .env("TERM", "xterm")
                .env("HOME", home)
                .spawn(pts)
                .unwrap(),
        );
        let (pty, (sender, output)) = (Arc::new(pty), mpsc::sync_channel(1));
        let (reader, mut bytes) = (pty.clone(), [0; 4096]);
        std::thread::spawn(move || {
            while (&*reader).read(&mut bytes).is_ok_and(|length| {
                length > 0
                    && sender
                        .send(String::from_utf8_lossy(&bytes[..length]).into())
                        .is_ok()
            }) {}
        });
        Terminal {
            pty,
            process,
            output,
            unread: String::new(),
        }
    }

    /// Types the keys, and returns what appears up to each of the texts in turn.
    #[track_caller]
    fn expect(&mut self, keys: &str, texts: &[&str]) -> String {
        (&*self.pty).write_all(keys.as_bytes()).unwrap();
        let mut seen = String::new();
        for text in texts {
            while !self.unread.contains(text) {
                let Ok(more) = self.output.recv_timeout(PATIENCE) else {
                    panic!("no {text:?} in {:?}", self.unread)
                };
                self.unread += &more;
            }
            seen.extend(
                self.unread
                    .drain(..self.unread.find(text).unwrap() + text.len()),
            );
        }
        seen
    }
}

#[test]
fn the_shell_completes_helps_pages_stops_and_remembers() {
    let (_file, path) = file_with(&wire::dump(100_000));
    let daemon = Daemon::start(&["--mrt", &path]);
    let open = || Terminal::open(&["shell", "--http", &daemon.address], daemon.vty_dir());
    let mut terminal = open();
    terminal.expect("", &[PROMPT]);
    terminal.expect(
        "show bgp ipv4 ?",
        &["cidr-only", "ribstream# show bgp ipv4 "],
    );
    terminal.expect("summ\t", &["ary "]);
    terminal.expect("\r", &["Total number of neighbors 1", PROMPT]);
    terminal.expect(
        "show bgp ipv4 regexp _1000070?$\r",
        &["Displayed 1 routes", PROMPT],
    );
    terminal.expect("frob\r", &["Unknown command", PROMPT]);

    let first_page = terminal.expect("show bgp ipv4\r", &["--More--"]);
    assert!(
        first_page.contains("20.0.13.0/24") && !first_page.contains("20.0.14.0/24"),
        "{first_page}"
    );
    assert_eq!(
        terminal.expect("\r", &["--More--"]).matches("/24").count(),
        1
    );
    assert_eq!(
        terminal.expect(" ", &["--More--"]).matches("/24").count(),
        23
    );
    terminal.expect("q", &[PROMPT]);

    terminal.expect("terminal length 0\r", &["\n", PROMPT]);
    terminal.expect("show bgp ipv4 detail\r", &["20.0.99.0/24"]);
    assert!(!terminal.expect("\x03", &[PROMPT]).contains("Displayed"));
    terminal.expect("show version\r", &["FRRouting", PROMPT]);
    terminal.expect("exit\r", &["\n"]);
    assert!(
        eventually("the shell to end", || terminal
            .process
            .0
            .try_wait()
            .unwrap())
        .success()
    );

    let mut again = open();
    again.expect("", &[PROMPT]);
    assert_contains(
        &again.expect("\x1b[A\x1b[A\r", &["FRRouting"]),
        "show version",
    );
}

#[test]
fn a_load_draws_a_progress_bar_on_a_terminal() {
    let (_file, path) = file_with(&wire::dump(100_000));
    Terminal::open(&["show", "--mrt", &path, "version"], "/nonexistent")
        .expect("", &[&path, "MiB", "loaded 100000 paths"]);
}

#[test]
fn at_sets_the_time_of_later_commands() {
    let (home, archive) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (archive, (_file, dump)) = (archive.path().to_str().unwrap(), file_with(&wire::dump(1)));
    crate::support::ribstream(&["import", "--archive", archive, &dump]);
    let mut terminal = Terminal::open(
        &["shell", "--archive", archive, "--at", "1000"],
        home.path().to_str().unwrap(),
    );
    terminal.expect("", &["ribstream at 1970-01-01T00:16:40Z# "]);
    terminal.expect("show bgp ipv4\r", &["is before the archive", "Z# "]);
    terminal.expect("at soon\r", &["% at takes a date or a time", "Z# "]);
    terminal.expect(
        &format!("at {}\r", wire::TIME),
        &["ribstream at 2026-09-21T14:13:20Z# "],
    );
    terminal.expect("show bgp ipv4\r", &["20.0.0.0/24", "Z# "]);
    terminal.expect("at now\r", &[PROMPT]);
}

#[test]
fn the_shell_remembers_a_view_and_lists_a_history() {
    use crate::support::bgp::*;
    let archive = tempfile::tempdir().unwrap();
    let mut daemon = Daemon::start(&[
        "--bmp-listen",
        "127.0.0.1:0",
        "--archive",
        archive.path().to_str().unwrap(),
    ]);
    let _routers = [1, 2].map(|number| {
        let mut router = Link::connect(&daemon.listener("BMP"), &format!("127.0.0.{number}"));
        router.send(&[
            initiation(&format!("r{number}")),
            POST_POLICY.up(),
            POST_POLICY.routes(announce("20.0.0.0/8", &[700 + number])),
        ]);
        router
    });
    eventually("both", || {
        (daemon.get("/bgp/all?view=routers").1.lines().count() == 2).then_some(())
    });
    let mut terminal = Terminal::open(&["shell", "--http", &daemon.address], daemon.vty_dir());
    terminal.expect("", &[PROMPT]);
    terminal.expect("view r2\r", &["ribstream view r2# "]);
    terminal.expect("show bgp ipv4\r", &["702 i", "r2# "]);
    terminal.expect("show bgp view r1 ipv4\r", &["701 i", "r2# "]);
    terminal.expect(
        "history 20.1.1.1\r",
        &["announced", "702", "1 change", "r2# "],
    );
    terminal.expect("history x\r", &["% \"x\"", "r2# "]);
    terminal.expect("view default\r", &[PROMPT]);
}
