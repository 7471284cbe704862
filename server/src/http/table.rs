//! The routes that turn a URL into a request about the table.

use axum::http::{HeaderValue, Method, StatusCode, header};
use axum::response::IntoResponse;
use query::{Families, PageSearch, Request, Style, Subject};
use rib::{Destination, Family, Prefix, Reach, Wanted};

use super::error::ApiError;
use super::{Answer, Call, body, token};
use crate::command;
use crate::params::{AFTER, COMMAND, COUNT, GROUP_BY, Params};
use crate::replies::{Busy, Prepared, Work};

fn request(call: &Call<'_>, families: Families, subject: Subject) -> Result<Request, ApiError> {
    let mut request = Request::new(families, subject);
    call.params.apply(&mut request, &call.settings.limits)?;
    Ok(request)
}

/// A reply that lists no routes.
pub fn document(call: &Call<'_>, families: Families, subject: Subject) -> Answer {
    let mut request = request(call, families, subject)?;
    let snapshots = call.daemon.snapshots_for_document(&mut request)?;
    body::send(call, Prepared::new(&request, snapshots)?, None)
}

pub async fn list(call: &Call<'_>, style: Style) -> Answer {
    versioned(
        call,
        request(
            call,
            Families::Bare(call.family),
            Subject::Routes(None, style),
        )?,
    )
    .await
}

/// The routes of every family. FRR's formats have them in `show bgp all`.
pub async fn list_all(call: &Call<'_>) -> Answer {
    if !call.params.has(GROUP_BY) && !call.params.switch(COUNT)? {
        call.params.sink()?;
    }
    call.params.check_family_of_page(call.families)?;
    let mut request = Request::from(query::Selection::new(call.families));
    call.params.apply(&mut request, &call.settings.limits)?;
    versioned(call, request).await
}

/// The prefix or address after `/route/`, and how it selects. `root` is the first word of the path.
pub fn target(call: &Call<'_>, root: &str) -> Result<(Reach, Vec<Prefix>), ApiError> {
    let target = call.target.trim();
    let prefix: Prefix = target
        .parse()
        .map_err(|error| ApiError::bad_request(format!("{target:?}: {error}")))?;
    let afi = prefix.afi();
    if !call.family.holds(afi) {
        return Err(ApiError::bad_request(format!(
            "{target} is {afi}; ask /{root}/{}/route/",
            call.family.twin_in(afi).keyword()
        )));
    }
    Ok((
        if target.contains('/') {
            Reach::Exact
        } else {
            Reach::Longest
        },
        vec![prefix],
    ))
}

pub async fn route(call: &Call<'_>) -> Answer {
    let prefixes = target(call, "bgp")?;
    let mut request = request(call, Families::Bare(call.family), Subject::Route)?;
    request.selection.query.prefixes = Some(prefixes);
    versioned(call, request).await
}

pub fn locate(call: &Call<'_>) -> Answer {
    let (mut request, target) = (
        request(call, Families::Bare(Family::Evpn), Subject::Location)?,
        call.target.trim(),
    );
    match (target.parse(), target.parse()) {
        (Ok(address), _) => {
            request.selection.query.prefixes = Some((Reach::Exact, vec![Prefix::host(address)]))
        }
        (_, Ok(mac)) => request.selection.query.keys.macs = vec![mac],
        _ => {
            return Err(ApiError::bad_request(format!(
                "{target:?} is neither a MAC nor an IPv4 or IPv6 address"
            )));
        }
    }
    body::send(
        call,
        Prepared::new(&request, call.daemon.snapshots(&request)?)?,
        None,
    )
}

/// The same URL with other parameters, as the link to the next page. It has no path, since a proxy may have shortened ours.
pub fn link(params: &Params<'_>) -> Option<HeaderValue> {
    format!("<?{}>; rel=\"next\"", params.query())
        .try_into()
        .ok()
}

/// That for the page after `last`.
pub fn next_link(call: &Call<'_>, last: Destination, request: &Request) -> Option<HeaderValue> {
    link(&call.to_link().with_fixed_times(request).with(AFTER, last))
}

/// A list of routes, with the version that it shows and a link to its next page.
async fn versioned(call: &Call<'_>, mut request: Request) -> Answer {
    let snapshots = call
        .daemon
        .versioned_snapshots(&request, Wanted::Tokens(call.families.list()))?;
    let tag = token::etag(call.daemon, &snapshots, call.families);
    let is_it = |known: &str| {
        tag.as_ref()
            .is_some_and(|tag| known.trim_start_matches("W/") == &tag[2..] || known == "*")
    };
    let is_known = call.header_items(header::IF_NONE_MATCH).any(is_it);
    let mut link = None;
    let mut permit = None;
    if request.selection.query.limit.is_some() && call.method != Method::HEAD && !is_known {
        let search;
        (search, permit) = body::finish(
            call,
            PageSearch::new(&request.selection, snapshots.clone())?,
            PageSearch::step,
        )
        .await?;
        link = search
            .next_after()
            .and_then(|last| next_link(call, last, &request));
        search.narrow(&mut request.selection);
    }
    let prepared = Prepared::new(&request, snapshots)?;
    let mut response = if is_known {
        (StatusCode::NOT_MODIFIED, [body::VARY]).into_response()
    } else {
        body::send_when_sure(call, prepared, permit).await?
    };
    let headers = [
        (header::ETAG, tag.and_then(|tag| tag.try_into().ok())),
        (header::LINK, link),
    ];
    response.headers_mut().extend(
        headers
            .into_iter()
            .filter_map(|(name, value)| Some((name, value?))),
    );
    Ok(response)
}

pub async fn show(call: &Call<'_>) -> Answer {
    let line = call.params.one(COMMAND)?.filter(|line| !line.is_empty());
    let line =
        line.ok_or_else(|| COMMAND.refuse("give a command, as in /show?cmd=show+bgp+summary"))?;
    let prepared = command::execute(call.daemon, &call.settings.limits, line, Some(&call.params));
    let prepared = prepared.map_err(|failure| ApiError::caused(failure.cause, failure.message))?;
    if prepared.work != Work::Light && call.client.is_extra {
        return Err(Busy::connections(&call.settings.limits).into());
    }
    body::send_when_sure(call, prepared, None).await
}
