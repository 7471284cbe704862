//! The routing table: prefixes, attributes, peers, best path, snapshots and queries. It does no I/O.
//!
//! One [`Rib`] holds every view, and is changed by [`Batch`]es alone. A reader takes a [`Snapshot`] in
//! constant time, and walks it with a [`Cursor`] at its own pace. Between its steps it holds only a version
//! and its place: each step reads the present table, with the changes since that version undone.
//!
//! ```
//! use rib::{Admission, Batch, Cursor, Family, Filter, PathKey, Prefix, Rib, Scope, Sink, ViewId};
//!
//! let rib = Rib::default();
//! let peer = rib.add_peer(ViewId::DEFAULT, "192.0.2.1".parse()?, Admission::New)?;
//! let key = PathKey { prefix: "203.0.113.0/24".parse::<Prefix>()?.into(), peer, path_id: 0 };
//! let mut batch = Batch::default();
//! // ORIGIN is IGP, and AS_PATH is 64501.
//! let set = batch.add_set(&[0x40, 1, 1, 0, 0x40, 2, 6, 2, 1, 0, 0, 0xfb, 0xf5])?;
//! batch.announce(ViewId::DEFAULT, key, set, 0);
//! rib.apply(&batch);
//!
//! let mut snapshot = rib.snapshot(ViewId::DEFAULT);
//! let mut cursor = Cursor::new(&snapshot, Scope::all(Family::Ipv4), Filter::best());
//! let mut origins = Vec::new();
//! while !cursor.is_finished() {
//!     cursor.step(&mut snapshot)?;
//!     origins.extend(cursor.rows().iter().map(|row| snapshot.attrs(row.path.attrs).as_path().origin(0)));
//! }
//! assert_eq!(origins, [Some(64501)]);
//! # Ok::<(), Box<dyn std::error::Error>>(())
//! ```

mod access;
mod aliases;
mod allocation;
mod aspa;
pub mod attrs;
mod batch;
mod best;
mod bogon;
mod cache;
mod catalog;
mod caveat;
mod cow_vec;
mod destination;
mod digest;
mod directory;
mod family;
pub mod fib;
mod follower;
mod history;
mod label;
mod limits;
mod outlet;
mod past;
mod path;
mod peer;
mod playback;
mod prefix;
mod prefix_map;
mod query;
mod relay;
mod roas;
mod roles;
mod session;
mod shared;
mod snapshot;
mod snapshots;
mod sorted;
mod standby;
mod status;
mod stored;
mod subscription;
mod table;
pub mod text;
mod time;
mod token;
mod totals;
mod turns;
mod verifier;
mod view;
mod watch;
mod writer;

pub use aliases::{DefaultRouter, RouterViews};
pub use aspa::{Aspa, AspaHop, AspaState, AspaVerdict, Aspas};
pub use attrs::{AsPath, AttrId, Attrs, NextHop, Origin, Part, Segment, SegmentKind};
pub use batch::{Batch, Event, Filing, HeldSet, PeerEvent, Replacing, SetId, TooLong, ViewEvent};
pub use best::{DEFAULT_LOCAL_PREF, SelectionReason};
pub use bogon::Bogon;
pub use cache::warm_at;
pub use catalog::Catalog;
pub use caveat::{Caveat, Caveats};
pub use destination::{
    Destination, Distinguisher, Esi, EvpnRoute, Mac, RouteTarget, RouteType, Span,
};
pub use directory::{Aspect, ChosenView};
pub use family::{Family, PerFamily, Safi};
pub use follower::{FollowError, Follower, News, Stretch};
pub use history::{SPILL_BLOCK_BYTES, Spill, Spilled};
pub use label::Label;
pub use limits::{Limit, Limits, NoRoom};
pub use outlet::{Admission, Outlet, Sink};
pub use past::Lost;
pub use path::{Path, PathKey};
pub use peer::{Peer, PeerId};
pub use playback::{Dumped, Glance, LONGEST_DUMP, Next, Playback};
pub use prefix::{Afi, PerAfi, Prefix, PrefixError};
pub use prefix_map::PrefixMap;
pub use query::*;
pub use roas::{Roas, Validity, Vrp};
pub use roles::{Role, RoleRule, Roles};
pub use session::{
    AddPath, Counts, Negotiation, Open, PeerState, Restart, RouterStatistic, Session,
};
pub use shared::{Memory, Rib, SpillError};
pub use snapshot::Snapshot;
pub use snapshots::{Snapshots, Wanted};
pub use status::{Completeness, Reason, Status};
pub use stored::{
    CatalogBuilder, Demand, Excerpt, Facet, PeerFacts, Stored, StoredPath, StoredTable,
    StoredTables,
};
pub use subscription::{Note, Removed, Replaced, Subscription, Tap};
pub use table::{Fate, WARM_BATCH};
pub use time::Time;
pub use token::{Expired, Token};
pub use totals::Totals;
pub use verifier::{Ingress, Rpki, Side, Unverified, Verification, Verifier};
pub use view::{
    DEFAULT_VIEW, Monitored, Numbering, RibKind, STANDARD_ADVICE, View, ViewId, ViewInfo, advice,
};
pub use watch::{Members, Watch, WatchCounts, WatchList, WatchedPaths};
pub use writer::RoaUpdate;
