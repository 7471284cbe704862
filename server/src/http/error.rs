//! Errors as clients see them: a status and `{"error":"..."}`.

use axum::http::{HeaderValue, StatusCode, header};
use axum::response::{IntoResponse, Response};
use query::{Refusal, ReplyError};

use crate::command::Cause;
use crate::kernel::KernelError;
use crate::params::BadParam;
use crate::replies::Busy;

#[derive(Debug)]
pub struct ApiError(pub StatusCode, pub String);

impl ApiError {
    pub fn caused(cause: Cause, message: String) -> ApiError {
        let status = match cause {
            Cause::Mistake => StatusCode::BAD_REQUEST,
            Cause::NotFound => StatusCode::NOT_FOUND,
            Cause::NotKnown => StatusCode::CONFLICT,
            Cause::Busy => StatusCode::SERVICE_UNAVAILABLE,
        };
        ApiError(status, message)
    }

    pub fn bad_request(cause: impl Into<String>) -> ApiError {
        ApiError(StatusCode::BAD_REQUEST, cause.into())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        let mut response = super::json(&serde_json::json!({"error": self.1}));
        *response.status_mut() = self.0;
        let advice = match self.0 {
            StatusCode::SERVICE_UNAVAILABLE => Some((header::RETRY_AFTER, "1")),
            StatusCode::UNAUTHORIZED => Some((header::WWW_AUTHENTICATE, "Bearer")),
            _ => None,
        };
        response
            .headers_mut()
            .extend(advice.map(|(name, value)| (name, HeaderValue::from_static(value))));
        response
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> ApiError {
        let status = match refusal {
            Refusal::NoRoas
            | Refusal::NotVerified(_)
            | Refusal::NotValidated(_)
            | Refusal::NoArchive
            | Refusal::TooManyViews(_) => StatusCode::BAD_REQUEST,
            Refusal::NotArchived(_) | Refusal::NoRouters => StatusCode::CONFLICT,
            Refusal::ArchiveBusy(_) => StatusCode::SERVICE_UNAVAILABLE,
            Refusal::NoSuchView(_)
            | Refusal::NoSuchViewThen(_)
            | Refusal::NoSuchPeer(_)
            | Refusal::NoRoute(..) => StatusCode::NOT_FOUND,
            Refusal::SeveralRouters(_)
            | Refusal::SharedName(_)
            | Refusal::UnknownRoutes { .. }
            | Refusal::UnknownOwnRoutes(_) => StatusCode::CONFLICT,
        };
        ApiError(status, refusal.to_string())
    }
}

impl From<KernelError> for ApiError {
    fn from(error: KernelError) -> ApiError {
        ApiError::caused(error.cause(), error.to_string())
    }
}

impl From<ReplyError> for ApiError {
    fn from(error: ReplyError) -> ApiError {
        let status = match error {
            ReplyError::Pattern(_) => return ApiError::bad_request(format!("as-path: {error}")),
            ReplyError::TooManyGroups(_) => StatusCode::BAD_REQUEST,
            ReplyError::Expired(_) => {
                return ApiError(
                    StatusCode::GONE,
                    format!("since: {error}; start again from a dump"),
                );
            }
            _ => StatusCode::SERVICE_UNAVAILABLE,
        };
        ApiError(status, error.to_string())
    }
}

impl From<BadParam> for ApiError {
    fn from(BadParam(cause): BadParam) -> ApiError {
        ApiError::bad_request(cause)
    }
}

impl From<Busy> for ApiError {
    fn from(busy: Busy) -> ApiError {
        ApiError(StatusCode::SERVICE_UNAVAILABLE, busy.to_string())
    }
}
