//! The rules by which a reply equals FRR's.
//!
//! JSON must parse with no repeated key, hold every key of FRR's with the same value, and list
//! prefixes and paths in FRR's order. Added keys are fine. Clocks, versions and FRR's own counters
//! must be there with the same type. Text must match but for clocks, versions and trailing spaces.

use std::sync::LazyLock;

use regex::Regex;
use serde::de::{Deserialize, Deserializer, Error, MapAccess, SeqAccess, Visitor};
use serde_json::Value;

/// Deserialises from any JSON without a repeated key.
struct UniqueKeys;

impl<'de> Deserialize<'de> for UniqueKeys {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(UniqueKeys)
    }
}

macro_rules! accept {
    ($($method:ident($type:ty)),+) => {$(
        fn $method<E>(self, _: $type) -> Result<Self, E> {
            Ok(self)
        }
    )+};
}

impl<'de> Visitor<'de> for UniqueKeys {
    type Value = Self;

    accept!(
        visit_bool(bool),
        visit_u64(u64),
        visit_f64(f64),
        visit_str(&str)
    );

    fn expecting(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.write_str("JSON without null or negative numbers")
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Result<Self, A::Error> {
        while items.next_element::<Self>()?.is_some() {}
        Ok(self)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut members: A) -> Result<Self, A::Error> {
        let mut seen = std::collections::HashSet::new();
        while let Some((key, Self)) = members.next_entry::<String, Self>()? {
            if let Some(key) = seen.replace(key) {
                return Err(A::Error::custom(format!("{key} is repeated")));
            }
        }
        Ok(self)
    }
}

pub fn strict_json(text: &str) -> serde_json::Result<Value> {
    serde_json::from_str::<UniqueKeys>(text).and_then(|_| serde_json::from_str(text))
}

fn mentions(key: &str, value: &Value, only: &[&str]) -> bool {
    only.contains(&key)
        || value
            .as_array()
            .is_some_and(|items| items.iter().any(|item| mentions("", item, only)))
        || value.as_object().is_some_and(|members| {
            members
                .iter()
                .any(|(key, value)| mentions(key, value, only))
        })
}

/// With `only` not empty, just the keys in it are compared.
fn differences(want: &Value, got: &Value, only: &[&str], path: &str, found: &mut Vec<String>) {
    static VOLATILE: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"/(version|(bgp)?[tT]ableVersion|lastUpdate\w*|peerUptime\w*|msg(Rcvd|Sent)|\w+Memory|peerState)$")
            .unwrap()
    });
    let same = match (want, got) {
        _ if VOLATILE.is_match(path) => std::mem::discriminant(want) == std::mem::discriminant(got),
        (Value::Object(want), Value::Object(got)) => {
            for (key, value) in want
                .iter()
                .filter(|(key, value)| only.is_empty() || mentions(key, value, only))
            {
                let only = if only.contains(&key.as_str()) {
                    &[]
                } else {
                    only
                };
                differences(
                    value,
                    got.get(key).unwrap_or(&Value::Null),
                    only,
                    &format!("{path}/{key}"),
                    found,
                );
            }
            let lists_prefixes = path.ends_with("/routes") || path.ends_with("/receivedRoutes");
            !(lists_prefixes || want.is_empty()) || want.keys().eq(got.keys())
        }
        (Value::Array(want), Value::Array(got)) => {
            want.iter()
                .zip(got)
                .for_each(|(want, got)| differences(want, got, only, &format!("{path}[]"), found));
            want.len() == got.len()
        }
        (Value::Number(want), Value::Number(got)) if want.is_f64() => {
            (want.as_f64().unwrap() / got.as_f64().unwrap() - 1.0).abs() < 1e-6
        }
        _ => want == got,
    };
    if !same {
        found.push(format!(
            "{path}: expected {:.100}, got {:.100}",
            want.to_string(),
            got.to_string()
        ));
    }
}

