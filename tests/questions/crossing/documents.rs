//! What replies that have no cells say.

use std::sync::LazyLock;

use bgpkit_parser::BgpkitParser;
use regex::Regex;
use serde_json::Value;

/// Every prefix that one names.
pub fn prefixes(format: &str, page: &[u8]) -> Vec<String> {
    static PREFIX: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d[0-9a-f.:]+/\d+").unwrap());
    if format == "mrt" {
        return BgpkitParser::from_reader(page)
            .into_iter()
            .map(|route| route.prefix.prefix.to_string())
            .collect();
    }
    let named = PREFIX.find_iter(str::from_utf8(page).unwrap());
    named.map(|found| found.as_str().to_owned()).collect()
}

/// All that a count has counted, in each of its views and of each kind.
pub fn total(page: &[u8]) -> usize {
    fn sum(key: &str, value: &Value) -> u64 {
        match value {
            Value::Object(members) => members.iter().map(|(key, value)| sum(key, value)).sum(),
            _ if ["paths", "changes", "routes"].contains(&key) => value.as_u64().unwrap(),
            _ => 0,
        }
    }
    sum("", &serde_json::from_slice(page).unwrap()) as usize
}
