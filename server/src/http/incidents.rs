//! The route that lists incidents.

use std::sync::Arc;

use alerts::ReplayError;
use axum::http::StatusCode;
use query::ReplyError;

use super::error::ApiError;
use super::{Answer, Call, body};
use crate::alerting::{self, IncidentsError};

pub async fn list(call: &Call<'_>) -> Answer {
    let request = call.params.incidents()?;
    if request.times.is_none() {
        return body::send(
            call,
            alerting::list(call.daemon, &call.settings, &request, &|| false)?,
            None,
        );
    }
    let daemon = call.daemon.clone();
    let settings = call.settings.clone();
    // A client that leaves drops this future, and with it the last strong reference.
    let awaited = Arc::new(());
    let waiter = Arc::downgrade(&awaited);
    let replay =
        move || alerting::list(&daemon, &settings, &request, &|| waiter.strong_count() == 0);
    let prepared = tokio::task::spawn_blocking(replay)
        .await
        .or(Err(ReplyError::Stopped))??;
    body::send(call, prepared, None)
}

impl From<IncidentsError> for ApiError {
    fn from(error: IncidentsError) -> ApiError {
        let status = match error {
            IncidentsError::Replay(ReplayError::Refused(refusal)) => return refusal.into(),
            IncidentsError::Off
            | IncidentsError::NoFeed
            | IncidentsError::NoRoas
            | IncidentsError::Replay(ReplayError::TooMuch) => StatusCode::BAD_REQUEST,
            IncidentsError::Starting | IncidentsError::Replay(_) => StatusCode::SERVICE_UNAVAILABLE,
        };
        ApiError(status, error.to_string())
    }
}
