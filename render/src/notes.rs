//! The lines in which a text reply says how far it can be trusted.

use query::reply::written;
use rib::{Completeness, Reason, Status};

use crate::clock::push_date;

/// The lines of a text reply about the state of a `view` or a `table`.
pub(crate) fn write_status(out: &mut Vec<u8>, noun: &str, status: &Status) {
    if status.state == Completeness::Synced {
        return status
            .reason
            .caveats
            .iter()
            .for_each(|caveat| write_note(out, &caveat.into()));
    }
    let since = written(|out| push_date(out, status.since));
    line!(
        out,
        "% This {noun} is {} since {}: {}",
        status.state.name(),
        since.escape_ascii(),
        status.reason
    );
}

pub(crate) fn write_note(out: &mut Vec<u8>, doubt: &Reason) {
    line!(out, "% Note: {doubt}");
}
