//! Tokens, the Host header, CORS and TLS.

use std::process::Command;

use rustix::process::Signal;

use crate::support::daemon::{Daemon, agent, header};
use crate::support::{BINARY, assert_contains, file_with, finish, program, ribstream};

fn status(daemon: &Daemon, path: &str, name: &str, value: &str) -> u16 {
    agent()
        .get(daemon.url(path))
        .header(name, value)
        .call()
        .unwrap()
        .status()
        .as_u16()
}

#[test]
fn a_token_is_needed_for_all_that_shows_the_table() {
    let (_file, path) =
        file_with(b"\xef\xbb\xbf# the NOC\r\nfirst-secret\r\n\r\n second-secret \r\n");
    let mut daemon = Daemon::start(&["--token-file", &path]);
    for path in [
        "/bgp/ipv4",
        "/bgp/summary",
        "/bgp/views",
        "/metrics",
        "/rpki",
        "/show?cmd=show+version",
        "/bgp/ipv4/changes?follow",
    ] {
        assert_eq!(
            header(&daemon.request(path), "www-authenticate").as_deref(),
            Some("Bearer"),
            "{path}"
        );
        let tokens = [
            "Bearer first-secret",
            "bearer second-secret",
            "Bearer first-secre",
            "Bearer ",
            "Basic first-secret",
        ];
        assert_eq!(
            tokens.map(|token| status(&daemon, path, "Authorization", token)),
            [200, 200, 401, 401, 401]
        );
    }
    assert_eq!(
        ["/healthz", "/readyz", "/"].map(|path| daemon.get(path).0),
        [200; 3]
    );
    let show = ["show", "--http", &daemon.address, "version"];
    assert_contains(&ribstream(&show).stderr, "a token is needed");
    assert_eq!(
        finish(
            Command::new(BINARY)
                .args(show)
                .env("RIBSTREAM_TOKEN", "second-secret")
        )
        .code,
        0
    );

    let mut feed = agent()
        .get(daemon.url("/bgp/ipv4/changes?follow"))
        .header("Authorization", "Bearer first-secret")
        .call()
        .unwrap();
    std::fs::write(&path, "third-secret").unwrap();
    daemon.signal(Signal::HUP);
    daemon.wait_for_log("reloaded");
    assert_eq!(
        ["Bearer first-secret", "Bearer third-secret"].map(|token| status(
            &daemon,
            "/bgp/views",
            "Authorization",
            token
        )),
        [401, 200]
    );
    assert_contains(
        &feed.body_mut().read_to_string().unwrap(),
        r#"{"op":"reset","error":"the token is wrong"}"#,
    );
    assert!(!daemon.log().contains("secret"));
}

#[test]
fn the_table_is_not_opened_by_accident() {
    assert_contains(
        &ribstream(&["serve", "--http", "0.0.0.0:0"]).stderr,
        "or say --public",
    );
    let (_file, empty) = file_with(b"# none yet\n");
    assert_contains(
        &ribstream(&["serve", "--http", "0", "--token-file", &empty]).stderr,
        "holds no token",
    );
    assert_contains(
        &finish(
            Command::new(BINARY)
                .args(["serve", "--http", "0"])
                .env("RIBSTREAM_TOKEN", ""),
        )
        .stderr,
        "$RIBSTREAM_TOKEN is empty",
    );

    let daemon = Daemon::start(&["--allow-host", "lg.example.net"]);
    let hosts = [
        "localhost:1",
        "[::1]:8179",
        "127.0.0.2",
        "LG.example.net:443",
        "evil.example",
        "localhost.evil.example",
        "127.0.0.1.evil.example",
    ];
    assert_eq!(
        hosts.map(|host| status(&daemon, "/bgp/views", "Host", host)),
        [200, 200, 200, 200, 403, 403, 403]
    );
    assert_eq!(
        status(
            &Daemon::start(&["--public"]),
            "/bgp/views",
            "Host",
            "any.example"
        ),
        200
    );
}

#[test]
fn only_configured_origins_may_read() {
    let allowed = |daemon: &Daemon, origin: &str| {
        let [read, preflight] = [
            agent().get(daemon.url("/bgp/ipv4")),
            agent().options(daemon.url("/bgp/ipv4")),
        ]
        .map(|request| request.header("Origin", origin).call().unwrap());
        (
            header(&read, "access-control-allow-origin"),
            preflight.status().as_u16(),
        )
    };
    assert_eq!(
        allowed(&Daemon::start(&[]), "https://a.example"),
        (None, 405)
    );
    let daemon = Daemon::start(&["--cors-origin", "https://a.example/"]);
    assert_eq!(
        allowed(&daemon, "https://a.example"),
        (Some("https://a.example".into()), 204)
    );
    assert_eq!(allowed(&daemon, "https://b.example"), (None, 405));
}

#[test]
fn a_page_may_send_a_token_and_read_our_headers_and_refusals() {
    let (_file, path) = file_with(b"secret");
    let daemon = Daemon::start(&["--cors-origin", "*", "--token-file", &path]);
    let url = daemon.url("/bgp/ipv4");
    let preflight = agent()
        .options(&url)
        .header("Origin", "https://a.example")
        .call()
        .unwrap();
    assert_eq!(preflight.status(), 204);
    assert_eq!(
        header(&preflight, "access-control-allow-methods").unwrap(),
        "GET,HEAD,POST"
    );
    assert_contains(
        &header(&preflight, "access-control-allow-headers").unwrap(),
        "authorization",
    );

    let ask = |token| {
        agent()
            .get(&url)
            .header("Origin", "https://a.example")
            .header("Authorization", token)
            .call()
    };
    let refusal = ask("Bearer wrong").unwrap();
    assert_eq!(refusal.status(), 401);
    assert_eq!(
        header(&refusal, "access-control-allow-origin").unwrap(),
        "https://a.example"
    );
    let reply = ask("Bearer secret").unwrap();
    assert_eq!(
        header(&reply, "access-control-expose-headers").unwrap(),
        "etag,link,retry-after,ribstream-view-state,ribstream-view-state-reason,ribstream-view-caveats"
    );
    assert_eq!(
        reply.headers().get_all("vary").iter().collect::<Vec<_>>(),
        ["Accept-Encoding", "origin"]
    );
}

