//! The routes about the daemon itself.

use axum::http::{HeaderValue, StatusCode, header};
use render::{Format, Refusal};
use rib::{Afi, Completeness, Prefix, Rib};
use serde_json::{Value, json};

use super::error::ApiError;
use super::{Answer, Call, JSON, body, typed};
use crate::params::{COVERING, SYNCED, VIEW};
use crate::replies::Prepared;

pub fn health(_: &Call<'_>) -> Answer {
    Ok(typed(JSON, "{\"status\":\"ok\"}\n"))
}

/// The worst state among the views that some source is expected to fill.
fn worst_state(rib: &Rib, speaks_bgp: bool) -> Completeness {
    let views = rib.awaited(speaks_bgp).map(|id| rib.view(id));
    views.map(|view| view.state().0).max().unwrap_or(Completeness::Loading)
}

pub fn readiness(call: &Call<'_>) -> Answer {
    let (must_be_synced, name) = (call.params.switch(SYNCED)?, call.params.one(VIEW)?);
    let unready = |cause: String| Err(ApiError(StatusCode::SERVICE_UNAVAILABLE, cause));
    if !call.daemon.is_ready() {
        return unready("the table is still loading".into());
    }
    let (state, is_sweeping) = call.daemon.read(|rib| {
        let named = |name| rib.select(name).map(|view| rib.view(view.id()).state().0);
        (name.map_or_else(|| Some(worst_state(rib, call.settings.speaks_bgp())), named), rib.needs_sweep())
    });
    match state {
        None => Err(Refusal::NoSuchView(name.unwrap_or_default().into()).into()),
        Some(state) if must_be_synced && state != Completeness::Synced => {
            unready(format!("a view is {}; /bgp/views says which", state.name()))
        }
        _ if must_be_synced && is_sweeping => unready("old paths are being removed or validated again".into()),
        _ => Ok(typed(JSON, "{\"status\":\"ready\"}\n")),
    }
}

pub fn metrics(call: &Call<'_>) -> Answer {
    let (reply, footprint) = crate::metrics::reply(call.daemon);
    let mut response = body::send(call, Prepared { footprint, ..Prepared::light(reply, Format::Text) }, None)?;
    response
        .headers_mut()
        .insert(header::CONTENT_TYPE, HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"));
    Ok(response)
}

pub fn rpki(call: &Call<'_>) -> Answer {
    const MOST_LISTED: usize = 1000;
    let prefix = call.params.parsed(COVERING, |text| text.parse::<Prefix>().ok())?;
    let (roas, status) = (call.daemon.read(|rib| rib.roas().cloned()), call.daemon.rpki.lock().clone());
    let counts: Value =
        Afi::ALL.into_iter().map(|afi| (afi.keyword(), roas.as_ref().map_or(0, |roas| roas.count(afi)))).collect();
    let mut document = json!({"loaded": roas.is_some(), "vrps": counts, "updated": status.updated, "expired": status.expired, "lastError": status.error});
    if let Some(prefix) = prefix {
        let covering = roas.iter().flat_map(|roas| roas.covering(prefix)).take(MOST_LISTED);
        document["roas"] = covering
            .map(|vrp| json!({"prefix": vrp.prefix().to_string(), "maxLength": vrp.max_length, "asn": vrp.asn}))
            .collect();
    }
    Ok(super::json(&document))
}
