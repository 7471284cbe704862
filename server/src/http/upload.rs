//! The body of a request.
//!
//! It is read whole before the reply begins, since most clients read nothing until they have sent all.

use axum::body::Body;
use axum::http::StatusCode;
use futures_util::StreamExt;
use http_body::Body as _;

use super::error::ApiError;
use crate::replies::{Busy, Permit, Replies};
use crate::settings::Limits;

/// A body, with its share of the memory for bodies.
pub struct Upload {
    pub bytes: Vec<u8>,
    pub share: Permit,
}

impl AsRef<[u8]> for Upload {
    fn as_ref(&self) -> &[u8] {
        &self.bytes
    }
}

fn take_share(replies: &Replies, limits: &Limits, bytes: usize) -> Result<Permit, Busy> {
    let most = 4 * limits.max_body;
    replies
        .body_bytes
        .take(bytes, most)
        .ok_or(Busy(most, "bytes of bodies", "max-body"))
}

fn too_large(most: usize, limit: &str) -> ApiError {
    ApiError(
        StatusCode::PAYLOAD_TOO_LARGE,
        format!("the body has more than the {most} bytes of {limit}"),
    )
}

/// `limit` is the most bytes, and what an error calls that.
pub async fn read(
    replies: &Replies,
    limits: &Limits,
    body: Body,
    (most, limit): (usize, &str),
) -> Result<Upload, ApiError> {
    if body.size_hint().lower() > most as u64 {
        return Err(too_large(most, limit));
    }
    let mut upload = Upload {
        bytes: Vec::new(),
        share: take_share(replies, limits, 0)?,
    };
    let reading = async {
        let mut chunks = body.into_data_stream();
        while let Some(chunk) = chunks.next().await {
            let chunk = chunk
                .map_err(|error| ApiError::bad_request(format!("cannot read the body: {error}")))?;
            if upload.bytes.len() + chunk.len() > most {
                return Err(too_large(most, limit));
            }
            upload
                .share
                .absorb(take_share(replies, limits, chunk.len())?);
            upload.bytes.extend_from_slice(&chunk);
        }
        Ok(())
    };
    let late = |_| {
        ApiError(
            StatusCode::REQUEST_TIMEOUT,
            "the body took longer than --stall-timeout".into(),
        )
    };
    tokio::time::timeout(limits.stall_timeout, reading)
        .await
        .map_err(late)??;
    Ok(upload)
}

/// One that has lists for filters. Its share is for them once they are read, and should last as long as the reply.
pub async fn read_lists(
    replies: &Replies,
    limits: &Limits,
    body: Body,
) -> Result<Upload, ApiError> {
    /// They are read in one piece, which must be short.
    const MOST_BYTES: usize = 8 << 20;
    let limit = (limits.max_body, "--max-body").min((MOST_BYTES, "a list"));
    let mut upload = read(replies, limits, body, limit).await?;
    upload
        .share
        .absorb(take_share(replies, limits, 3 * upload.bytes.len())?);
    Ok(upload)
}
