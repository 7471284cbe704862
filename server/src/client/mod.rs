//! The commands that ask: `ribstream show`, `ribstream history` and `ribstream shell`.

pub mod history;
mod output;
mod pager;
pub mod shell;
pub mod show;
mod source;
