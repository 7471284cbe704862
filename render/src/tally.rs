//! The reply that only counts.

use rib::Count;

use crate::json::Json;
use crate::reply::Reply;
use crate::source::Source;

/// `{"prefixes":N,"paths":N}`.
pub(crate) fn count(source: Source) -> Box<dyn Reply> {
    source.tallied(|out, _, count: &Count| {
        let json = &mut Json::new(out);
        fields!(json.begin_object(), "prefixes": count.prefixes);
        fields!(json, "paths": count.paths);
        json.end_object().newline();
    })
}
