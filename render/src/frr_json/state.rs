//! The keys that FRR's documents do not have: how far a table can be trusted, and where its next page begins.

use query::paths::Context;
use rib::{Snapshot, Status};

use crate::json::{Json, Plain, Value, Word};

/// The members that FRR lacks, which keep a partial or made-up table from passing for the real one.
pub(super) fn view_state(json: &mut Json<'_>, snapshot: &Snapshot, status: &Status) {
    json.status(status);
    fields!(json, "synthetic": snapshot.info().synthetic.then_some(true));
}

/// The same, and who chose the best paths.
pub(super) fn table_state(
    json: &mut Json<'_>,
    Context {
        snapshot, family, ..
    }: &Context,
) {
    view_state(json, snapshot, &query::status(snapshot, *family));
    fields!(json, "bestPathSource": Word(if snapshot.follows_loc_rib(*family) { "loc-rib" } else { "computed" }));
}

/// What the next page comes after, if there is one.
pub(super) fn next_after(context: &Context) -> Option<impl Value> {
    context
        .next_after
        .map(|last| Plain(move |out| query::text::push_formatted(out, format_args!("{last}"))))
}
