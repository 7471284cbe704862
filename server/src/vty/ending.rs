//! The bytes that end a reply.

use crate::command::Failure;

/// Returns the status. vtysh takes a closed socket for success, so a failure must be said.
pub fn end_reply(output: &mut Vec<u8>, outcome: Result<u8, Failure>) -> u8 {
    let status = outcome.unwrap_or_else(|failure| {
        output.extend_from_slice(failure.for_vty().as_bytes());
        failure.status as u8
    });
    output.extend_from_slice(&[0, 0, 0, status]);
    status
}
