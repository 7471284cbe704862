//! The routes about the kernel's tables.

use axum::http::{Method, header};
use query::{Dialect, Sink};
use render::kernel::{Differences, Listing, PageSearch, Question, Request};
use rib::Afi;
use serde_json::{Value, json};

use super::{Answer, Call, body, table};
use crate::kernel::{self, KernelError};
use crate::params::AFTER;

const AS_ZEBRA: Listing = Listing::Document(Dialect::Json);

fn answer(call: &Call<'_>, mut request: Request) -> Answer {
    call.params
        .apply_to_kernel(&mut request, &call.settings.limits)?;
    let mirror = call
        .daemon
        .mirrors
        .snapshot(&request, &call.settings)
        .map_err(KernelError::from)?;
    body::send(call, kernel::prepare(call.daemon, &request, mirror)?, None)
}

/// These routes take no family without one.
fn afi(call: &Call<'_>) -> rib::Afi {
    call.family.afi().unwrap_or(rib::Afi::Ipv4)
}

pub async fn list(call: &Call<'_>) -> Answer {
    let mut request = Request::new(afi(call), Question::Routes(AS_ZEBRA));
    call.params
        .apply_to_kernel(&mut request, &call.settings.limits)?;
    let mirror = call
        .daemon
        .mirrors
        .snapshot(&request, &call.settings)
        .map_err(KernelError::from)?;
    let mut next_after = None;
    let mut permit = None;
    let search = PageSearch::new(&request, &mirror).map_err(KernelError::from)?;
    if let Some(mut search) = search.filter(|_| call.method != Method::HEAD) {
        (search, permit) = body::finish(call, search, PageSearch::step).await?;
        next_after = search.next_after();
    }
    let mut response = body::send_when_sure(
        call,
        kernel::prepare(call.daemon, &request, mirror)?,
        permit,
    )
    .await?;
    let link = next_after.and_then(|last| table::link(&call.to_link().with(AFTER, last)));
    response
        .headers_mut()
        .extend(link.map(|link| (header::LINK, link)));
    Ok(response)
}

pub fn route(call: &Call<'_>) -> Answer {
    let mut request = Request::new(afi(call), Question::Route(AS_ZEBRA));
    request.query.prefixes = Some(table::target(call, "kernel")?);
    answer(call, request)
}

pub fn summary(call: &Call<'_>) -> Answer {
    answer(
        call,
        Request::new(afi(call), Question::Summary(Dialect::Json)),
    )
}

pub fn diff(call: &Call<'_>) -> Answer {
    answer(
        call,
        Request::new(
            afi(call),
            Question::Diff(None, Differences::Lines(Sink::Ndjson)),
        ),
    )
}

fn installation(call: &Call<'_>, table: u32) -> Value {
    let report = call.daemon.installation.report();
    let mut document = json!({"table": table});
    if let Some(counts) = report.counts {
        counts
            .named()
            .into_iter()
            .for_each(|(name, count)| document[name] = count.into());
    }
    document["changes"] = report.changes.into();
    document["lastRefusal"] = report.last_refusal.as_deref().into();
    document
}

pub fn status(call: &Call<'_>) -> Answer {
    let described = |(source, mirror): (kernel::Source, render::kernel::Mirror)| {
        let routes = |afi| mirror.is_read.then(|| mirror.fib.routes(afi));
        json!({
            "source": source.to_string(),
            "viewState": mirror.status.state.name(),
            "viewStateSince": mirror.status.since,
            "viewStateReason": mirror.status.reason.text,
            "viewCaveats": mirror.status.reason.caveats.codes(),
            "routes": Afi::ALL.into_iter().map(|afi| (afi.keyword(), routes(afi))).collect::<Value>(),
            "tables": mirror.is_read.then(|| mirror.fib.tables().map(|(id, _)| id).collect::<Value>()),
        })
    };
    let mirrors: Value = call
        .daemon
        .mirrors
        .snapshots(&call.settings)
        .into_iter()
        .map(described)
        .collect();
    let install = call
        .settings
        .kernel_install
        .map(|table| installation(call, table));
    Ok(super::json(
        &json!({"mirrors": mirrors, "install": install}),
    ))
}
