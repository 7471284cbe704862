//! The routes about the archive.

use axum::http::{Method, StatusCode, header};
use query::Families;
use query::history::{Order, PageSearch, spell_place};
use serde_json::json;

use super::error::ApiError;
use super::{Answer, Call, body, table};
use crate::params::{FROM, PAGE_END, UNTIL, VIEW};
use crate::past::{History, PastError};

pub async fn list(call: &Call<'_>) -> Answer {
    let question = call.params.history(call.families, &call.settings.limits)?;
    let history = History::find(call.daemon, question)?;
    let mut end = None;
    if history.selection.query.limit.is_some()
        && history.order == Order::Prefix
        && call.method != Method::HEAD
    {
        let mut search = PageSearch::new(&history.selection, history.walks());
        while search.step()? == query::Progress::More {
            // So the search ends when its client hangs up.
            tokio::task::yield_now().await;
        }
        end = search.next_after();
    }
    // The times must not move from page to page.
    let [from, until] = history.times();
    let next = end.map(|end| {
        call.to_link()
            .with(FROM, from)
            .with(UNTIL, until)
            .with(PAGE_END, spell_place(end))
    });
    let mut response = body::send_when_sure(call, history.prepared(), None).await?;
    response.headers_mut().extend(
        next.and_then(|next| table::link(&next))
            .map(|link| (header::LINK, link)),
    );
    Ok(response)
}

pub fn sessions(call: &Call<'_>) -> Answer {
    let sink = call.params.sink()?;
    let mut question = call
        .params
        .history(Families::Unicast, &call.settings.limits)?;
    if !call.params.has(VIEW) {
        question.selection.views = query::Views::Instances;
    }
    body::send(
        call,
        History::find(call.daemon, question)?.of_sessions(sink),
        None,
    )
}

impl From<PastError> for ApiError {
    fn from(error: PastError) -> ApiError {
        match error {
            PastError::Expired(cause) => ApiError(StatusCode::GONE, format!("after: {cause}")),
            PastError::Refused(refusal) => refusal.into(),
        }
    }
}

pub fn status(call: &Call<'_>) -> Answer {
    let past = call.daemon.past.get().ok_or(query::Refusal::NoArchive)?;
    let (coverage, status) = (past.coverage(), past.status());
    let seconds = |at: usize| coverage.times.map(|times| times[at].0 as f64 / 1e6);
    Ok(super::json(&json!({
        "name": past.archive.name(),
        "from": seconds(0),
        "until": seconds(1),
        "files": coverage.files,
        "bytes": coverage.bytes,
        "damage": coverage.damage,
        "recording": status.map(|status| json!({
            "interruption": status.interruption,
            "changes": status.changes,
            "gaps": status.gaps,
            "errors": status.errors,
            "lastError": status.last_error,
            "backlogBytes": status.backlog,
        })),
    })))
}