#[test]
fn a_preflight_passes_the_host_check_first_and_follows_a_reload() {
    let (_file, path) = file_with(b"cors_origin = 'https://a.example'");
    let mut daemon = Daemon::start(&["--config", &path]);
    let url = daemon.url("/bgp/ipv4");
    let preflight = |origin: &str, host: &str| {
        agent()
            .options(&url)
            .header("Origin", origin)
            .header("Host", host)
            .call()
            .unwrap()
            .status()
    };
    assert_eq!(preflight("https://A.example", "localhost"), 204);
    assert_eq!(preflight("https://a.example", "foreign.example"), 403);
    std::fs::write(&path, "cors_origin = 'https://b.example'").unwrap();
    daemon.signal(Signal::HUP);
    daemon.wait_for_log("reloaded");
    assert_eq!(preflight("https://a.example", "localhost"), 405);
    assert_eq!(preflight("https://b.example", "localhost"), 204);
}

#[test]
fn a_certificate_is_served_and_replaced_on_a_reload() {
    let (Some(openssl), Some(curl)) = (program("openssl"), program("curl")) else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let [certificate, key, first] =
        ["cert", "key", "first"].map(|name| folder.path().join(name).to_str().unwrap().to_owned());
    let issue = || {
        let request = "req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test -addext subjectAltName=IP:127.0.0.1";
        assert_eq!(
            finish(Command::new(&openssl).args(request.split(' ')).args([
                "-out",
                &certificate,
                "-keyout",
                &key
            ]))
            .code,
            0
        );
    };
    issue();
    std::fs::copy(&certificate, &first).unwrap();
    let mut daemon = Daemon::start(&["--tls-cert", &certificate, "--tls-key", &key]);
    let url = format!("https://{}/healthz", daemon.address);
    let trusts = |authority: &str| {
        finish(Command::new(&curl).args(["-sf", "--noproxy", "*", "--cacert", authority, &url]))
            .code
            == 0
    };
    assert!(trusts(&first) && agent().get(daemon.url("/healthz")).call().is_err());
    std::fs::write(&key, "").unwrap();
    daemon.signal(Signal::HUP);
    assert_contains(
        &daemon.wait_for_log("kept the old configuration"),
        "cannot read a private key",
    );
    assert!(trusts(&first));
    issue();
    daemon.signal(Signal::HUP);
    daemon.wait_for_log("reloaded");
    assert!(trusts(&certificate) && !trusts(&first));
}

#[test]
fn show_and_shell_speak_tls_and_check_the_certificate() {
    let Some(openssl) = program("openssl") else {
        return;
    };
    let folder = tempfile::tempdir().unwrap();
    let path = |name: &str| folder.path().join(name).to_str().unwrap().to_owned();
    let issue = |name: &str, more: &str| {
        let key = "-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes";
        let request = format!(
            "req -x509 {key} -subj /CN={name} -out {name} -keyout {name}.key -addext subjectAltName=IP:127.0.0.1 {more}"
        );
        assert_eq!(
            finish(
                Command::new(&openssl)
                    .args(request.split_whitespace())
                    .current_dir(&folder)
            )
            .code,
            0
        );
    };
    issue("own", "");
    issue("issuer", "");
    issue(
        "issued",
        "-CA issuer -CAkey issuer.key -addext basicConstraints=CA:FALSE",
    );
    for (served, trusted, foreign) in [("own", "own", "issuer"), ("issued", "issuer", "own")] {
        let daemon = Daemon::start(&[
            "--tls-cert",
            &path(served),
            "--tls-key",
            &path(&format!("{served}.key")),
        ]);
        let (url, trusted, foreign) = (
            format!("https://{}", daemon.address),
            path(trusted),
            path(foreign),
        );
        assert_contains(
            &ribstream(&["show", "--http", &url, "--ca-file", &trusted, "version"]).stdout,
            "ribstream 0.",
        );
        assert_contains(
            &ribstream(&["shell", "--http", &url, "--ca-file", &trusted]).stdout,
            "ribstream 0.",
        );
        let by_system = finish(
            Command::new(BINARY)
                .args(["show", "--http", &url, "version"])
                .env("SSL_CERT_FILE", &trusted),
        );
        assert_eq!(by_system.code, 0, "{by_system:?}");
        let by_name = url.replace("127.0.0.1", "localhost");
        for (flags, cause) in [
            (
                &["--http", &url, "--ca-file", &foreign][..],
                "is not trusted",
            ),
            (
                &["--http", &by_name, "--ca-file", &trusted],
                "not valid for name",
            ),
            (&["--http", &daemon.address], "give --http https://"),
            (
                &["--http", &daemon.address, "--ca-file", &trusted],
                "--ca-file needs",
            ),
        ] {
            let refused = ribstream(&[&["show", "version"], flags].concat());
            assert_eq!((refused.code, refused.stdout.as_str()), (1, ""));
            assert_contains(&refused.stderr, cause);
        }
    }
}
