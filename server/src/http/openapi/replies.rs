//! Which schemas the replies of each route have.

use query::Format;
use serde_json::{Map, Value, json};

use super::schema::{any_of, map_of, named, of_type};
use crate::http::routes::Route;
use crate::http::{JSON, body, changes};
use crate::params::Kind;

/// The names of the schemas of a reply in JSON, and of a line in NDJSON.
fn shapes(route: &Route) -> [&'static [&'static str]; 2] {
    const PATHS: &[&str] = &["PathLine", "GroupLine"];
    match route.path {
        "/bgp/{afi}" => [&["Routes", "EvpnRoutes", "Count"], PATHS],
        "/bgp/{afi}/detail" => [&["DetailedRoutes", "EvpnRoutes", "Count"], PATHS],
        "/bgp/{afi}/route/{*target}" => [&["Route", "VpnRoute", "EvpnRoutes", "Count"], PATHS],
        "/bgp/{afi}/lookup" | "/bgp/lookup" => [&[], &["LookupLine"]],
        "/bgp/all" => [&["Output"], PATHS],
        "/bgp/{afi}/changes" | "/bgp/all/changes" => [&[], &["FeedLine"]],
        "/bgp/{afi}/history" | "/bgp/all/history" => [
            &["History", "ChangeCount"],
            &["HistoryLine", "ChangeGroupLine"],
        ],
        "/bgp/{afi}/diff" | "/bgp/all/diff" => [&["DiffCount"], &["DiffLine", "DiffGroupLine"]],
        "/bgp/{afi}/statistics" => [&["Statistics"], &[]],
        "/bgp/evpn/locate/{*target}" => [&["Locations"], &[]],
        "/bgp/sessions" => [&[], &["SessionLine"]],
        "/bgp/summary" => [&["Summary"], &[]],
        "/bgp/neighbors" => [&["Neighbors"], &[]],
        "/bgp/views" => [&["Views"], &[]],
        "/incidents" => [&["Incidents"], &["Incident"]],
        "/bgp/watches" => [&["Watches"], &[]],
        "/kernel/{afi}" | "/kernel/{afi}/route/{*target}" => [
            &["KernelRoutes", "Count"],
            &["KernelLine", "KernelGroupLine"],
        ],
        "/kernel/{afi}/summary" => [&["KernelSummary"], &[]],
        "/kernel/{afi}/diff" => [&["KernelDiff"], &["KernelDiffLine"]],
        "/kernel/status" => [&["KernelStatus"], &[]],
        "/show" => [
            &["Output"],
            &[
                "PathLine",
                "GroupLine",
                "DiffLine",
                "DiffGroupLine",
                "KernelLine",
                "KernelGroupLine",
            ],
        ],
        "/rpki" => [&["Rpki"], &[]],
        "/archive" => [&["Archive"], &[]],
        "/healthz" | "/readyz" => [&["Status"], &[]],
        "/openapi.json" => [&["Description"], &[]],
        _ => [&[], &[]],
    }
}

/// Whether `view=all` or `table=all` puts its document under the name of each.
fn has_sections(route: &Route) -> bool {
    let is_of_one = ["/history", "/diff", "/readyz", "/show"]
        .iter()
        .any(|end| route.path.ends_with(end));
    !is_of_one
        && route
            .params
            .iter()
            .copied()
            .flatten()
            .any(|param| ["view", "table"].contains(&param.name))
}

/// What a successful reply can be, by media type.
pub fn content(route: &Route) -> Map<String, Value> {
    let formats = route
        .params
        .iter()
        .copied()
        .flatten()
        .find_map(|param| match param.kind {
            Kind::Choice(names) if param.name == "format" => Some(names),
            _ => None,
        });
    let media_type = |name: &&str| {
        let format = Format::NAMES
            .iter()
            .position(|one| one == name)
            .map(|at| Format::ALL[at]);
        format.map_or(changes::EVENTS, body::content_type)
    };
    let [documents, lines] = shapes(route);
    let usual = if documents.is_empty() && formats.is_none() {
        Some(body::TEXT)
    } else {
        documents.first().map(|_| JSON)
    };
    let schema = |media_type: &str| match media_type {
        JSON => {
            let each = || documents.iter().copied().map(named);
            any_of(
                each().chain(
                    has_sections(route)
                        .then(|| map_of("name, with view=all or table=all", any_of(each()))),
                ),
            )
        }
        body::NDJSON => any_of(lines.iter().copied().map(named)),
        text if text.starts_with("text/") => of_type("string"),
        _ => json!({"type": "string", "format": "binary"}),
    };
    let described = |media_type: &str| {
        (
            media_type.split(';').next().unwrap_or(media_type).into(),
            json!({"schema": schema(media_type)}),
        )
    };
    usual
        .into_iter()
        .chain(formats.unwrap_or_default().iter().map(media_type))
        .map(described)
        .collect()
}
