//! zebra's commands.

use query::{Dialect, Format, Reply};
use render::kernel::{
    Differences, Listing, ProtocolChoice, Question, Refusal, Request, TableChoice, VrfChoice,
    spelling,
};
use rib::{Afi, DEFAULT_VIEW, Prefix, Reach};
use serde_json::json;

use super::build::value;
use super::words::Words;
use super::{Cause, Command, Failure, Status};
use crate::daemon::Daemon;
use crate::kernel::{self, KernelError};
use crate::params::Params;
use crate::replies::Prepared;

fn dialect(words: &Words<'_>) -> Dialect {
    if words.has("json") {
        Dialect::Json
    } else {
        Dialect::Text
    }
}

fn request(words: &Words<'_>, question: Question) -> Request {
    let mut request = Request::new(
        if words.has("ipv6") {
            Afi::Ipv6
        } else {
            Afi::Ipv4
        },
        question,
    );
    request.vrf = match words.get("NAME") {
        None | Some(DEFAULT_VIEW) => VrfChoice::Default,
        Some("all") => VrfChoice::All,
        Some(name) => VrfChoice::Named(name.into()),
    };
    request.table = match value(words, "TABLE") {
        Some(table) => TableChoice::Number(table),
        None if words.has("all") => TableChoice::All,
        None => TableChoice::OfVrf,
    };
    let named = spelling::protocols().filter(|(_, name)| words.has(name));
    request.protocols = named
        .map(|(protocol, _)| ProtocolChoice::Named(protocol))
        .collect();
    request
}

fn ask(words: &Words<'_>, question: Question, reach: Reach) -> Result<Command, Failure> {
    let mut request = request(words, question);
    let target: Option<Prefix> = value(words, "PREFIX").or(value(words, "ADDRESS"));
    if let Some(other) = target.map(Prefix::afi).filter(|&afi| afi != request.afi) {
        return Err(Failure::warning(format!(
            "% Cannot specify {other} address/prefix for {} table",
            request.afi
        )));
    }
    request.query.prefixes = target.map(|prefix| (reach, vec![prefix]));
    Ok(Command::Kernel(Box::new(request)))
}

pub fn routes(words: &Words<'_>) -> Result<Command, Failure> {
    ask(
        words,
        Question::Routes(Listing::Document(dialect(words))),
        Reach::Longer,
    )
}

pub fn route(words: &Words<'_>) -> Result<Command, Failure> {
    ask(
        words,
        Question::Route(Listing::Document(dialect(words))),
        if words.has("PREFIX") {
            Reach::Exact
        } else {
            Reach::Longest
        },
    )
}

pub fn summary(words: &Words<'_>) -> Result<Command, Failure> {
    ask(words, Question::Summary(dialect(words)), Reach::Longer)
}

pub fn diff(words: &Words<'_>) -> Result<Command, Failure> {
    ask(
        words,
        Question::Diff(None, Differences::Document(dialect(words))),
        Reach::Longer,
    )
}

pub fn vrfs(words: &Words<'_>) -> Result<Command, Failure> {
    ask(words, Question::Vrfs, Reach::Longer)
}

/// `show version` as zebra lays it out, which is how frr_exporter tells that the router is up.
pub fn version(daemon: &Daemon) -> Result<Box<dyn Reply>, Failure> {
    if !daemon.mirrors.has_live_router() {
        return Err(Failure::new(
            Status::Failed,
            "% No zebra is connected over FPM",
        ));
    }
    let system = rustix::system::uname();
    let [host, name, release] =
        [system.nodename(), system.sysname(), system.release()].map(|text| text.to_string_lossy());
    let version = env!("CARGO_PKG_VERSION");
    Ok(query::fixed(format!(
        "FRRouting 10.7-ribstream-{version} ({host}) on {name}({release}).\n"
    )))
}

fn failure(error: KernelError, request: &Request) -> Failure {
    let format = request.question.format();
    let is_json = format == Format::Json;
    let as_zebra = |message: String, json: serde_json::Value| Failure {
        status: Status::Warning,
        message,
        json: is_json.then(|| json.to_string()),
        cause: Cause::NotFound,
    };
    let refuse = |cause| {
        Failure::refusal(
            Status::Failed,
            cause,
            format!("% {error}"),
            "warning",
            &error.to_string(),
            format,
        )
    };
    match &error {
        KernelError::Kernel(Refusal::NoRoute(_, status)) => {
            let place = if request.vrf == VrfChoice::All {
                "RIB"
            } else {
                "table"
            };
            as_zebra(
                format!("% Network not in {place}{}", query::unless_found(status)),
                super::nothing_found(status),
            )
        }
        KernelError::Kernel(Refusal::NoSuchVrf(_)) => as_zebra(format!("% {error}"), json!({})),
        _ => refuse(error.cause()),
    }
}

/// Runs a command against the tables as they are now.
pub fn execute(
    daemon: &Daemon,
    mut request: Request,
    params: Option<&Params<'_>>,
) -> Result<Prepared, Failure> {
    params
        .unwrap_or(&Params::default())
        .apply_to_kernel(&mut request, &daemon.settings().limits)
        .map_err(|error| Failure::warning(error.0))?;
    let mirror = daemon
        .mirrors
        .snapshot(&request, &daemon.settings())
        .map_err(KernelError::from);
    mirror
        .and_then(|mirror| kernel::prepare(daemon, &request, mirror))
        .map_err(|error| failure(error, &request))
}