fn plain_lines(text: &str) -> Vec<String> {
    static CLOCKS: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"(version(?: is)?) \d+|(Last update:) .*").unwrap());
    CLOCKS
        .replace_all(text.trim(), "$1$2")
        .lines()
        .map(|line| line.trim_end().into())
        .collect()
}

/// One command with FRR's reply.
pub struct Case {
    pub command: String,
    /// Empty if all must match, `status` if only that must, or else the keys that must.
    pub rule: String,
    pub status: u8,
    pub text: String,
}

impl Case {
    pub fn all() -> Vec<Case> {
        let read =
            |name: &str| std::fs::read_to_string(super::fixture(&format!("frr/{name}"))).unwrap();
        let separators = Regex::new(r"[^\w.]+").unwrap();
        let case = |line: &str| {
            let (command, rule) = line.split_once("  => ").unwrap_or((line, ""));
            let spelled = command
                .replace('^', " start ")
                .replace('$', " end ")
                .replace('_', " u ")
                .replace('(', " paren ");
            let recorded = read(&format!(
                "{}.txt",
                separators.replace_all(&spelled, "-").trim_matches('-')
            ));
            let (status, text) = recorded
                .strip_prefix("status ")
                .unwrap()
                .split_once('\n')
                .unwrap();
            Case {
                command: command.into(),
                rule: rule.into(),
                status: status.parse().unwrap(),
                text: text.into(),
            }
        };
        read("commands.txt")
            .lines()
            .filter(|line| !line.is_empty() && !line.starts_with('#'))
            .map(case)
            .collect()
    }

    /// Those about labelled, VPN and EVPN routes.
    pub fn of_families() -> Vec<Case> {
        let read = |name: &str| {
            std::fs::read_to_string(super::fixture(&format!("frr-families/{name}"))).unwrap()
        };
        let (commands, replies) = (read("commands.txt"), read("replies.txt"));
        let case = |line: &str| {
            let (command, rule) = line.split_once("  => ").unwrap_or((line, ""));
            let (_, rest) = replies
                .split_once(&format!("### {command}\nstatus "))
                .unwrap();
            let (status, text) = rest.split("### ").next().unwrap().split_once('\n').unwrap();
            Case {
                command: command.into(),
                rule: rule.into(),
                status: status.parse().unwrap(),
                text: text.into(),
            }
        };
        commands
            .lines()
            .filter(|line| line.starts_with("show"))
            .map(case)
            .collect()
    }

    /// How a reply differs from FRR's.
    pub fn judge(&self, status: u8, text: &str) -> Vec<String> {
        let mut found = Vec::new();
        if status != self.status || text.trim().is_empty() {
            found.push(format!("status {status}: {text:.100}"));
        } else if self.rule == "status" {
        } else if self.text.trim_start().starts_with('{') {
            let only: Vec<&str> = self.rule.split(',').filter(|key| !key.is_empty()).collect();
            match strict_json(text) {
                Ok(got) => differences(
                    &serde_json::from_str(&self.text).unwrap(),
                    &got,
                    &only,
                    "",
                    &mut found,
                ),
                Err(error) => found.push(error.to_string()),
            }
        } else {
            let (want, got) = (plain_lines(&self.text), plain_lines(text));
            let differing = want.iter().zip(&got).filter(|(want, got)| want != got);
            found.extend(differing.map(|(want, got)| format!("expected {want:?}, got {got:?}")));
            found.extend(
                (want.len() != got.len())
                    .then(|| format!("{} lines, expected {}", got.len(), want.len())),
            );
        }
        found
            .iter()
            .map(|difference| format!("{}: {difference}", self.command))
            .collect()
    }
}

/// Asks every recorded command.
#[track_caller]
pub fn assert_answers_as_frr(vty: &mut super::vty::Vty) {
    let cases = Case::all();
    let judge = |case: &Case| {
        let (status, text) = vty.ask(&case.command);
        case.judge(status, &text)
    };
    assert_eq!(cases.iter().flat_map(judge).collect::<Vec<_>>(), [""; 0]);
    assert_eq!(cases.len(), 78);
}
