//! How incidents reach receivers that work, fail, hang or are away.

use super::hook::Hook;
use super::*;
use crate::support::{assert_contains, file_with, ribstream};

fn hijack(origin: u32) -> Vec<u8> {
    PROVIDER.routes(announce("20.0.1.0/24", &[64_501, origin]))
}

fn wait_for_count(station: &Station, name: &str, count: f64) {
    eventually(name, || {
        (station.daemon.try_metric(name) == Some(count)).then_some(())
    });
}

#[test]
fn a_webhook_gets_the_beginning_and_the_end_in_order_however_it_fails() {
    let hook = Hook::new();
    let blocks = format!(
        "webhook = 'http://user:s3cret@{}/s3cret?key=s3cret'\nwebhook_headers = ['X-Key: s3cret']",
        hook.address()
    );
    let mut station = Station::with("", &blocks);
    let mut router = station.connect("say \"hi\" <b>");
    router.send(&[hijack(666)]);
    let first = hook.next();
    assert_contains(&first.head, "POST /s3cret?key=s3cret ");
    assert_contains(&first.head, "x-key: s3cret");
    assert_contains(&first.head, "authorization: Basic");
    assert_contains(&first.head, "content-type: application/json");
    assert_eq!(
        members(&first.body, "kind end originAs prefixes"),
        json!(["foreign-origin", null, 666, ["20.0.1.0/24"]])
    );
    assert_eq!(
        first.body["routers"][0],
        station.daemon.json("/bgp/ipv4?format=ndjson&fields=router")["router"]
    );

    // The feed and the rules go on while it hangs.
    router.send(&[PROVIDER.routes(withdraw("20.0.1.0/24"))]);
    let listed = station.expect(&["foreign-origin AS666, ended"]).remove(0);
    drop(first);
    assert!(hook.next().answer(500)["end"].is_null());
    assert!(hook.next().answer(204)["end"].is_null());
    assert_eq!(hook.next().answer(200), listed);
    wait_for_count(&station, "alerts_delivered_total", 2.0);
    assert_eq!(station.daemon.metric("alerts_failures_total"), 2.0);

    let daemon = &station.daemon;
    assert_contains(&daemon.log(), "cannot deliver to webhook: it answers 500");
    assert!(
        ![
            daemon.log(),
            daemon.get("/metrics").1,
            daemon.get("/incidents").1
        ]
        .concat()
        .contains("s3cret")
    );
}

#[test]
fn a_message_that_is_refused_or_too_old_is_given_up_and_counted() {
    let hook = Hook::new();
    let mut station = Station::with(
        "",
        &format!("webhook = 'http://{}/'\nretry_time = '2s'", hook.address()),
    );
    let mut router = station.connect("east");
    router.send(&[hijack(666)]);
    hook.next().answer(400);
    wait_for_count(&station, "alerts_dropped_total", 1.0);
    drop(hook);
    router.send(&[PROVIDER.routes(withdraw("20.0.1.0/24"))]);
    wait_for_count(&station, "alerts_dropped_total", 2.0);
    assert_eq!(station.daemon.metric("alerts_queued"), 0.0);
}

#[test]
fn what_is_not_delivered_outlives_a_restart_and_goes_to_the_receiver_of_then() {
    let hook = Hook::new();
    let mut station = Station::with("archive = 'past'", "webhook = 'http://127.0.0.1:1/'");
    let mut router = station.connect("east");
    router.send(&[hijack(666)]);
    let id = station.expect(&["foreign-origin AS666"])[0]["id"].take();
    station.restart();
    station.reload(
        "archive = 'past'",
        &format!("webhook = 'http://{}/'", hook.address()),
    );
    assert_eq!(hook.next().answer(200)["id"], id);
}

#[test]
fn each_alertmanager_gets_alerts_whose_labels_stay() {
    let hooks = [Hook::new(), Hook::new()];
    let [one, other] = hooks.each_ref().map(Hook::address);
    let blocks = format!(
        "alertmanager = ['http://{one}', 'http://{other}/am/']\nexternal_url = 'https://lg.example.net/'"
    );
    let mut station = Station::with("", &blocks);
    let mut router = station.connect("east");
    router.send(&[hijack(666)]);
    let hanging = hooks[0].next();
    let post = hooks[1].next();
    assert_contains(&hanging.head, "POST /api/v2/alerts ");
    assert_contains(&post.head, "POST /am/api/v2/alerts ");
    let began = post.answer(200)[0].take();
    assert_eq!(
        members(&began["labels"], "alertname severity subject"),
        json!(["foreign-origin", "critical", "AS666"])
    );
    assert_contains(
        began["annotations"]["description"].as_str().unwrap(),
        "east, from 192.0.2.1 in AS64501, 20.0.1.0/24 by [64501 666]",
    );
    assert_contains(
        began["generatorURL"].as_str().unwrap(),
        "https://lg.example.net/#q=",
    );
    router.send(&[PROVIDER.routes(withdraw("20.0.1.0/24"))]);
    let ended = eventually("its end", || {
        Some(hooks[1].next().answer(200)[0].take())
            .filter(|alert| alert["endsAt"].as_str() < began["endsAt"].as_str())
    });
    assert_eq!(
        members(&ended, "labels startsAt"),
        members(&began, "labels startsAt")
    );
}

#[test]
fn a_test_page_says_which_receivers_took_it() {
    let hook = Hook::new();
    let config = format!(
        "[alerts]\nwebhook = 'http://{}/'\nalertmanager = 'http://u:s3cret@127.0.0.1:1/s3cret'",
        hook.address()
    );
    let (_file, path) = file_with(config.as_bytes());
    let ended = std::thread::scope(|scope| {
        scope.spawn(|| {
            assert_eq!(
                [(); 2].map(|()| hook.next().answer(200)["end"].is_null()),
                [true, false]
            )
        });
        ribstream(&["check-config", &path, "--test-page"])
    });
    assert_eq!(ended.code, 1);
    assert_contains(&ended.stdout, "webhook: took the test page");
    assert_contains(&ended.stdout, "alertmanager: Connection refused");
    assert!(!(ended.stdout + &ended.stderr).contains("s3cret"));
}
