//! The routes about the daemon itself.

use axum::http::{HeaderValue, StatusCode, header};
use query::{Format, Refusal};
use rib::{Afi, Aspect, Catalog, Completeness, Prefix, ViewId};
use serde_json::{Value, json};

use super::error::ApiError;
use super::{Answer, Call, JSON, body, typed};
use crate::metrics::PeerDetail;
use crate::params::{COVERING, PEER_METRICS, SYNCED, VIEW};
use crate::replies::Prepared;
use crate::watches::Reading;

pub fn health(_: &Call<'_>) -> Answer {
    Ok(typed(JSON, "{\"status\":\"ok\"}\n"))
}

/// Why the views that a request is about are not synced, if they are not.
fn why_unsynced(
    catalog: &Catalog,
    name: Option<&str>,
    speaks_bgp: bool,
) -> Result<Option<String>, Refusal> {
    let views: Vec<ViewId> = match name {
        None | Some("all") => catalog.awaited(speaks_bgp).collect(),
        // A router's best paths are as good as its Loc-RIB.
        Some(name) => {
            let selection = catalog
                .select(name)
                .ok_or_else(|| Refusal::NoSuchView(name.into()))?;
            catalog
                .snapshot_of(selection, Aspect::Routes)
                .views()
                .collect()
        }
    };
    let Some(worst) = views
        .into_iter()
        .map(|id| catalog.view(id))
        .max_by_key(|view| view.status().state)
    else {
        return Ok(Some("a view is loading: no source has sent a table".into()));
    };
    // This route needs no token, so it names no view or peer.
    Ok(match worst.status().state {
        Completeness::Synced => catalog
            .is_sweeping()
            .then(|| "old paths are being checked or validated again".into()),
        state => Some(format!(
            "a view is {}; /bgp/views says which, and why",
            state.name()
        )),
    })
}

/// The same for the kernel's tables.
fn why_mirror_unsynced(call: &Call<'_>) -> Option<String> {
    let states = call
        .daemon
        .mirrors
        .snapshots(&call.settings)
        .into_iter()
        .map(|(_, mirror)| mirror.status.state);
    let worst = states
        .max()
        .filter(|&state| state != Completeness::Synced)?;
    Some(format!(
        "a kernel table is {}; /kernel/status says which, and why",
        worst.name()
    ))
}

pub fn readiness(call: &Call<'_>) -> Answer {
    let (must_be_synced, name) = (call.params.switch(SYNCED)?, call.params.one(VIEW)?);
    let unready = |cause: String| Err(ApiError(StatusCode::SERVICE_UNAVAILABLE, cause));
    if !call.daemon.is_ready() {
        return unready("the table is still loading".into());
    }
    let of_views = why_unsynced(&call.daemon.catalog(), name, call.settings.speaks_bgp())?;
    match of_views.or_else(|| why_mirror_unsynced(call).filter(|_| name.is_none())) {
        Some(cause) if must_be_synced => unready(cause),
        _ => Ok(typed(JSON, "{\"status\":\"ready\"}\n")),
    }
}

pub fn metrics(call: &Call<'_>) -> Answer {
    let reply = crate::metrics::reply(
        call.daemon,
        call.params.parsed(PEER_METRICS, PeerDetail::named)?,
    );
    let mut response = body::send(call, Prepared::light(reply, Format::Text), None)?;
    response.headers_mut().insert(
        header::CONTENT_TYPE,
        HeaderValue::from_static("text/plain; version=0.0.4; charset=utf-8"),
    );
    Ok(response)
}

pub fn rpki(call: &Call<'_>) -> Answer {
    const MOST_LISTED: usize = 1000;
    let prefix = call
        .params
        .parsed(COVERING, |text| text.parse::<Prefix>().ok())?;
    let (roas, status) = (call.daemon.rib.roas(), call.daemon.rpki.lock().clone());
    let counts: Value = Afi::ALL
        .into_iter()
        .map(|afi| {
            (
                afi.keyword(),
                roas.as_ref().map_or(0, |roas| roas.count(afi)),
            )
        })
        .collect();
    let mut document = json!({"loaded": roas.is_some(), "vrps": counts, "updated": status.updated, "expired": status.expired, "lastError": status.error});
    let catalog = call.daemon.catalog();
    let aspas = catalog.verifier().aspas.as_ref();
    document["aspas"] = aspas.map(|aspas| aspas.customers()).into();
    if let Some(prefix) = prefix {
        let covering = roas
            .iter()
            .flat_map(|roas| roas.covering(prefix))
            .take(MOST_LISTED);
        document["roas"] = covering
            .map(|vrp| json!({"prefix": vrp.prefix().to_string(), "maxLength": vrp.max_length, "asn": vrp.asn}))
            .collect();
    }
    Ok(super::json(&document))
}

pub fn watches(call: &Call<'_>) -> Answer {
    let describe = |reading: Reading| {
        json!({
            "name": reading.watch.name,
            "family": reading.watch.family().keyword(),
            "filter": reading.watch.filter,
            "paths": reading.count.map(|count| count.paths),
            "prefixes": reading.count.map(|count| count.prefixes),
            "listedPrefixes": reading.watch.listed,
            "entered": reading.entered,
            "viewState": reading.state.name(),
            "viewStateReason": reading.reason.text,
            "viewCaveats": reading.reason.caveats.codes(),
        })
    };
    Ok(super::json(
        &json!({"watches": Value::from_iter(call.daemon.watches().into_iter().map(describe))}),
    ))
}
