//! The route that compares two tables.

use axum::http::{Method, header};
use render::diff::Diff;
use render::{Families, Request, Style, Subject};

use super::error::ApiError;
use super::{Answer, Call, body, table};
use crate::diff::Sides;

pub async fn answer(call: &Call<'_>) -> Answer {
    if !call.params.asks_for_diff() {
        return Err(ApiError::bad_request(
            "name the other side by against-view, against-peer or against-at",
        ));
    }
    let mut request = Request::new(
        Families::Bare(call.family),
        Subject::Routes(None, Style::Plain),
    );
    call.params
        .apply_as_diff(&mut request, &call.settings.limits)?;
    let sides = Sides::of(call.daemon, &request)?;
    let (mut link, mut permit) = (None, None);
    if request.query.limit.is_some() && call.method != Method::HEAD {
        let page;
        (page, permit) =
            body::finish(call, Diff::new(&request, sides.0.clone())?, Diff::search).await?;
        link = page
            .next_after()
            .and_then(|last| table::next_link(call, last, &request));
    }
    let mut response = body::send(call, sides.prepared(&request)?, permit)?;
    response
        .headers_mut()
        .extend(link.map(|link| (header::LINK, link)));
    Ok(response)
}
