//! The schemas of the replies that FRR has no twin of. Those of lines are made from their columns.

use query::diff::Op;
use query::{Column, Dimension, cells::Kind as CellKind};
use render::kernel;
use rib::Completeness;
use serde_json::{Value, json};

use super::schema::*;

fn cell(kind: CellKind, about: &str) -> Value {
    let mut schema = match kind {
        CellKind::Flag => of_type("boolean"),
        CellKind::Number => of_type("integer"),
        CellKind::Time => of_type("number"),
        CellKind::Text => of_type("string"),
        CellKind::Texts => list_of(of_type("string")),
        CellKind::Numbers => list_of(of_type("integer")),
    };
    schema["type"] = json!([schema["type"], "null"]);
    schema["description"] = about.into();
    schema
}

fn path_line() -> Object {
    Column::ALL.iter().fold(object(), |line, column| {
        line.with(column.name(), cell(column.kind(), column.about()))
    })
}

fn kernel_line() -> Object {
    let columns = kernel::Column::ALL.iter().zip(kernel::Column::NAMES);
    columns.fold(object(), |line, (column, name)| {
        line.with(name, cell(column.kind(), column.about()))
    })
}

fn group_line() -> Object {
    let about = |dimension: Dimension| dimension.column().map_or("", Column::about);
    Dimension::of_paths().fold(object(), |line, one| {
        line.with(one.name(), cell(one.kind(), about(one)))
    })
}

fn lines() -> Schemas {
    let change = || one_of_words(&["announce", "withdraw"]);
    let past = path_line()
        .fractions("time")
        .with("op", change())
        .with("replaced", or_null(named("PathLine")));
    let fed = path_line().with_state().texts("token error").with(
        "op",
        one_of_words(&["announce", "withdraw", "sync", "reset"]),
    );
    let answer = path_line()
        .about("The other columns of CSV are here under their headings")
        .integers("line")
        .texts("query error");
    let difference = object()
        .with("op", one_of_words(&Op::NAMES))
        .texts("family prefix rd?")
        .with("here there", or_null(named("PathLine")));
    let of_changes = group_line()
        .fractions("time")
        .with("op", change())
        .integers("changes announcements withdrawals");
    let of_kernel = object()
        .with(
            "op",
            one_of_words(&["only-bgp", "only-kernel", "different"]),
        )
        .texts("prefix bgpNextHop? protocol? type?")
        .with("kernelNextHops", list_of(of_type("string")));
    vec![
        (
            "PathLine",
            path_line()
                .about("One path. `fields` chooses its members")
                .into(),
        ),
        (
            "GroupLine",
            group_line()
                .integers("prefixes paths")
                .required("prefixes paths")
                .into(),
        ),
        (
            "ChangeGroupLine",
            of_changes
                .required("changes announcements withdrawals")
                .into(),
        ),
        ("HistoryLine", past.required("time op").into()),
        ("FeedLine", fed.required("op").into()),
        (
            "LookupLine",
            answer
                .others(or_null(of_type("string")))
                .required("line query")
                .into(),
        ),
        (
            "DiffLine",
            difference.required("op prefix here there").into(),
        ),
        ("KernelLine", kernel_line().into()),
        ("SessionLine", session_line().into()),
        (
            "KernelGroupLine",
            kernel_line()
                .integers("prefixes paths")
                .with("nextHops", or_null(of_type("string")))
                .required("prefixes paths")
                .into(),
        ),
        (
            "DiffGroupLine",
            group_line()
                .with("op", one_of_words(&Op::NAMES))
                .integers("onlyHere onlyThere different")
                .required("onlyHere onlyThere different")
                .into(),
        ),
        ("KernelDiffLine", of_kernel.required("op prefix").into()),
    ]
}

/// An object that always has these counts, and no other member.
fn counts(names: &str) -> Value {
    object().integers(names).required(names).into()
}

fn views() -> Object {
    let view = object()
        .texts("name routerId stateReason router routerAddress vrf distinguisher kind")
        .flags("default synthetic sent routerConnected")
        .integers("peers localAs updates? stateSince")
        .with("state", named("ViewState"))
        .with_caveats()
        .with("paths prefixes", map_of("family", of_type("integer")))
        .with(
            "gaps",
            map_of(
                "family: why the view may lack routes of it",
                of_type("string"),
            ),
        );
    object()
        .with("views", list_of(view.required("name paths prefixes state")))
        .required("views")
}

fn watches() -> Object {
    let watch = object()
        .with_state()
        .texts("name family filter")
        .integers("paths? prefixes? listedPrefixes? entered");
    object()
        .with(
            "watches",
            list_of(watch.required("name paths prefixes entered viewState")),
        )
        .required("watches")
}

