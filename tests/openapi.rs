//! Real replies, held against their schemas. A member that a schema does not name is a fault here.

use std::collections::BTreeSet;
use std::io::{Read, Write};

use serde_json::Value;

use crate::support::bgp::Link;
use crate::support::daemon::{Daemon, agent, header};
use crate::support::world::World;
use crate::support::{eventually, file_with, real_data};

struct Checker {
    document: Value,
    /// The routes that have had a reply checked.
    seen: BTreeSet<String>,
}

fn has_type(value: &Value, kind: &Value) -> bool {
    match kind.as_str() {
        None => kind
            .as_array()
            .is_none_or(|kinds| kinds.iter().any(|kind| has_type(value, kind))),
        Some("integer") => value.is_u64() || value.is_i64(),
        Some("number") => value.is_number(),
        Some("string") => value.is_string(),
        Some("boolean") => value.is_boolean(),
        Some("array") => value.is_array(),
        Some("object") => value.is_object(),
        Some(other) => other == "null" && value.is_null(),
    }
}

impl Checker {
    /// An error has the place of the fault. Of several choices, it is that of the deepest.
    fn check(&self, value: &Value, schema: &Value) -> Result<(), Vec<String>> {
        if let Some(pointer) = schema["$ref"].as_str() {
            return self.check(value, self.document.pointer(&pointer[1..]).expect(pointer));
        }
        if let Some(choices) = schema["anyOf"].as_array() {
            let faults: Option<Vec<_>> = choices
                .iter()
                .map(|choice| self.check(value, choice).err())
                .collect();
            return faults
                .and_then(|faults| faults.into_iter().rev().max_by_key(Vec::len))
                .map_or(Ok(()), Err);
        }
        let mut required = schema["required"].as_array().into_iter().flatten();
        if !has_type(value, &schema["type"])
            || schema["enum"]
                .as_array()
                .is_some_and(|words| !words.contains(value))
            || required.any(|name| value.get(name.as_str().unwrap()).is_none())
        {
            return Err(vec![format!(
                "{:.200} is no {:.200}",
                value.to_string(),
                schema.to_string()
            )]);
        }
        let within = |place: &str, fault: Vec<String>| [vec![place.to_owned()], fault].concat();
        for (name, member) in value
            .as_object()
            .filter(|_| schema["type"] == "object")
            .into_iter()
            .flatten()
        {
            let described = schema["properties"]
                .get(name)
                .or(schema.get("additionalProperties"));
            self.check(
                member,
                described.ok_or_else(|| within(name, vec!["it is not described".into()]))?,
            )
            .map_err(|fault| within(name, fault))?;
        }
        let mut items = value.as_array().into_iter().flatten();
        items.try_for_each(|item| {
            self.check(item, &schema["items"])
                .map_err(|fault| within("[]", fault))
        })
    }

    /// Checks the reply of a route for each family, target and query that gets one.
    fn ask(&mut self, daemon: &Daemon, queries: &[String]) {
        let targets = [
            "20.1.7.7",
            "10.1.0.1",
            "20.0.1.1",
            "127.0.0.1",
            "2001:db8:2::1",
        ];
        for (route, methods) in self.document["paths"].as_object().unwrap() {
            let of_family = |family: rib::Family| {
                targets.map(|target| {
                    route
                        .replace("{afi}", family.keyword())
                        .replace("{target}", target)
                })
            };
            let (method, operation) = methods.as_object().unwrap().iter().next().unwrap();
            for path in BTreeSet::from_iter(rib::Family::ALL.into_iter().flat_map(of_family)) {
                for query in queries {
                    let url = daemon.url(&format!("{path}?{query}"));
                    let sent = if method == "post" {
                        agent().post(url).send("a,ip\nb,20.1.7.7\nc,x\n")
                    } else {
                        agent().get(url).call()
                    };
                    let mut reply = sent.unwrap();
                    let (media_type, text) = (
                        header(&reply, "content-type").unwrap(),
                        reply.body_mut().with_config().read_to_string().unwrap(),
                    );
                    if reply.status() != 200 {
                        continue;
                    }
                    let schema = &operation["responses"]["200"]["content"]
                        [media_type.split(';').next().unwrap()]["schema"];
                    assert!(schema.is_object(), "{path}?{query}: {media_type}");
                    let values = serde_json::Deserializer::from_str(&text)
                        .into_iter::<Value>()
                        .take(300);
                    for value in values.take_while(|_| media_type.contains("json")) {
                        assert_eq!(
                            self.check(&value.unwrap(), schema),
                            Ok(()),
                            "{path}?{query}"
                        );
                    }
                    self.seen.insert(route.clone());
                }
            }
        }
    }
}

