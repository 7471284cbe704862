//! The route for many lookups in one request.

use axum::body::Body;
use axum::http::{StatusCode, header};
use query::{BadLookups, ReplyError};

use super::error::ApiError;
use super::{Answer, Call, body, token, upload};
use crate::lookup::BulkLookup;

/// A longer body is read through on a render thread.
const MOST_READ_AT_ONCE: usize = 64 << 10;

pub async fn answer(call: &Call<'_>, body: Body) -> Answer {
    let limits = &call.settings.limits;
    let lookup = BulkLookup::new(&call.params, call.family, limits)?;
    let body = upload::read(
        &call.daemon.replies,
        limits,
        body,
        (limits.max_body, "--max-body"),
    )
    .await?;
    let (reader, most) = (lookup.clone(), limits.max_lookups);
    let lookups = match body.bytes.len() {
        ..=MOST_READ_AT_ONCE => reader.read(body, most),
        _ => tokio::task::spawn_blocking(move || reader.read(body, most))
            .await
            .map_err(|_| ReplyError::Stopped)?,
    };
    let lookups = lookups.map_err(|fault| match fault {
        BadLookups::TooMany(_) => ApiError(StatusCode::PAYLOAD_TOO_LARGE, fault.to_string()),
        _ => ApiError::bad_request(fault.to_string()),
    })?;
    let snapshots = lookup.snapshots(call.daemon)?;
    let tag =
        token::etag(call.daemon, &snapshots, call.families).and_then(|tag| tag.try_into().ok());
    let mut response = body::send(call, lookup.prepared(&snapshots, lookups)?, None)?;
    response
        .headers_mut()
        .extend(tag.map(|tag| (header::ETAG, tag)));
    Ok(response)
}
