//! The change feed. A follower is only the snapshot of its last round, which the next is compared with.

use std::future::poll_fn;
use std::sync::Arc;
use std::time::Duration;

use axum::body::Body;
use axum::http::{HeaderMap, HeaderValue, Method, StatusCode, header};
use bytes::Bytes;
use query::feed::{Tables, Token};
use query::{Column, Format, Progress, Reply, ReplyError, Request, Selection};
use render::FeedStyle;
use rib::{Reach, Snapshots, Subscription, Wanted};
use tokio::time::{Instant, sleep_until};

use super::error::ApiError;
use super::{Access, Answer, Call, body, token, typed};
use crate::daemon::{Daemon, Phase, StopSignal};
use crate::params::{FEED_FORMAT, FIELDS, FOLLOW, MATCH, SINCE};
use crate::pump::{Pump, spare};
use crate::replies::{Busy, Client, Permit, Prepared};

pub const EVENTS: &str = "text/event-stream";
const HEARTBEAT: Duration = Duration::from_secs(5);
/// The least time between rounds, in which changes gather.
const PAUSE: Duration = Duration::from_millis(5);

/// A round that takes longer than this is no work for a thread that serves sockets.
const LIGHT_ROUND: Duration = Duration::from_micros(300);
/// After a round, a follower rests this many times as long as its start took.
const REST_FACTOR: u32 = 8;

/// A client's place in the feed.
struct Place {
    daemon: Arc<Daemon>,
    request: Request,
    columns: Option<Vec<Column>>,
    /// What it has been told so far.
    told: Tables,
    as_events: bool,
}

impl Place {
    fn style(&self, quiet: bool) -> FeedStyle {
        FeedStyle {
            token: token::spell(&self.daemon, self.told.token),
            as_events: self.as_events,
            quiet,
        }
    }

    /// The changes up to `present`, to which the place moves. If it is `quiet`, no changes give no line at all.
    fn advance_to(&mut self, present: &Snapshots, quiet: bool) -> Result<Prepared, ApiError> {
        let selection = &self.request.selection;
        let old = std::mem::replace(&mut self.told, Tables::new(present, selection.families));
        let shows_aspa = self
            .columns
            .iter()
            .flatten()
            .any(|column| column.is_of_aspa());
        if shows_aspa || selection.query.filter.reads_aspa() {
            let alike = self.told.check_verified_alike(old.token);
            alike.map_err(ReplyError::from)?;
        }
        let status = selection.status(present, query::status);
        let reply = render::changes(
            selection,
            self.columns.as_deref(),
            [&old, &self.told],
            status.clone(),
            self.style(quiet),
        );
        Ok(Prepared::walk(
            reply.map_err(ReplyError::from)?,
            Format::Ndjson,
            status,
        ))
    }

    fn advance(&mut self, quiet: bool) -> Result<Prepared, ApiError> {
        // Later rounds go on if the ROAs expire, so the filter is not checked again.
        let wanted = Wanted::Tokens(self.request.selection.families.list());
        let present = self.request.snapshots_with(&self.daemon.rib, wanted)?;
        self.advance_to(&present, quiet)
    }
}

struct Follower {
    place: Place,
    client: Arc<Client>,
    /// Its request's headers, which must go on passing.
    credentials: (Arc<Access>, HeaderMap),
    subscription: Subscription,
    stop: StopSignal,
    /// The first round, until it begins.
    first: Option<Prepared>,
    /// The rest of a long round.
    rest: Option<Pump>,
    last_round: Instant,
    /// How long the start of that took.
    last_cost: Duration,
    last_line: Instant,
    has_ended: bool,
    _permit: Permit,
}