fn checker(daemon: &Daemon) -> Checker {
    Checker {
        document: daemon.json("/openapi.json"),
        seen: BTreeSet::new(),
    }
}

#[test]
fn every_route_has_a_schema_that_names_all_it_sends() {
    let archive = tempfile::tempdir().unwrap();
    let (_roas, roas) = file_with(br#"{"roas":[{"prefix":"20.0.0.0/9","maxLength":12,"asn":1}]}"#);
    let (_config, config) =
        file_with(b"[alerts]\n[[watch]]\nname = 'a'\nfilter = ''\nalert = true");
    let flags = [
        "--archive",
        archive.path().to_str().unwrap(),
        "--rpki",
        &roas,
        "--config",
        &config,
        "--kernel",
    ];
    let mut world = World::with_flags(1, true, &flags);
    let [token, of_all] = ["/bgp/ipv4", "/bgp/all"]
        .map(|path| header(&world.daemon.request(path), "etag").unwrap()[2..].replace('"', ""));
    world.churn(50);
    let all_fields = format!("format=ndjson&fields={}", query::Column::NAMES.join(","));
    let queries = [
        "",
        "format=json",
        "format=ndjson",
        "count",
        "limit=2",
        "view=all",
        "table=all",
        "at=now",
        "prefix=20.0.0.0/9",
        "group-by=community,rpki",
        "group-by=time:1s,op",
        "against-at=-0s",
        "against-best=false&group-by=op,peer",
        "group-by=protocol,nextHops",
        "against-peer=192.0.2.1&fields=med,communities",
        "against-view=default&count",
        "cmd=show+bgp+summary+json",
        &all_fields,
        &format!("since={token}"),
        &format!("since={of_all}"),
    ];
    let (mut checker, queries) = (checker(&world.daemon), queries.map(String::from));
    for daemon in [&world.daemon, &Daemon::edge(), &Daemon::families(&[])] {
        checker.ask(daemon, &queries);
    }
    assert_eq!(
        checker.seen,
        checker.document["paths"]
            .as_object()
            .unwrap()
            .keys()
            .cloned()
            .collect()
    );
    let unnamed = serde_json::json!({"prefixes": 1, "paths": 1, "colour": "red"});
    assert!(
        checker
            .check(
                &unnamed,
                &checker.document["components"]["schemas"]["Count"]
            )
            .is_err()
    );
}

#[test]
fn the_replies_about_real_routers_fit_too() {
    let Some(folder) = real_data("bmp") else {
        return;
    };
    for entry in std::fs::read_dir(folder).unwrap() {
        let (mut daemon, mut stream) = (Daemon::start(&["--bmp-listen", "0"]), Vec::new());
        flate2::read::GzDecoder::new(std::fs::File::open(entry.unwrap().path()).unwrap())
            .read_to_end(&mut stream)
            .unwrap();
        Link::connect(&daemon.listener("BMP"), "127.0.0.1")
            .0
            .write_all(&stream)
            .unwrap();
        eventually("the end of the stream", || {
            (daemon.try_metric("bmp_connections") == Some(0.0)).then_some(())
        });
        checker(&daemon).ask(&daemon, &["", "view=all"].map(String::from));
    }
}
