//! Commands as people type them into vtysh, from a line of text to a reply.

mod build;
mod evpn;
mod grammar;
mod kernel;
mod matcher;
mod notation;
#[cfg(test)]
mod reference;
mod words;

pub use matcher::{complete, is_literal_question_mark};
use query::{Direction, Format, Question, Refusal, Reply, Request, Subject, fixed};
use rib::{Completeness, Pattern};
use serde_json::json;

use crate::daemon::Daemon;
use crate::diff;
use crate::params::Params;
use crate::replies::{Busy, Prepared};
use crate::settings::Limits;
use crate::{memory, rpki};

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
    json: Option<String>,
    pub cause: Cause,
}

/// What kind of failure it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The command or its reply went wrong.
    Mistake,
    /// The command names something that is not there.
    NotFound,
    /// The answer is not known here.
    NotKnown,
    /// It cannot be given just now.
    Busy,
}

impl Failure {
    pub fn new(status: Status, message: impl Into<String>) -> Failure {
        Failure {
            status,
            message: message.into(),
            json: None,
            cause: Cause::Mistake,
        }
    }

    fn warning(message: impl Into<String>) -> Failure {
        Failure::new(Status::Warning, message)
    }

    /// One that is `message` in text, and in JSON an object with one member.
    fn refusal(
        status: Status,
        cause: Cause,
        message: String,
        key: &str,
        value: &str,
        format: Format,
    ) -> Failure {
        let json =
            (format == Format::Json).then(|| format!("{{\n  {}:{}\n}}", json!(key), json!(value)));
        Failure {
            status,
            message,
            json,
            cause,
        }
    }

    pub fn too_long(limits: &Limits) -> Failure {
        Failure::warning(format!(
            "% Command is too long: the limit is {} bytes",
            limits.max_command - 1
        ))
    }

    /// How the last line of a reply that cannot be finished begins.
    pub const CUT: &str = "% The reply is cut short";

    pub fn cut(cause: impl std::fmt::Display) -> Failure {
        Failure::new(Status::Failed, format!("\n{}: {cause}", Failure::CUT))
    }

    /// The text before the status byte.
    pub fn for_vty(&self) -> String {
        format!("{}\n", self.json.as_ref().unwrap_or(&self.message))
    }
}

impl From<Busy> for Failure {
    fn from(busy: Busy) -> Failure {
        Failure::new(Status::Failed, format!("% {busy}"))
    }
}

/// What a line asks for.
#[derive(Debug)]
pub enum Command {
    Ask(Box<Request>),
    Kernel(Box<render::kernel::Request>),
    Version,
    Memory(Format),
    Rpki(rpki::Question, Format),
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
        line[..at].ends_with(char::is_whitespace)
            && line[at + 1..]
                .chars()
                .next()
                .is_none_or(char::is_whitespace)
    };
    line.match_indices('|')
        .find(stands_alone)
        .map_or((line, None), |(at, _)| {
            (&line[..at], Some(line[at + 1..].trim()))
        })
}

/// Reads a line, without what follows its `|`.
pub fn parse(line: &str) -> Result<Command, Failure> {
    let line = line.trim();
    match line.strip_suffix('?') {
        _ if line.is_empty() || line.starts_with(['!', '#']) => Ok(Command::Print(String::new())),
        Some(start) if !is_literal_question_mark(start) => matcher::help(start).map(Command::Print),
        _ => matcher::parse(split_pipe(line).0.trim_end()),
    }
}

fn ask(
    daemon: &Daemon,
    limits: &Limits,
    mut request: Request,
    params: Option<&Params<'_>>,
) -> Result<Prepared, Failure> {
    if request
        .selection
        .query
        .filter
        .patterns()
        .any(|pattern| pattern.length() > limits.max_pattern)
    {
        return Err(Failure::warning(format!(
            "% The pattern is longer than the {} bytes of --max-pattern",
            limits.max_pattern
        )));
    }
    params
        .map_or(Ok(()), |params| params.apply(&mut request, limits))
        .map_err(|error| Failure::warning(error.0))?;
    let selection = &request.selection;
    let prepared = match &request.question {
        Question::Diff(comparison) => diff::sides(daemon, selection, &comparison.there)
            .and_then(|sides| diff::prepare(selection, comparison, &sides)),
        _ => daemon
            .snapshots_for_document(&mut request)
            .and_then(|snapshots| Prepared::new(&request, snapshots)),
    };
    prepared.or_else(|refusal| {
        Ok(Prepared::light(
            as_frr_refuses(refusal, &request)?,
            request.format(),
        ))
    })
}

/// Runs a line against the table as it is now. `params` narrow or format a list of routes further.
pub fn execute(
    daemon: &Daemon,
    limits: &Limits,
    line: &str,
    params: Option<&Params<'_>>,
) -> Result<Prepared, Failure> {
    if line.len() >= limits.max_command {
        return Err(Failure::too_long(limits));
    }
    let command = parse(line)?;
    piped(line, run(daemon, limits, command, params)?)
}

/// The same at zebra's socket, which knows nothing of BGP.
pub fn execute_as_zebra(daemon: &Daemon, limits: &Limits, line: &str) -> Result<Prepared, Failure> {
    let prepared = match parse(line) {
        _ if line.len() >= limits.max_command => return Err(Failure::too_long(limits)),
        Ok(Command::Ask(_) | Command::Rpki(..))
        | Err(Failure {
            status: Status::Unknown,
            ..
        }) => {
            return Err(matcher::unknown("ZEBRA", line.trim()));
        }
        Ok(Command::Version) => Prepared::light(kernel::version(daemon)?, Format::Text),
        command => run(daemon, limits, command?, None)?,
    };
    piped(line, prepared)
}

