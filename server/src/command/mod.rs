//! Commands as people type them into vtysh, from a line of text to a reply.

mod build;
mod grammar;
mod matcher;
mod notation;
#[cfg(test)]
mod reference;

pub use matcher::{complete, is_literal_question_mark};
use render::{Format, Refusal, Reply, ReplyError, Request, Subject, fixed};
use rib::Pattern;

use crate::daemon::Daemon;
use crate::memory;

/// A command of this many bytes is too long, as in FRR.
pub const MOST_COMMAND_BYTES: usize = 8192;

/// FRR's status byte.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Status {
    Success = 0,
    Warning = 1,
    Unknown = 2,
    Ambiguous = 3,
    Incomplete = 4,
    /// vtysh exits with success after a warning, and not after this.
    Failed = 13,
}

/// Why a command has no whole reply.
#[derive(Debug)]
pub struct Failure {
    pub status: Status,
    /// In FRR's words where it has any.
    pub message: String,
    /// What FRR prints instead when JSON was asked for.
    json: Option<&'static str>,
    /// Whether the command was right, and named something that is not there.
    pub not_found: bool,
}

impl Failure {
    pub fn new(status: Status, message: impl Into<String>) -> Failure {
        Failure { status, message: message.into(), json: None, not_found: false }
    }

    fn warning(message: impl Into<String>) -> Failure {
        Failure::new(Status::Warning, message)
    }

    pub fn too_long() -> Failure {
        Failure::warning(format!("% Command is too long: the limit is {} bytes", MOST_COMMAND_BYTES - 1))
    }

    /// How the last line of a reply that cannot be finished begins.
    pub const CUT: &str = "% The reply is cut short";

    pub fn cut(cause: &ReplyError) -> Failure {
        Failure::new(Status::Failed, format!("\n{}: {cause}", Failure::CUT))
    }

    /// The text before the status byte.
    pub fn for_vty(&self) -> String {
        format!("{}\n", self.json.unwrap_or(&self.message))
    }
}

/// What a line asks for.
#[derive(Debug)]
pub enum Command {
    Ask(Request),
    Memory(Format),
    /// Text that needs no table.
    Print(String),
    /// Leave the shell.
    Exit,
    /// Set the rows of the shell's pager; 0 turns it off.
    PageLength(usize),
}

/// Splits off what follows a `|` that stands alone. One inside a word belongs to a pattern.
fn split_pipe(line: &str) -> (&str, Option<&str>) {
    let stands_alone = |&(at, _): &(usize, &str)| {
        line[..at].ends_with(char::is_whitespace) && line[at + 1..].chars().next().is_none_or(char::is_whitespace)
    };
    line.match_indices('|')
        .find(stands_alone)
        .map_or((line, None), |(at, _)| (&line[..at], Some(line[at + 1..].trim())))
}

/// Reads a line, without what follows its `|`.
pub fn parse(line: &str) -> Result<Command, Failure> {
    if line.len() >= MOST_COMMAND_BYTES {
        return Err(Failure::too_long());
    }
    let line = line.trim();
    match line.strip_suffix('?') {
        _ if line.is_empty() || line.starts_with(['!', '#']) => Ok(Command::Print(String::new())),
        Some(start) if !is_literal_question_mark(start) => matcher::help(start).map(Command::Print),
        _ => matcher::parse(split_pipe(line).0.trim_end()),
    }
}

/// Runs a line against the table as it is now.
pub fn execute(daemon: &Daemon, line: &str) -> Result<(Box<dyn Reply>, Format), Failure> {
    let (reply, format) = match parse(line)? {
        Command::Ask(request) => {
            (daemon.respond(&request).or_else(|refusal| as_frr_refuses(refusal, &request))?, request.format)
        }
        Command::Memory(format) => {
            let structures = daemon.read(memory::structures);
            (fixed(if format == Format::Json { memory::json(&structures) } else { memory::text(&structures) }), format)
        }
        Command::Print(text) => (fixed(text), Format::Text),
        Command::Exit | Command::PageLength(_) => (fixed(""), Format::Text),
    };
    let Some(pipe) = split_pipe(line).1 else { return Ok((reply, format)) };
    let (action, pattern) =
        pipe.split_once(char::is_whitespace).map_or((pipe, ""), |(action, rest)| (action, rest.trim_start()));
    if !"include".starts_with(action) {
        return Err(Failure::warning(format!("% Unknown action '{action}'")));
    }
    if pattern.is_empty() {
        return Err(Failure::warning("% Need a regexp to filter with"));
    }
    let pattern =
        Pattern::plain(pattern).map_err(|error| Failure::warning(format!("% Bad regexp '{pattern}': {error}")))?;
    Ok((render::include(reply, pattern), Format::Text))
}

/// FRR answers some of these with success.
fn as_frr_refuses(refusal: Refusal, request: &Request) -> Result<Box<dyn Reply>, Failure> {
    let json = request.format == Format::Json;
    let (message, in_json) = match (refusal, &request.subject) {
        (Refusal::NoRoute(_), _) if json => return Ok(fixed("{}\n")),
        (Refusal::NoRoute(_), _) => ("% Network not in table".into(), ""),
        (Refusal::NoSuchPeer(_), Subject::Neighbors(_)) => {
            return Ok(fixed(if json {
                "{\n  \"bgpNoSuchNeighbor\":true\n}\n"
            } else {
                "% No such neighbor in this view/vrf\n"
            }));
        }
        (Refusal::NoSuchPeer(_), _) => {
            ("No such neighbor in this view/vrf".into(), "{\n  \"warning\":\"No such neighbor in this view/vrf\"\n}")
        }
        (Refusal::NoSuchView(name), _) => {
            (format!("View/Vrf {name} is unknown"), "{\n  \"warning\":\"View/Vrf is unknown\"\n}")
        }
    };
    Err(Failure { status: Status::Warning, message, json: json.then_some(in_json), not_found: true })
}
