//! What the tests share.

pub mod bgp;
pub mod compare;
pub mod daemon;
pub mod driver;
pub mod follower;
pub mod host;
pub mod labeled;
pub mod netlink;
pub mod relay;
pub mod store;
pub mod table;
pub mod tables;
pub mod vty;
pub mod wire;
pub mod world;

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

pub const BINARY: &str = env!("CARGO_BIN_EXE_ribstream");
/// How long anything may take before a test gives up on it.
pub const PATIENCE: Duration = Duration::from_secs(60);

pub fn repository() -> &'static Path {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap()
}

pub fn fixture(name: &str) -> String {
    repository()
        .join("tests/fixtures")
        .join(name)
        .to_str()
        .unwrap()
        .into()
}

/// Says that a test is skipped, past the harness's capture. In CI that is a failure.
pub fn skip<T>(missing: &str) -> Option<T> {
    assert!(
        std::env::var_os("RIBSTREAM_NO_SKIPS").is_none(),
        "{missing} is missing"
    );
    let line = format!(
        "SKIPPED {}: {missing} is missing\n",
        std::thread::current().name().unwrap()
    );
    std::io::stderr().write_all(line.as_bytes()).unwrap();
    None
}

/// A file or folder of the public captures, which are not part of the repository.
pub fn real_data(name: &str) -> Option<PathBuf> {
    let folder = std::env::var_os("RIBSTREAM_TEST_DATA")
        .map_or_else(|| repository().join("../shared/data"), PathBuf::from);
    Some(folder.join(name))
        .filter(|path| path.exists())
        .or_else(|| skip(&format!("$RIBSTREAM_TEST_DATA/{name}")))
}

/// An installed program.
pub fn program(name: &str) -> Option<PathBuf> {
    let path = std::env::var("PATH").unwrap_or_default() + ":/usr/sbin:/usr/lib/frr";
    std::env::split_paths(&path)
        .map(|folder| folder.join(name))
        .find(|path| path.is_file())
        .or_else(|| skip(name))
}

/// Polls until `check` gives a value.
#[track_caller]
pub fn eventually<T>(what: &str, mut check: impl FnMut() -> Option<T>) -> T {
    let started = Instant::now();
    loop {
        if let Some(value) = check() {
            return value;
        }
        assert!(started.elapsed() < PATIENCE, "gave up waiting for {what}");
        std::thread::sleep(Duration::from_millis(10));
    }
}

/// A port on loopback that was free a moment ago.
pub fn free_port() -> u16 {
    std::net::TcpListener::bind("127.0.0.1:0")
        .unwrap()
        .local_addr()
        .unwrap()
        .port()
}

/// A process that ends with the test.
pub struct Process(pub Child);

impl Drop for Process {
    fn drop(&mut self) {
        let _ = self.0.kill();
        let _ = self.0.wait();
    }
}

/// How a command ended.
#[derive(Debug)]
pub struct Ended {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

/// Runs a command that must end by itself.
pub fn finish(command: &mut Command) -> Ended {
    let [mut stdout, mut stderr] = [(); 2].map(|()| tempfile::NamedTempFile::new().unwrap());
    let redirect = |file: &mut tempfile::NamedTempFile| Stdio::from(file.reopen().unwrap());
    let mut process = Process(
        command
            .stdout(redirect(&mut stdout))
            .stderr(redirect(&mut stderr))
            .spawn()
            .unwrap(),
    );
    let status = eventually("the command to end", || process.0.try_wait().unwrap());
    let [stdout, stderr] = [stdout, stderr]
        .map(|file| String::from_utf8_lossy(&std::fs::read(file).unwrap()).into_owned());
    Ended {
        code: status.code().unwrap(),
        stdout,
        stderr,
    }
}

pub fn ribstream(args: &[&str]) -> Ended {
    finish(Command::new(BINARY).args(args).stdin(Stdio::null()))
}

/// A file with this content, and its path.
pub fn file_with(bytes: &[u8]) -> (tempfile::NamedTempFile, String) {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes).unwrap();
    let path = file.path().to_str().unwrap().into();
    (file, path)
}

#[track_caller]
pub fn assert_contains(text: &str, part: &str) {
    assert!(
        text.contains(part),
        "{part:?} is not in:\n{}",
        &text[..text.floor_char_boundary(3000)]
    );
}
