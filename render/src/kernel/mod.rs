//! The replies about a host's forwarding tables, as zebra gives them.

mod column;
mod diff;
mod flat;
mod json;
mod listing;
mod mirror;
mod page;
mod question;
mod request;
mod row;
pub mod spelling;
mod summary;
mod text;

pub use column::Column;
pub use diff::diff;
pub use mirror::Mirror;
pub use page::PageSearch;
use query::Dialect;
use query::reply::Reply;
pub use question::{Differences, Listing, Question};
pub use request::{ProtocolChoice, Refusal, Request, TableChoice, VrfChoice};

use self::listing::{Counter, Routes};
use crate::pretty::Pretty;
use crate::sinks;

type Answer = Result<Box<dyn Reply>, Refusal>;

/// Zeros would pass for counts.
fn if_read(mirror: Mirror) -> Result<Mirror, Refusal> {
    if mirror.is_read {
        Ok(mirror)
    } else {
        Err(mirror.unread())
    }
}

/// The reply about the routes of a request, given the time in seconds since 1970.
pub fn routes(request: &Request, listing: &Listing, mirror: Mirror, now: u32) -> Answer {
    let mirror = match listing {
        Listing::Count | Listing::Groups(..) => if_read(mirror)?,
        Listing::Document(_) | Listing::Lines(..) => mirror,
    };
    let sections = request.sections(&mirror)?;
    let routes = Routes {
        request,
        mirror,
        sections,
        now,
    };
    let is_lookup = matches!(request.question, Question::Route(_));
    if is_lookup && !matches!(listing, Listing::Count) && !routes.has_any() {
        return Err(request.no_route(&routes.mirror));
    }
    Ok(match listing {
        Listing::Count => routes.laid_out(Counter::default()),
        Listing::Groups(grouping, sink) => sinks::write(*sink, flat::groups(routes, grouping)),
        Listing::Lines(named, sink) => sinks::write(*sink, flat::lines(routes, named.as_deref())),
        Listing::Document(Dialect::Text) if is_lookup => routes.laid_out(text::Entries),
        Listing::Document(Dialect::Text) => routes.laid_out(text::Routes::new(request)),
        Listing::Document(Dialect::Json) => {
            let layout = json::Routes::new(request, routes.sections.len());
            let reply = routes.laid_out(layout);
            if is_lookup {
                Box::new(Pretty::new(reply))
            } else {
                reply
            }
        }
    })
}

/// How many routes each protocol has.
pub fn summary(request: &Request, dialect: Dialect, mirror: Mirror) -> Answer {
    let sections = request.sections(&mirror)?;
    let mirror = if_read(mirror)?;
    Ok(match dialect {
        Dialect::Json => Box::new(Pretty::new(summary::json(request, mirror, sections))),
        Dialect::Text => summary::text(request, mirror, sections),
    })
}

/// The list of VRFs.
pub fn vrfs(mirror: Mirror) -> Answer {
    summary::vrfs(&if_read(mirror)?)
}
