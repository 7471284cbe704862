//! The commands that ask: `ribstream show` and `ribstream shell`.

mod pager;
pub mod shell;
pub mod show;
mod source;