fn history() -> Object {
    object()
        .with_state()
        .fractions("from until")
        .with(
            "gaps",
            list_of(object().fractions("from until").texts("reason")),
        )
        .with("changes", list_of(named("HistoryLine")))
        .texts("nextAfter")
        .required("from until gaps changes")
}

fn locations() -> Object {
    let location = object()
        .texts("mac ip vtep rd esi")
        .integers("vni ethernetTag macSequence")
        .flags("stickyMac");
    object()
        .with_state()
        .texts("bestPathSource")
        .with("locations", list_of(location))
        .flags("hasMore")
        .required("locations")
}

fn rpki() -> Object {
    object()
        .flags("loaded")
        .with("vrps", object().integers("ipv4 ipv6"))
        .integers("updated? expired aspas?")
        .texts("lastError?")
        .with(
            "roas",
            list_of(object().texts("prefix").integers("maxLength asn")),
        )
        .required("loaded vrps")
}

fn incident() -> Object {
    let texts = || list_of(of_type("string"));
    let observation = object()
        .fractions("time")
        .texts("router text peer? prefix? asPath?")
        .integers("peerAs?");
    object()
        .texts("id subject summary url?")
        .with("kind", one_of_words(&alerts::Kind::NAMES))
        .with("severity", one_of_words(&["warning", "critical"]))
        .fractions("start end?")
        .integers("recurrences originAs? paths?")
        .with("prefixes routers peers", texts())
        .flags("hasMore best?")
        .with("evidence", list_of(observation))
        .required("id kind start end prefixes originAs routers peers url")
}

fn incidents() -> Object {
    object()
        .with_state()
        .with("incidents", list_of(named("Incident")))
        .with("unseenPrefixes", list_of(of_type("string")))
        .integers("waiting")
        .flags("hasForgotten")
        .required("incidents")
}

fn archive() -> Object {
    let recording = object()
        .texts("interruption? lastError?")
        .integers("changes gaps errors backlogBytes");
    object()
        .texts("name")
        .fractions("from? until?")
        .integers("files bytes")
        .with("damage", list_of(of_type("string")))
        .with("recording", or_null(recording))
        .required("name from until")
}

fn kernel_status() -> Object {
    let mirror = object()
        .with_state()
        .texts("source")
        .with("routes", object().integers("ipv4? ipv6?"))
        .with("tables", or_null(list_of(of_type("integer"))));
    let install = object()
        .integers("table installed blackhole kept refused waiting changes")
        .texts("lastRefusal?");
    object()
        .with("mirrors", list_of(mirror))
        .with("install", or_null(install))
        .required("mirrors install")
}

fn session_line() -> Object {
    let text = || or_null(of_type("string"));
    let who = object()
        .with("router", text())
        .with("view", of_type("string"))
        .with("peer", of_type("string"))
        .integers("peerAs");
    let what = who
        .with("state", one_of_words(&["up", "down"]))
        .with("reason", text());
    what.with("time", of_type("number"))
        .with("paths", or_null(of_type("integer")))
        .required("time router peer peerAs state reason paths view")
}

fn kernel_diff() -> Object {
    let totals = "onlyBgp onlyKernel different";
    object()
        .with_state()
        .with("differences", list_of(named("KernelDiffLine")))
        .integers(totals)
        .required(totals)
}

pub fn schemas() -> Schemas {
    let description = object().texts("openapi").with(
        "info paths components",
        map_of("the names of OpenAPI 3.1", json!({})),
    );
    let documents = vec![
        ("Error", object().texts("error").required("error").into()),
        (
            "ViewState",
            one_of_words(&Completeness::ALL.map(Completeness::name)),
        ),
        (
            "Status",
            object()
                .with("status", one_of_words(&["ok", "ready"]))
                .required("status")
                .into(),
        ),
        ("Count", counts("prefixes paths")),
        ("ChangeCount", counts("changes announcements withdrawals")),
        ("DiffCount", counts("onlyHere onlyThere different")),
        ("Views", views().into()),
        ("Watches", watches().into()),
        ("Incident", incident().into()),
        ("Incidents", incidents().into()),
        ("History", history().into()),
        ("Locations", locations().into()),
        ("Rpki", rpki().into()),
        ("Archive", archive().into()),
        ("KernelStatus", kernel_status().into()),
        ("KernelDiff", kernel_diff().into()),
        ("Description", description.required("openapi paths").into()),
        (
            "Output",
            map_of("the keys that FRR has for the command", json!({})),
        ),
    ];
    [documents, lines()].concat()
}
