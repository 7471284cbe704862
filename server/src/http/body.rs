//! A reply as an HTTP body.

use std::pin::Pin;
use std::sync::Arc;
use std::task::{Context, Poll};
use std::time::{Duration, Instant};

use axum::body::Body;
use axum::http::{HeaderMap, HeaderName, HeaderValue, Method, header};
use bytes::Bytes;
use http_body::{Frame, SizeHint};
use query::{Format, Held, Progress, ReplyError};
use render::Compression;
use rib::Status;

use super::error::ApiError;
use super::{Answer, Call, JSON, VIEW_CAVEATS, VIEW_STATE, VIEW_STATE_REASON, typed};
use crate::daemon::Daemon;
use crate::pump::{Pump, spare};
use crate::replies::{Permit, Prepared, Turn, Work};

pub const NDJSON: &str = "application/x-ndjson";
pub const TEXT: &str = "text/plain; charset=utf-8";
pub const VARY: (HeaderName, HeaderValue) =
    (header::VARY, HeaderValue::from_static("Accept-Encoding"));

pub fn content_type(format: Format) -> &'static str {
    match format {
        Format::Json => JSON,
        Format::Text => TEXT,
        Format::Ndjson => NDJSON,
        Format::Csv => "text/csv; charset=utf-8",
        Format::Parquet => "application/vnd.apache.parquet",
        Format::Arrow => "application/vnd.apache.arrow.stream",
        Format::Mrt => "application/octet-stream",
    }
}

/// The coding that the client likes best, and among equals the faster.
fn coding(call: &Call<'_>) -> Option<(Compression, &'static str)> {
    let weight = |wanted: &str| {
        call.header_items(header::ACCEPT_ENCODING).find_map(|item| {
            let (name, weight) = item.split_once(';').unwrap_or((item, "q=1"));
            let weight = weight
                .trim()
                .trim_start_matches(['q', 'Q', '='])
                .parse::<f32>()
                .unwrap_or(0.0);
            name.trim()
                .eq_ignore_ascii_case(wanted)
                .then_some((weight * 1000.0) as u32)
        })
    };
    let codings = [(Compression::Gzip, "gzip"), (Compression::Zstd, "zstd")].into_iter();
    let weighed =
        codings.filter_map(|coding| Some((weight(coding.1).filter(|&weight| weight > 0)?, coding)));
    weighed
        .max_by_key(|&(weight, _)| weight)
        .filter(|&(best, _)| Some(best) >= weight("identity"))
        .map(|(_, coding)| coding)
}

/// Takes steps to their end. Unless they take only a moment, that counts as a dump, and moves to the render threads.
pub async fn finish<T: Send + 'static>(
    call: &Call<'_>,
    mut work: T,
    step: fn(&mut T) -> Result<Progress, ReplyError>,
) -> Result<(T, Option<Permit>), ApiError> {
    const TURN: Duration = Duration::from_millis(1);
    let take_turn = move |work: &mut T| {
        let started = Instant::now();
        loop {
            let progress = step(work)?;
            if progress == Progress::Done || started.elapsed() > TURN {
                return Ok::<_, ReplyError>(progress);
            }
        }
    };
    let mut progress = take_turn(&mut work)?;
    let admit = || call.daemon.replies.admit_dump(&call.settings.limits);
    let permit = (progress == Progress::More).then(admit).transpose()?;
    while progress == Progress::More {
        let turn = tokio::task::spawn_blocking(move || (take_turn(&mut work), work));
        let (outcome, same) = turn.await.map_err(|_| ReplyError::Stopped)?;
        progress = outcome?;
        work = same;
    }
    Ok((work, permit))
}

/// As [`send`], but one that counts first gets its status only when it has.
pub async fn send_when_sure(
    call: &Call<'_>,
    mut prepared: Prepared,
    mut permit: Option<Permit>,
) -> Answer {
    if prepared.work == Work::Count && call.method != Method::HEAD {
        let held;
        (held, permit) = finish(call, Held::new(prepared.reply), Held::step).await?;
        prepared.reply = Box::new(held);
    }
    send(call, prepared, permit)
}

