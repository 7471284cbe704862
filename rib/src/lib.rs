//! The routing table: prefixes, attributes, peers, best path, snapshots and queries. It does no I/O.
//!
//! One [`Rib`] holds every view and is changed by one writer at a time. A reader takes a [`Snapshot`]
//! in constant time, lets go of the `Rib`, and walks the snapshot with a [`Cursor`] at its own pace.
//! The two share every page that the writer has not changed since.

mod aliases;
mod attribution;
pub mod attrs;
mod best;
mod bogon;
mod cow_vec;
mod directory;
mod entry;
mod history;
mod limits;
mod page;
mod peer;
mod prefix;
mod query;
mod revalidate;
mod roas;
mod session;
mod snapshot;
mod status;
mod sweep;
mod table;
pub mod text;
mod tree;
mod view;
mod writer;

pub use aliases::{DefaultRouter, RouterViews};
pub use attribution::Originals;
pub use attrs::{AsPath, AttrId, AttrStore, Attrs, NextHop, Origin, Segment, SegmentKind, StoreError};
pub use best::{DEFAULT_LOCAL_PREF, Reason};
pub use bogon::Bogon;
pub use directory::{Aspect, Selection};
pub use entry::{Path, PathKey};
pub use history::{Delta, Expired, Token};
pub use limits::{Footprint, Limits, NoRoom};
pub use peer::{Peer, PeerId};
pub use prefix::{Afi, PerAfi, Prefix, PrefixError};
pub use query::*;
pub use revalidate::RoaUpdate;
pub use roas::{Roas, Validity, Vrp};
pub use session::{AddPath, Negotiation, Open, PeerState, Restart, RouterStatistic, Session};
pub use snapshot::Snapshot;
pub use status::{Completeness, Status};
pub use table::Table;
pub use tree::WARM_BATCH;
pub use view::{DEFAULT_VIEW, Monitored, RibKind, View, ViewInfo, advice};
pub use writer::{Rib, ViewId};
