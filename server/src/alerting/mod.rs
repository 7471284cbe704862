//! The daemon's incidents: the thread that finds them, where they are kept, and how they reach people.

mod board;
mod delivery;
mod listing;
mod past;
mod receiver;
mod spelling;
mod store;
mod watcher;

pub use board::Board;
pub use delivery::Counts;
pub use listing::{IncidentsError, IncidentsRequest, list};
pub use receiver::{Receiver, send_test_page};
pub use watcher::Watcher;