/// Renders the first chunk at once, so that an early failure is an error status and a short reply has a length.
/// `permit` is its place among the dumps, if it has one already.
pub fn send(call: &Call<'_>, prepared: Prepared, permit: Option<Permit>) -> Answer {
    /// Less than this fits one packet anyway.
    const WORTH_COMPRESSING: usize = 1400;
    let Prepared {
        mut reply,
        format,
        work,
        status,
        tells_status,
    } = prepared;
    let (replies, mut coding) = (
        &call.daemon.replies,
        coding(call).filter(|_| format != Format::Parquet),
    );
    let body = if call.method == Method::HEAD {
        // A body of unknown length, since an empty one would be given a length of 0.
        Body::new(Pump::new(query::fixed(""), Vec::new()))
    } else {
        let mut first = spare::take();
        let is_whole = reply.fill(&mut first)? == Progress::Done;
        coding = coding.filter(|_| !is_whole || first.len() >= WORTH_COMPRESSING);
        if is_whole && coding.is_none() {
            let body = Bytes::copy_from_slice(&first);
            spare::give_back(first);
            body.into()
        } else {
            let admit = || {
                (work != Work::Light && !is_whole)
                    .then(|| replies.admit_dump(&call.settings.limits))
                    .transpose()
            };
            let permit = if permit.is_some() { permit } else { admit()? };
            if is_whole {
                reply = query::fixed("");
            }
            if let Some((compression, _)) = coding {
                reply = render::compress(std::mem::take(&mut first), reply, compression);
            }
            Body::new(Pump::new(replies.watch(reply, call.client, permit), first))
        }
    };
    let mut response = typed(content_type(format), body);
    response.headers_mut().extend([VARY]);
    response
        .headers_mut()
        .extend(coding.map(|(_, name)| (header::CONTENT_ENCODING, HeaderValue::from_static(name))));
    if let Some(status) = status {
        add_status(response.headers_mut(), &status, tells_status);
    }
    Ok(response)
}

fn add_status(headers: &mut HeaderMap, Status { state, reason, .. }: &Status, is_in_body: bool) {
    headers.insert(
        HeaderName::from_static(VIEW_STATE),
        HeaderValue::from_static(state.name()),
    );
    let caveats = HeaderValue::try_from(reason.caveats.to_string())
        .ok()
        .filter(|codes| !codes.is_empty());
    headers.extend(caveats.map(|codes| (HeaderName::from_static(VIEW_CAVEATS), codes)));
    let words = (!is_in_body)
        .then(|| HeaderValue::try_from(&*reason.text).ok())
        .flatten();
    headers.extend(words.map(|words| (HeaderName::from_static(VIEW_STATE_REASON), words)));
}

impl http_body::Body for Pump {
    type Data = Bytes;
    type Error = ReplyError;

    /// After an error hyper closes the connection without the last chunk, which clients report.
    fn poll_frame(
        self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, ReplyError>>> {
        self.get_mut().poll_chunk(context).map_ok(Frame::data)
    }
}

/// A body that counts its request when it ends.
pub struct Metered {
    pub body: Body,
    pub daemon: Arc<Daemon>,
    pub route: &'static str,
    pub status: u16,
    pub started: Instant,
    pub bytes: u64,
    /// The share of the lists that its request had in its body.
    pub _lists: Option<Arc<Permit>>,
    /// Its place among the replies about the past.
    pub _turn: Option<Arc<Turn>>,
}

impl http_body::Body for Metered {
    type Data = Bytes;
    type Error = axum::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context<'_>,
    ) -> Poll<Option<Result<Frame<Bytes>, axum::Error>>> {
        let polled = Pin::new(&mut self.body).poll_frame(context);
        if let Poll::Ready(Some(Ok(frame))) = &polled {
            self.bytes += frame.data_ref().map_or(0, Bytes::len) as u64;
        }
        polled
    }

    fn is_end_stream(&self) -> bool {
        self.body.is_end_stream()
    }

    fn size_hint(&self) -> SizeHint {
        self.body.size_hint()
    }
}

impl Drop for Metered {
    fn drop(&mut self) {
        self.daemon.counters.note_request(
            self.route,
            self.status,
            self.bytes,
            self.started.elapsed(),
        );
    }
}