impl Follower {
    /// Waits for a change or the next heartbeat. `None` if the daemon stops.
    async fn next_round(&mut self) -> Option<Result<Prepared, ApiError>> {
        sleep_until(self.last_round + PAUSE.max(self.last_cost * REST_FACTOR)).await;
        tokio::select! {
            biased;
            () = self.stop.reached(Phase::Draining) => return None,
            () = self.subscription.changed() => {}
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

    /// The first chunk of a round. After a costly round it is made on a render thread.
    async fn begin(&mut self, mut reply: Box<dyn Reply>) -> Result<Bytes, ReplyError> {
        let fill = move || {
            let (mut first, started) = (spare::take(), Instant::now());
            let progress = reply.fill(&mut first);
            (reply, first, progress, started.elapsed())
        };
        let is_light = self.last_cost < LIGHT_ROUND;
        let filled = if is_light {
            Ok(fill())
        } else {
            tokio::task::spawn_blocking(fill).await
        };
        let (reply, first, progress, cost) = filled.map_err(|_| ReplyError::Stopped)?;
        self.last_cost = cost;
        if progress? == Progress::More {
            self.rest = Some(Pump::new(
                self.place.daemon.replies.watch(reply, &self.client, None),
                first,
            ));
            return Ok(Bytes::new());
        }
        let lines = Bytes::copy_from_slice(&first);
        spare::give_back(first);
        Ok(lines)
    }

    async fn next_chunk(&mut self) -> Option<Result<Bytes, ReplyError>> {
        while !self.has_ended {
            if let Some(pump) = &mut self.rest {
                match poll_fn(|context| pump.poll_chunk(context)).await {
                    None => self.rest = None,
                    chunk => return chunk,
                }
            }
            let round = match self.first.take() {
                Some(first) => Ok(first),
                None => self.next_round().await?,
            };
            let lines = match round {
                Ok(round) => self.begin(round.reply).await,
                Err(ApiError(_, cause)) => {
                    self.has_ended = true;
                    Ok(self.place.style(false).reset(&cause).into())
                }
            };
            if !lines.as_ref().is_ok_and(Bytes::is_empty) {
                self.last_line = Instant::now();
                return Some(lines);
            }
        }
        None
    }
}

fn since(call: &Call<'_>) -> Result<Option<Token>, ApiError> {
    // A browser that reconnects repeats its URL, and says in a header how far it had come.
    let resumed = call
        .headers
        .get("last-event-id")
        .and_then(|id| token::parse(id.to_str().ok()?));
    match resumed.or(call.params.parsed(SINCE, token::parse)?) {
        Some((run, _)) if run != call.daemon.run_id => Err(ApiError(
            StatusCode::GONE,
            "since: the token is from another run of the daemon; start again from a dump".into(),
        )),
        known => Ok(known.map(|(_, token)| token)),
    }
}

pub fn answer(call: &Call<'_>) -> Answer {
    let daemon = call.daemon;
    let limits = &call.settings.limits;
    let follows = call.params.switch(FOLLOW)?;
    let mut selection = Selection::new(call.families);
    call.params.select(&mut selection, limits)?;
    let request = Request::from(selection);
    let columns = call.params.columns(FIELDS, Column::ALL)?;
    if call
        .families
        .list()
        .iter()
        .any(|family| family.has_distinguishers())
        && call.params.reach()? == Some(Reach::Longest)
    {
        return Err(MATCH
            .refuse("changes of a longest match are not told in each distinguisher; use shorter")
            .into());
    }
    let named = call.params.parsed(FEED_FORMAT, |name| {
        ["ndjson", "sse"]
            .into_iter()
            .position(|one| one.eq_ignore_ascii_case(name))
    })?;
    let as_events = named.map_or_else(
        || {
            call.header_items(header::ACCEPT)
                .any(|kind| kind.starts_with(EVENTS))
        },
        |place| place == 1,
    );
    let since = since(call)?;
    if since.is_none() && !follows {
        return Err(SINCE
            .refuse("give the token in the ETag of a dump, or follow=true to begin at the present")
            .into());
    }
    let subscription = daemon.rib.subscribe();
    let present = daemon.versioned_snapshots(&request, Wanted::Tokens(call.families.list()))?;
    let mut told = Tables::new(&present, call.families);
    if let Some(token) = since {
        told = told.rewound(token).map_err(ReplyError::from)?;
    }
    let mut place = Place {
        daemon: daemon.clone(),
        request,
        columns,
        told,
        as_events,
    };
    let first = place.advance_to(&present, false)?;
    let mut response = if follows && call.method != Method::HEAD {
        let _permit = daemon
            .replies
            .followers
            .take(1, limits.max_followers)
            .ok_or(Busy(limits.max_followers, "followers", "max-followers"))?;
        let now = Instant::now();
        let follower = Follower {
            place,
            client: call.client.clone(),
            credentials: (call.access.clone(), call.headers.clone()),
            subscription,
            stop: daemon.stop_signal(),
            first: Some(first),
            rest: None,
            last_cost: Duration::ZERO,
            last_round: now,
            last_line: now,
            has_ended: false,
            _permit,
        };
        let chunks = futures_util::stream::unfold(follower, async |mut follower| {
            Some((follower.next_chunk().await?, follower))
        });
        typed(body::NDJSON, Body::from_stream(chunks))
    } else {
        body::send(call, first, None)?
    };
    if as_events {
        response
            .headers_mut()
            .insert(header::CONTENT_TYPE, HeaderValue::from_static(EVENTS));
    }
    response
        .headers_mut()
        .insert(header::CACHE_CONTROL, HeaderValue::from_static("no-store"));
    // Or nginx would hold the lines back until it has a buffer full.
    response
        .headers_mut()
        .insert("x-accel-buffering", HeaderValue::from_static("no"));
    Ok(response)
}
