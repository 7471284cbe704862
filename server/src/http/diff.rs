//! The route that compares two tables.

use axum::http::{Method, header};
use query::diff::{Diff, PageSearch};
use query::{Question, Request, Selection};

use super::error::ApiError;
use super::{Answer, Call, body, table};
use crate::diff;

pub async fn answer(call: &Call<'_>) -> Answer {
    if !call.params.asks_for_diff() {
        return Err(ApiError::bad_request(
            "name the other side by against-view, against-at, or a filter such as against-peer",
        ));
    }
    let mut here = Selection::new(call.families);
    let comparison = call.params.comparison(&mut here, &call.settings.limits)?;
    call.params.check_family_of_page(call.families)?;
    let sides = diff::sides(call.daemon, &here, &comparison.there)?;
    let prepared = diff::prepare(&here, &comparison, &sides)?;
    let mut link = None;
    let mut permit = None;
    if here.query.limit.is_some() && call.method != Method::HEAD {
        let page;
        (page, permit) = body::finish(
            call,
            PageSearch::new(Diff::new(&here, &comparison, &sides)?),
            PageSearch::step,
        )
        .await?;
        let request = Request {
            selection: here,
            question: Question::Diff(Box::new(comparison)),
        };
        link = page
            .next_after()
            .and_then(|last| table::next_link(call, last, &request));
    }
    drop(sides);
    let mut response = body::send_when_sure(call, prepared, permit).await?;
    response
        .headers_mut()
        .extend(link.map(|link| (header::LINK, link)));
    Ok(response)
}
