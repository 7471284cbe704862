//! What the fuzz targets share.

use std::time::Duration;

use ingest::{Context, Endpoints, Feed, LinkId, Now};
use query::{Families, Format, PeerChoice, Request, Style, Subject, Views};
use render::kernel;
use rib::{Afi, Batch, Completeness, Outlet, Rib, Status, fib};

/// Whatever was stored can be shown in every format, and the JSON is valid.
pub fn show_everything(rib: &Rib) {
    let lists = Format::ALL.map(|format| (Subject::Routes(None, Style::Detail), format));
    for (subject, format) in lists.into_iter().chain([
        (Subject::Summary(PeerChoice::default()), Format::Json),
        (Subject::Views, Format::Json),
    ]) {
        let request = Request::new(Families::Every, subject)
            .in_views(Views::All)
            .in_format(format);
        let bytes =
            query::to_vec(render::respond(&request, request.snapshots(rib).unwrap(), 0).unwrap())
                .unwrap();
        assert!(
            format != Format::Json || serde_json::from_slice::<serde_json::Value>(&bytes).is_ok()
        );
    }
}

/// Sends a stream on one connection, closes that, and lets a day pass, after which nothing may be left.
pub fn converse(feed: &mut impl Feed, rib: Rib, mut stream: &[u8]) {
    let (link, address) = (LinkId(0), ([127, 0, 0, 1], 179).into());
    let mut batch = Batch::default();
    let context = &mut Context {
        out: Outlet::new(&rib, &mut batch, 0),
        now: Now::default(),
        actions: &mut Vec::new(),
    };
    feed.connected(
        context,
        link,
        Endpoints {
            local: address,
            remote: address,
            outbound: false,
        },
    );
    loop {
        let routed = feed.read_routes(context, link, stream);
        stream = &stream[routed.taken..];
        if !routed.needs_turn && routed.taken > 0 {
            continue;
        }
        let taken @ 1.. = feed.received(context, link, stream) else {
            break;
        };
        stream = &stream[taken..];
    }
    context.out.send();
    show_everything(&rib);
    feed.disconnected(context, link, "", stream.len());
    context.now.uptime = Duration::from_secs(86_400);
    feed.tick(context);
    context.out.send();
    while rib.sweep() {}
    assert_eq!(rib.memory().parts, 0);
}

/// Whatever changes leave in a host's tables can be shown in every format, and the JSON is valid.
pub fn show_routes(names: Option<fib::Names>, changes: Vec<fib::Change>) {
    let mut writer = fib::Writer::new(names, None, u64::MAX);
    changes
        .into_iter()
        .for_each(|change| _ = writer.apply(change, 0));
    assert_eq!(
        writer.routes(),
        Afi::ALL
            .into_iter()
            .map(|afi| writer.fib().routes(afi))
            .sum::<u64>()
    );
    let status = Status::new(Completeness::Stale, 0, rib::Caveat::StaleRoutes);
    let mirror = kernel::Mirror {
        fib: writer.fib().clone(),
        status,
        is_read: true,
        misses_deletions: true,
    };
    for afi in Afi::ALL {
        for dialect in [query::Dialect::Json, query::Dialect::Text] {
            let request = kernel::Request {
                table: kernel::TableChoice::All,
                ..kernel::Request::new(afi, kernel::Question::Summary(dialect))
            };
            let routes = |listing| kernel::routes(&request, &listing, mirror.clone(), 0);
            for reply in [
                routes(kernel::Listing::Document(dialect)),
                kernel::summary(&request, dialect, mirror.clone()),
            ] {
                let bytes = query::to_vec(reply.unwrap()).unwrap();
                assert!(
                    dialect != query::Dialect::Json
                        || serde_json::from_slice::<serde_json::Value>(&bytes).is_ok()
                );
            }
            query::to_vec(routes(kernel::Listing::Lines(None, query::Sink::Csv)).unwrap()).unwrap();
        }
    }
}
