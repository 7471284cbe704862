//! Errors as clients see them: a status and `{"error":"..."}`.

use axum::extract::rejection::PathRejection;
use axum::http::{StatusCode, header};
use axum::response::{IntoResponse, Response};
use render::{Refusal, ReplyError};

pub const JSON: &str = "application/json";

#[derive(Debug)]
pub struct ApiError(pub StatusCode, pub String);

impl ApiError {
    pub fn bad_request(cause: impl Into<String>) -> ApiError {
        ApiError(StatusCode::BAD_REQUEST, cause.into())
    }
}

impl IntoResponse for ApiError {
    fn into_response(self) -> Response {
        (self.0, [(header::CONTENT_TYPE, JSON)], format!("{}\n", serde_json::json!({"error": self.1}))).into_response()
    }
}

impl From<Refusal> for ApiError {
    fn from(refusal: Refusal) -> ApiError {
        ApiError(StatusCode::NOT_FOUND, refusal.to_string())
    }
}

impl From<ReplyError> for ApiError {
    fn from(error: ReplyError) -> ApiError {
        ApiError::bad_request(error.to_string())
    }
}

impl From<PathRejection> for ApiError {
    fn from(rejection: PathRejection) -> ApiError {
        ApiError::bad_request(rejection.body_text())
    }
}
