//! Which `show` commands of zebra the router answers, and which are answered from the mirror.

use render::kernel::{Question, Refusal, Request, VrfChoice};
use rib::Completeness;

use crate::command::{self, Command};
use crate::daemon::Daemon;
use crate::kernel::{self, KernelError};

/// Whether a `show` command is none about routes, or one whose answer we know that we lack.
pub fn is_for_zebra(daemon: &Daemon, line: &str) -> bool {
    match command::parse(line) {
        Ok(Command::Kernel(request)) => {
            !matches!(request.question, Question::Diff(..)) && !can_answer(daemon, &request)
        }
        Ok(Command::Print(_)) => !line.trim_end().ends_with('?'),
        _ => true,
    }
}

fn can_answer(daemon: &Daemon, request: &Request) -> bool {
    let Ok(mirror) = daemon.mirrors.snapshot(request, &daemon.settings()) else {
        return false;
    };
    // A dump would stall the router, so it stays here and says what its state is. Any doubt sends the rest there.
    let is_trusted = mirror.status.state == Completeness::Synced
        || matches!(request.question, Question::Routes(_)) && mirror.is_read;
    let lacks_vrfs = request.vrf == VrfChoice::All && mirror.fib.names().is_none();
    let is_answered = || {
        matches!(
            kernel::prepare(daemon, request, mirror),
            Ok(_) | Err(KernelError::Kernel(Refusal::NoRoute(..)))
        )
    };
    is_trusted && !lacks_vrfs && is_answered()
}
