//! The replies about a host's forwarding tables, as zebra gives them.

mod diff;
mod flat;
mod json;
mod listing;
mod request;
pub mod spelling;
mod summary;
mod text;

pub use diff::diff;
pub use flat::Column;
pub use listing::next_after;
pub use request::{Mirror, ProtocolChoice, Refusal, Request, Subject, TableChoice, VrfChoice};

use self::listing::{Counter, listing};
use crate::pretty::Pretty;
use crate::sinks;
use query::reply::Reply;
use query::{Dialect, Format, Shape};

/// The reply to any request but one for differences, given the time in seconds since 1970.
pub fn respond(request: &Request, mirror: Mirror, now: u32) -> Result<Box<dyn Reply>, Refusal> {
    let sections = request.sections(&mirror)?;
    let is_json = request.format == Format::Json;
    Ok(match request.subject {
        // Zeros would pass for counts.
        Subject::Summary | Subject::Vrfs if !mirror.is_read => return Err(mirror.unread()),
        _ if (request.count || request.grouping.is_some()) && !mirror.is_read => {
            return Err(mirror.unread());
        }
        Subject::Vrfs => summary::vrfs(&mirror)?,
        Subject::Summary if is_json => {
            Box::new(Pretty::new(summary::json(request, mirror, sections)))
        }
        Subject::Summary => summary::text(request, mirror, sections),
        _ if request.count => listing(request, mirror, sections, now, Counter::default()),
        Subject::Route if !listing::finds_any(request, &mirror, &sections) => {
            return Err(request.no_route(&mirror));
        }
        Subject::Route if is_json => {
            let layout = json::Routes::new(request, sections.len());
            Box::new(Pretty::new(listing(request, mirror, sections, now, layout)))
        }
        Subject::Route if request.format == Format::Text => {
            listing(request, mirror, sections, now, text::Entries)
        }
        _ => match request.format.shape() {
            Shape::Lines(sink) if let Some(grouping) = &request.grouping => flat::Routes {
                request,
                mirror,
                sections,
            }
            .grouped(grouping, sink),
            Shape::Lines(sink) => sinks::write(
                sink,
                flat::Routes {
                    request,
                    mirror,
                    sections,
                },
            ),
            Shape::Document(Dialect::Text) => {
                listing(request, mirror, sections, now, text::Routes::new(request))
            }
            // No parameter asks the kernel for MRT.
            Shape::Document(Dialect::Json) | Shape::Mrt => {
                let layout = json::Routes::new(request, sections.len());
                listing(request, mirror, sections, now, layout)
            }
        },
    })
}
