//! What `check-config` refuses, and what a daemon without rules says.

use super::*;
use crate::support::{assert_contains, file_with, ribstream};

#[test]
fn what_could_never_count_or_fire_is_refused_with_its_line() {
    let own = "[network]\nas = 1\nprefixes = ['20.0.0.0/16']\n";
    for (text, message) in [
        (
            "[network]\nprefixes = ['20.0.0.0/16']".into(),
            "line 1: missing key `as`",
        ),
        ("[network]\nas = []".into(), "line 1: missing key `as`"),
        (
            "[[network]]\nas = 1".into(),
            "network is one block, which begins with [network]",
        ),
        (
            "[network]\nas = 1\nprefixes = ['0.0.0.0/0']".into(),
            "line 3: prefixes: 0.0.0.0/0 is too large",
        ),
        (
            "[network]\nas = 1\nprefixes = ['20.0.0.0']".into(),
            "has no length",
        ),
        (
            "[network]\nas = 1\nprefixes = ['20.0.1.0/16']".into(),
            "is it 20.0.0.0/16?",
        ),
        (
            "[network]\nas = 1\nprefixes = ['@absent.txt']".into(),
            "line 3: prefixes: @absent.txt: No such file",
        ),
        (
            format!("{own}[[neighbor]]\nrole = 'peer'"),
            "line 4: a neighbor needs `as`, `address` or both",
        ),
        (
            format!("{own}[[neighbor]]\nas = 2"),
            "line 4: missing key `role`",
        ),
        (
            format!("{own}[[neighbor]]\nas = 1\nrole = 'peer'"),
            "AS1 is our own",
        ),
        (
            format!("{own}[[neighbor]]\nas = 2\nrole = 'transit'"),
            "line 6: role: expected what the neighbor is to us",
        ),
        (
            "[[neighbor]]\nas = 2\nrole = 'peer'\n".repeat(2),
            "line 4: this neighbor is given twice",
        ),
        (
            format!("{own}[[allow]]\nas = 2\nprefixes = '21.0.0.0/16'"),
            "21.0.0.0/16 is in none of the prefixes",
        ),
        (
            format!("{own}[[allow]]\nas = 2\nprefixes = '20.0.0.0/16'\nmax_length = 8"),
            "cannot have the max_length 8",
        ),
        (
            "[alerts]\nwebhook = 'hooks.example.net/s3cret'".into(),
            "line 2: webhook: expected a URL",
        ),
        (
            "[alerts]\nwebhook = 'http://a/'\nwebhook_headers = 's3cret'".into(),
            "line 3: webhook_headers: expected one line",
        ),
        (
            "[alerts]\nwebhook_headers = 'A: s3cret'".into(),
            "webhook_headers needs webhook",
        ),
        (
            "[alerts]\nexternal_url = 'http://u:s3cret@a/'".into(),
            "takes no user, password or query",
        ),
        (
            "[[watch]]\nname = 'a'\nfilter = 'aspa=invalid'\nalert = true".into(),
            "could never alert",
        ),
    ] {
        let (_file, path) = file_with(text.as_bytes());
        let ended = ribstream(&["check-config", &path]);
        assert_contains(&ended.stderr, message);
        assert!(
            ended.code == 1 && !ended.stderr.contains("s3cret"),
            "{}",
            ended.stderr
        );
    }
}

#[test]
fn a_list_of_prefixes_may_be_saved_on_windows_with_comments() {
    let (_list, list) = file_with(
        "\u{feff}# ours\r\n20.0.0.0/16 # old\r\n\r\n 2A00::/32,21.0.0.0/16\r\n".as_bytes(),
    );
    let (_file, path) = file_with(
        format!("[network]\nas = 'AS1'\nprefixes = ['20.0.0.0/16', '@{list}']").as_bytes(),
    );
    assert_contains(
        &ribstream(&["check-config", &path]).stdout,
        "own prefixes: 3",
    );
}

#[test]
fn a_daemon_that_looks_for_no_incidents_does_not_say_that_there_are_none() {
    let daemon = Daemon::start(&["--bmp-listen", "0"]);
    let (status, body) = daemon.get("/incidents");
    assert_eq!(status, 400);
    assert_contains(&body, "no incidents are looked for");
    assert_eq!(daemon.try_metric("incidents{"), None);
}

#[test]
fn the_configurations_of_the_guide_are_valid() {
    let guide = include_str!("../../docs/alerts.md");
    let blocks: Vec<&str> = guide
        .split("```toml\n")
        .skip(1)
        .map(|rest| rest.split("```").next().unwrap())
        .collect();
    assert!(blocks[0].lines().filter(|line| !line.is_empty()).count() <= 10);
    for text in [blocks[0].into(), blocks.concat()] {
        let (_file, path) = file_with(text.as_bytes());
        let ended = ribstream(&["check-config", &path]);
        assert_eq!(ended.code, 0, "{}", ended.stderr);
    }
}
