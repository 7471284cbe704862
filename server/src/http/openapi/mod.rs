//! The description of the API, made from the routes and parameters that the router is made from.

mod frr;
mod own;
mod replies;
mod schema;

use serde_json::{Value, json};

use super::JSON;
use super::routes::{Class, Handler, ROUTES, Route};
use crate::params::{A_TIME, COMMAND, Kind, Param};

fn parameter(param: &Param) -> Value {
    let text = |expected: &str| json!({"type": "string", "description": expected});
    let schema = match param.kind {
        Kind::Text(expected) => text(expected),
        Kind::List(expected) | Kind::Patterns(expected) => {
            json!({"type": "array", "items": text(expected)})
        }
        Kind::Choice(names) => json!({"type": "string", "enum": names}),
        Kind::Choices(names) => {
            json!({"type": "array", "items": {"type": "string", "enum": names}})
        }
        Kind::Time => text(A_TIME),
        Kind::Switch => json!({"type": "boolean"}),
        Kind::Truth => json!({"anyOf": [{"type": "boolean"}, {"enum": ["!true", "!false"]}]}),
        Kind::Count => json!({"type": "integer", "format": "int64", "minimum": 1}),
    };
    json!({"name": param.name, "in": "query", "required": param.name == COMMAND.name, "description": param.about, "schema": schema})
}

fn operation(route: &Route, is_post: bool) -> Value {
    let families: Vec<&str> = rib::Family::ALL
        .into_iter()
        .filter(|&family| route.takes(family))
        .map(rib::Family::keyword)
        .collect();
    let target = format!("The {}", route.target());
    let segments = [
        (
            "{afi}",
            json!({"name": "afi", "in": "path", "required": true, "schema": {"type": "string", "enum": families}}),
        ),
        (
            "{*target}",
            json!({"name": "target", "in": "path", "required": true, "description": target, "schema": {"type": "string"}, "example": "192.0.2.1"}),
        ),
    ];
    let in_path = segments
        .into_iter()
        .filter(|(segment, _)| route.path.contains(segment))
        .map(|(_, described)| described);
    let parameters: Vec<Value> = in_path
        .chain(route.params.iter().copied().flatten().map(parameter))
        .collect();
    let mut responses =
        json!({"200": {"description": route.about, "content": replies::content(route)}});
    let errors = [
        (
            "400",
            true,
            "A parameter is unknown, malformed or contradicts another, or there are too many groups",
        ),
        (
            "401",
            route.class != Class::Open,
            "The token is missing or wrong",
        ),
        ("403", true, "The Host header is foreign"),
        (
            "404",
            !route.params.is_empty(),
            "There is no such view, neighbor or route",
        ),
        ("408", is_post, "The body took too long"),
        (
            "409",
            !route.params.is_empty(),
            "The answer is not known, or there are several routers and none is named",
        ),
        (
            "410",
            matches!(route.handler, Handler::Changes | Handler::History),
            "The token or the page is too old, or of another table or run",
        ),
        ("413", is_post, "The body is too large"),
        ("414", true, "The query is too long"),
        (
            "503",
            true,
            "A limit is reached, or the table is not ready; see Retry-After",
        ),
    ];
    for (status, _, about) in errors.into_iter().filter(|(_, applies, _)| *applies) {
        responses[status] =
            json!({"description": about, "content": {JSON: {"schema": schema::named("Error")}}});
    }
    if matches!(
        route.handler,
        Handler::Table(_) | Handler::TableOfAll | Handler::Route
    ) {
        responses["200"]["headers"] = json!({
            "ETag": {"description": "The version shown, which /changes goes on from", "schema": {"type": "string"}},
            "Ribstream-View-State": {"description": "Whether the table is whole", "schema": {"enum": rib::Completeness::ALL.map(rib::Completeness::name)}},
            "Ribstream-View-State-Reason": {"description": "Why, in the formats that have no place for it", "schema": {"type": "string"}},
            "Ribstream-View-Caveats": {"description": "The code of each caveat, with commas between. Absent if there is none", "schema": {"type": "string"}},
            "Link": {"description": "The next page, if there is one", "schema": {"type": "string"}},
        });
        responses["304"] = json!({"description": "The table is still that of If-None-Match"});
    }
    let mut operation =
        json!({"summary": route.about, "parameters": parameters, "responses": responses});
    if route.is_post() {
        operation["requestBody"] = json!({"content": {"text/plain": {"schema": {"type": "string"}, "example": "192.0.2.1\n"}}});
    } else if is_post {
        operation["requestBody"] = json!({
            "description": "The list of the filter whose value is @-, with a value on each line; or a form with more parameters",
            "content": {"text/plain": {"schema": {"type": "string"}, "example": "origin-as=64500,64501"}},
        });
    }
    if route.class != Class::Open {
        operation["security"] = json!([{}, {"token": []}]);
    }
    operation
}

pub fn document() -> Value {
    let path = |route: &Route| {
        let methods = [
            ("get", !route.is_post()),
            ("post", route.is_post() || route.takes_lists()),
        ];
        let taken = methods.into_iter().filter(|&(_, is_taken)| is_taken);
        (
            route.path.replace('*', ""),
            Value::from_iter(taken.map(|(method, _)| (method, operation(route, method == "post")))),
        )
    };
    json!({
        "openapi": "3.1.0",
        "info": {"title": "ribstream", "version": env!("CARGO_PKG_VERSION"), "description": env!("CARGO_PKG_DESCRIPTION")},
        "paths": ROUTES.iter().map(path).collect::<Value>(),
        "components": {
            "schemas": Value::from_iter([own::schemas(), frr::schemas()].concat()),
            "securitySchemes": {"token": {"type": "http", "scheme": "bearer", "description": "Needed if the daemon has tokens"}},
        },
    })
}
