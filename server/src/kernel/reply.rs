//! From a request about the kernel's tables to its reply.

use query::{Families, Format, Views};
use render::kernel::{self, Listing, Mirror, Question, Request, VrfChoice};

use crate::clock::now;
use crate::command::Cause;
use crate::daemon::Daemon;
use crate::replies::{Prepared, Work};

/// Why there is no reply.
#[derive(Debug, thiserror::Error)]
pub enum KernelError {
    #[error(transparent)]
    Kernel(#[from] kernel::Refusal),
    /// It is about the view that the kernel is compared with.
    #[error(transparent)]
    Bgp(#[from] query::Refusal),
}

impl KernelError {
    pub fn cause(&self) -> Cause {
        use kernel::Refusal::*;
        match self {
            KernelError::Kernel(NoSuchRouter(_) | NoSuchVrf(_) | NoRoute(..)) => Cause::NotFound,
            KernelError::Kernel(NoMirror | SeveralRouters(_) | Unread(_) | UnknownVrfs) => {
                Cause::NotKnown
            }
            KernelError::Kernel(OtherTable(_)) => Cause::Mistake,
            KernelError::Bgp(query::Refusal::NoSuchView(_)) => Cause::NotFound,
            KernelError::Bgp(_) => Cause::NotKnown,
        }
    }
}

/// The view that a table is compared with. That of a VRF or of a named router is not the default one.
fn view_of(request: &Request, named: &Option<String>) -> Views {
    match (named, &request.vrf, request.router) {
        (Some(name), ..) | (None, VrfChoice::Named(name), _) => Views::Named(name.clone()),
        (None, _, Some(address)) => Views::Named(address.to_string()),
        (None, _, None) => Views::Default,
    }
}

pub fn prepare(
    daemon: &Daemon,
    request: &Request,
    mirror: Mirror,
) -> Result<Prepared, KernelError> {
    let mut status = mirror.status.clone();
    let (reply, work) = match &request.question {
        Question::Routes(listing) | Question::Route(listing) => {
            let work = if matches!(listing, Listing::Groups(..)) {
                Work::Count
            } else {
                Work::Walk
            };
            (kernel::routes(request, listing, mirror, now())?, work)
        }
        Question::Summary(dialect) => (kernel::summary(request, *dialect, mirror)?, Work::Light),
        Question::Vrfs => (kernel::vrfs(mirror)?, Work::Light),
        Question::Diff(view, differences) => {
            let mut paths =
                query::Request::new(Families::Bare(request.family()), query::Subject::ROUTES);
            paths.selection.views = view_of(request, view);
            let reply;
            (reply, status) = kernel::diff(
                request,
                *differences,
                mirror,
                daemon.snapshots(&paths)?.first(),
            )?;
            (reply, Work::Walk)
        }
    };
    let format = request.question.format();
    Ok(Prepared {
        reply,
        format,
        work,
        status: Some(status),
        tells_status: format == Format::Text,
    })
}
