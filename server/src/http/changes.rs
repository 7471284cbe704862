//! The change feed. A follower is only a token: each round asks the one history what has changed since.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use bytes::Bytes;
use render::{Families, FeedStyle, Format, Progress, ReplyError, Request, Style, Subject};
use rib::{Afi, Token};
use tokio::sync::watch;
use tokio::time::{Instant, sleep_until};

use super::error::ApiError;
use super::{Access, Answer, Call, body, token, typed};
use crate::daemon::{Daemon, Phase, StopSignal};
use crate::params::{FEED_FORMAT, FOLLOW, SINCE};
use crate::pump::{Pump, spare};
use crate::replies::{Busy, Client, Permit, Prepared};

pub const EVENTS: &str = "text/event-stream";
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The least time between rounds, in which changes gather.
const PAUSE: Duration = Duration::from_millis(5);

/// A client's place in the feed.
struct Place {
    daemon: Arc<Daemon>,
    request: Request,
    afi: Afi,
    /// `None` is the present.
    token: Option<Token>,
    as_events: bool,
}

impl Place {
    fn style(&self, token: Token, quiet: bool) -> FeedStyle {
        FeedStyle { token: token::spell(&self.daemon, token), as_events: self.as_events, quiet }
    }

    /// The changes up to now, to which the place moves. If it is `quiet`, no changes give no line at all.
    fn advance(&mut self, quiet: bool) -> Result<Prepared, ApiError> {
        let (snapshots, token, delta) = self.daemon.read(|rib| {
            let snapshots = self.request.snapshots(rib)?;
            let present = snapshots[0].token(self.afi);
            let delta = rib.delta(&snapshots[0], self.afi, self.token.unwrap_or(present)).map_err(ReplyError::from)?;
            rib.issue_token(&snapshots[0], self.afi);
            Ok::<_, ApiError>((snapshots, present, delta))
        })?;
        self.token = Some(token);
        let reply = render::changes(&self.request, snapshots[0].clone(), self.afi, delta, self.style(token, quiet));
        Ok(Prepared::walk(reply, Format::Ndjson, &snapshots[0], self.afi))
    }
}

struct Follower {
    place: Place,
    client: Arc<Client>,
    /// Its request's headers, which must go on passing.
    credentials: (Arc<Access>, HeaderMap),
    changed: watch::Receiver<()>,
    stop: StopSignal,
    /// The round that is still to begin, and the one whose rest is being sent.
    rounds: (Option<Prepared>, Option<Pump>),
    last_round: Instant,
    last_line: Instant,
    has_ended: bool,
    _permit: Permit,
}

impl Follower {
    /// Waits for a change or the next heartbeat. `None` if the daemon stops.
    async fn next_round(&mut self) -> Option<Result<Prepared, ApiError>> {
        sleep_until(self.last_round + PAUSE).await;
        tokio::select! {
            biased;
            () = self.stop.reached(Phase::Draining) => return None,
            _ = self.changed.changed() => {}
            () = sleep_until(self.last_line + HEARTBEAT) => {}
        }
        self.last_round = Instant::now();
        let (access, headers) = &self.credentials;
        Some(
            access
                .latest()
                .check_token(headers)
                .and_then(|()| self.place.advance(self.last_line.elapsed() < HEARTBEAT)),
        )
    }

    async fn next_chunk(&mut self) -> Option<Result<Bytes, ReplyError>> {
        while !self.has_ended {
            if let Some(pump) = &mut self.rounds.1 {
                match poll_fn(|context| pump.poll_chunk(context)).await {
                    None => self.rounds.1 = None,
                    chunk => return chunk,
                }
            }
            let mut round =
                match if let Some(first) = self.rounds.0.take() { Ok(first) } else { self.next_round().await? } {
                    Ok(round) => round,
                    Err(ApiError(_, cause)) => {
                        self.has_ended = true;
                        return Some(Ok(self.place.style(self.place.token?, false).reset(&cause).into()));
                    }
                };
            let mut first = spare::take();
            match round.reply.fill(&mut first) {
                Err(error) => return Some(Err(error)),
                Ok(Progress::More) => {
                    let reply = self.place.daemon.replies.watch(round.reply, round.footprint, &self.client, None);
                    self.rounds.1 = Some(Pump::new(reply, first));
                }
                Ok(Progress::Done) => {
                    let lines = Bytes::copy_from_slice(&first);
                    spare::give_back(first);
                    if !lines.is_empty() {
                        self.last_line = Instant::now();
                        return Some(Ok(lines));
                    }
                }
            }
        }
        None
    }
}

fn since(call: &Call<'_>) -> Result<Option<Token>, ApiError> {
    // A browser that reconnects repeats its URL, and says in a header how far it had come.
    let resumed = call.headers.get("last-event-id").and_then(|id| token::parse(id.to_str().ok()?));
    match resumed.or(call.params.parsed(SINCE, token::parse)?) {
        Some((run, _)) if run != call.daemon.run_id => Err(ApiError(
            StatusCode::GONE,
            "since: the token is from another run of the daemon; start again from a dump".into(),
        )),
        known => Ok(known.map(|(_, token)| token)),
    }
}

pub fn answer(call: &Call<'_>) -> Answer {
    let (daemon, limits, follows) = (call.daemon, &call.settings.limits, call.params.switch(FOLLOW)?);
    let mut request = Request {
        format: Format::Ndjson,
        ..Request::new(Families::Bare(call.afi), Subject::Routes(None, Style::Plain))
    };
    call.params.apply_but_format(&mut request, limits.max_pattern)?;
    call.params.check_match()?;
    let named = call
        .params
        .parsed(FEED_FORMAT, |name| ["ndjson", "sse"].into_iter().position(|one| one.eq_ignore_ascii_case(name)))?;
    let as_events = named
        .map_or_else(|| call.header_items(header::ACCEPT).any(|kind| kind.starts_with(EVENTS)), |place| place == 1);
    let mut place = Place { daemon: daemon.clone(), request, afi: call.afi, token: since(call)?, as_events };
    if place.token.is_none() && !follows {
        return Err(SINCE
            .refuse("give the token in the ETag of a dump, or follow=true to begin at the present")
            .into());
    }
    // Later rounds go on if the ROAs expire, but a filter that can never match is refused.
    daemon.snapshots(&place.request, None)?;
    let changed = daemon.changed.subscribe();
    let first = place.advance(false)?;
    let mut response = if follows && call.method != Method::HEAD {
        let _permit = daemon.replies.followers.take(1, limits.max_followers).ok_or(Busy(
            limits.max_followers,
            "followers",
            "max-followers",
        ))?;
        let (client, stop, now) = (call.client.clone(), daemon.stop_signal(), Instant::now());
        let follower = Follower {
            place,
            client,
            credentials: (call.access.clone(), call.headers.clone()),
            changed,
            stop,
            rounds: (Some(first), None),
            last_round: now,
            last_line: now,
            has_ended: false,
            _permit,
        };
        let chunks =
            futures_util::stream::unfold(follower, async |mut follower| Some((follower.next_chunk().await?, follower)));
        typed(body::NDJSON, Body::from_stream(chunks))
    } else {
        body::send(call, first, None)?
    };
    if as_events {
        response.headers_mut().insert(header::CONTENT_TYPE, HeaderValue::from_static(EVENTS));
    }
    response.headers_mut().insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    Ok(response)
}
