//! The commands that ask, such as `ribstream show`.

pub mod diff;
mod error;
pub mod history;
pub mod incidents;
pub mod lookup;
mod output;
mod pager;
pub mod remote;
pub mod shell;
pub mod show;
mod source;
mod standpoint;
pub mod tls;
