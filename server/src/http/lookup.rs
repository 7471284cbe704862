//! Many lookups in one request.
//!
//! The body is read whole before the first answer, since most clients read nothing until they have sent all.

use axum::body::Body;
use axum::http::{StatusCode, header};
use futures_util::StreamExt;
use http_body::Body as _;
use render::{Families, Format, Lookups, Request, Style, Subject};

use super::error::ApiError;
use super::{Answer, Call, body, token};
use crate::params::LINE_FORMAT;
use crate::replies::{Busy, Permit, Prepared};

/// A body, with its share of the memory for bodies.
struct Questions(Vec<u8>, Permit);

impl AsRef<[u8]> for Questions {
    fn as_ref(&self) -> &[u8] {
        &self.0
    }
}

/// Counts the lookups of a body while it arrives, so that too many are refused early.
#[derive(Default)]
struct LookupCount {
    lookups: usize,
    /// Where the first line that is not counted begins.
    uncounted: usize,
}

impl LookupCount {
    /// Counts on to `end`, which is the end of a line, and returns the total.
    fn advance(&mut self, body: &[u8], end: usize) -> usize {
        self.lookups += render::count_lookups(&body[self.uncounted..end]);
        self.uncounted = end;
        self.lookups
    }
}

async fn read(call: &Call<'_>, body: Body) -> Result<Questions, ApiError> {
    let limits = &call.settings.limits;
    let too_large = |most: usize, unit: &str, flag: &str| {
        ApiError(StatusCode::PAYLOAD_TOO_LARGE, format!("the body has more than the {most} {unit} of --{flag}"))
    };
    let share = |bytes| {
        call.daemon.replies.body_bytes.take(bytes, 4 * limits.max_body).ok_or(Busy(
            4 * limits.max_body,
            "bytes of bodies",
            "max-body",
        ))
    };
    if body.size_hint().lower() > limits.max_body as u64 {
        return Err(too_large(limits.max_body, "bytes", "max-body"));
    }
    let too_many = || too_large(limits.max_lookups, "addresses", "max-lookups");
    let mut questions = Questions(Vec::new(), share(0)?);
    let mut count = LookupCount::default();
    let mut chunks = body.into_data_stream();
    while let Some(chunk) = chunks.next().await {
        let chunk = chunk.map_err(|error| ApiError::bad_request(format!("cannot read the body: {error}")))?;
        let offset = questions.0.len();
        if offset + chunk.len() > limits.max_body {
            return Err(too_large(limits.max_body, "bytes", "max-body"));
        }
        questions.1.absorb(share(chunk.len())?);
        questions.0.extend_from_slice(&chunk);
        if let Some(newline) = memchr::memrchr(b'\n', &chunk)
            && count.advance(&questions.0, offset + newline + 1) > limits.max_lookups
        {
            return Err(too_many());
        }
    }
    // The last line may have no newline.
    if count.advance(&questions.0, questions.0.len()) > limits.max_lookups {
        return Err(too_many());
    }
    if matches!(questions.0[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) {
        return Err(ApiError::bad_request("the body is UTF-16; send it as UTF-8"));
    }
    Ok(questions)
}

pub async fn answer(call: &Call<'_>, body: Body) -> Answer {
    let named = |name: &str| {
        [Format::Ndjson, Format::Csv, Format::Parquet]
            .into_iter()
            .find(|&format| Format::NAMES[format as usize].eq_ignore_ascii_case(name))
    };
    let format = call.params.parsed(LINE_FORMAT, named)?.unwrap_or(Format::Ndjson);
    let (mut request, reach) = (
        Request { format, ..Request::new(Families::Bare(call.family), Subject::Routes(None, Style::Plain)) },
        call.params.lookup_reach()?,
    );
    call.params.apply_but_format(&mut request, &call.settings.limits)?;
    let late = |_| ApiError(StatusCode::REQUEST_TIMEOUT, "the body took longer than --stall-timeout".into());
    let body = tokio::time::timeout(call.settings.limits.stall_timeout, read(call, body)).await.map_err(late)??;
    let snapshot = call.daemon.versioned_snapshots(&request, call.family)?.first();
    let tag = request.at.is_none().then(|| token::etag(call.daemon, &snapshot, call.family));
    let reply = |snapshot| Ok::<_, ApiError>(render::lookups(&request, snapshot, call.family, Lookups { body, reach }));
    let mut response = body::send(call, Prepared::walk(snapshot, (call.family, format), reply)?, None)?;
    response.headers_mut().extend(tag.and_then(|tag| tag.try_into().ok()).map(|tag| (header::ETAG, tag)));
    Ok(response)
}
