//! What all listeners share.

use std::time::Duration;

use tracing::warn;

/// Waits out a failure to accept, which is usually a lack of file descriptors.
pub async fn survive_accept_error(error: std::io::Error) {
    if error.kind() != std::io::ErrorKind::ConnectionAborted {
        warn!("cannot accept a connection: {error}");
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}