fn run(
    daemon: &Daemon,
    limits: &Limits,
    command: Command,
    params: Option<&Params<'_>>,
) -> Result<Prepared, Failure> {
    let mut others = params
        .into_iter()
        .flat_map(Params::pairs)
        .filter(|(name, _)| *name != crate::params::COMMAND.name);
    Ok(match command {
        Command::Ask(request) => ask(daemon, limits, *request, params)?,
        Command::Kernel(request) => kernel::execute(daemon, *request, params)?,
        _ if let Some((name, _)) = others.next() => {
            return Err(Failure::warning(format!(
                "{name}: it applies only to show bgp and show ip route"
            )));
        }
        Command::Memory(format) => {
            let structures = memory::structures(daemon);
            Prepared::light(
                fixed(if format == Format::Json {
                    memory::json(&structures)
                } else {
                    memory::text(&structures)
                }),
                format,
            )
        }
        Command::Rpki(question, format) => {
            let lacking = |cause| {
                Failure::refusal(
                    Status::Warning,
                    Cause::NotKnown,
                    format!("% {cause}."),
                    "error",
                    cause,
                    format,
                )
            };
            Prepared::light(
                rpki::answer(daemon, question, format).map_err(lacking)?,
                format,
            )
        }
        Command::Version => {
            let text = format!(
                "ribstream {} (answers as FRRouting 10.7)\n",
                env!("CARGO_PKG_VERSION")
            );
            Prepared::light(fixed(text), Format::Text)
        }
        Command::Print(text) => Prepared::light(fixed(text), Format::Text),
        Command::Exit | Command::PageLength(_) => Prepared::light(fixed(""), Format::Text),
    })
}

/// Applies what follows the `|` of a line, if it has one.
fn piped(line: &str, prepared: Prepared) -> Result<Prepared, Failure> {
    let Some(pipe) = split_pipe(line).1 else {
        return Ok(prepared);
    };
    let (action, pattern) = pipe
        .split_once(char::is_whitespace)
        .map_or((pipe, ""), |(action, rest)| (action, rest.trim_start()));
    if !"include".starts_with(action) {
        return Err(Failure::warning(format!("% Unknown action '{action}'")));
    }
    if pattern.is_empty() {
        return Err(Failure::warning("% Need a regexp to filter with"));
    }
    let pattern = Pattern::plain(pattern)
        .map_err(|error| Failure::warning(format!("% Bad regexp '{pattern}': {error}")))?;
    Ok(Prepared {
        reply: render::include(prepared.reply, pattern),
        format: Format::Text,
        ..prepared
    })
}

/// The JSON of a lookup that has found nothing. It is FRR's empty object only if the table is whole.
fn nothing_found(rib::Status { state, reason, .. }: &rib::Status) -> serde_json::Value {
    if *state == Completeness::Synced {
        return json!({});
    }
    json!({"viewState": state.name(), "viewStateReason": reason.text, "viewCaveats": reason.caveats.codes()})
}

/// FRR answers some of these with success.
pub fn as_frr_refuses(refusal: Refusal, request: &Request) -> Result<Box<dyn Reply>, Failure> {
    let is_json = request.format() == Format::Json;
    let fail = |status, cause, message, warning: &str| {
        Err(Failure::refusal(
            status,
            cause,
            message,
            "warning",
            warning,
            request.format(),
        ))
    };
    match (&refusal, request.subject()) {
        (Refusal::NoRoute(_, status), _) if is_json => {
            Ok(fixed(format!("{}\n", nothing_found(status))))
        }
        (Refusal::NoRoute(_, status), _) => fail(
            Status::Warning,
            Cause::NotFound,
            format!("% Network not in table{}", query::unless_found(status)),
            "",
        ),
        (Refusal::ArchiveBusy(cause), _) => {
            fail(Status::Failed, Cause::Busy, format!("% {cause}"), cause)
        }
        (
            Refusal::NoRoas
            | Refusal::NotVerified(_)
            | Refusal::NotValidated(_)
            | Refusal::NoArchive
            | Refusal::TooManyViews(_),
            _,
        ) => Err(Failure::warning(format!("% {refusal}"))),
        (Refusal::NoSuchPeer(_), Some(Subject::Neighbors(_))) if is_json => {
            Ok(fixed("{\n  \"bgpNoSuchNeighbor\":true\n}\n"))
        }
        (Refusal::NoSuchPeer(_), Some(Subject::Neighbors(_))) => {
            Ok(fixed("% No such neighbor in this view/vrf\n"))
        }
        (Refusal::NoSuchPeer(_), _) => {
            let message = "No such neighbor in this view/vrf";
            fail(Status::Warning, Cause::NotFound, message.into(), message)
        }
        (Refusal::NoSuchView(name) | Refusal::NoSuchViewThen(name), _) => fail(
            Status::Warning,
            Cause::NotFound,
            format!("View/Vrf {name} is unknown"),
            "View/Vrf is unknown",
        ),
        // So FRR fails for a neighbour whose routes it has not kept.
        (
            Refusal::UnknownRoutes {
                direction: Direction::Received | Direction::Filtered,
                ..
            },
            _,
        ) => {
            let warning =
                format!("Inbound soft reconfiguration not enabled, or not monitored: {refusal}");
            fail(
                Status::Warning,
                Cause::NotKnown,
                format!("% {warning}"),
                &warning,
            )
        }
        (
            Refusal::UnknownRoutes { .. }
            | Refusal::UnknownOwnRoutes(_)
            | Refusal::SeveralRouters(_)
            | Refusal::NoRouters
            | Refusal::SharedName(_)
            | Refusal::NotArchived(_),
            _,
        ) => fail(
            Status::Failed,
            Cause::NotKnown,
            format!("% {refusal}"),
            &refusal.to_string(),
        ),
    }
}
