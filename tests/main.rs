//! The real binary, driven from outside, and the readers of files held against other parsers.

mod best_path;
mod frr_replies;
mod frr_tools;
mod http;
mod mrt_damage;
mod mrt_formats;
mod mrt_real;
mod shell;
mod show;
mod streaming;
mod support;
mod vty;
