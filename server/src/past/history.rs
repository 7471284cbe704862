//! The answer to a request for changes.

use std::sync::Arc;

use archive::past::{ArchiveError, Changes};
use query::history::{Frame, Gap, Order, Question, Source, ViewHistories};
use query::{Refusal, Selection};
use rib::Time;

use super::{PastError, refusal};
use crate::daemon::Daemon;
use crate::params::HistoryRequest;
use crate::replies::{Prepared, Work};

pub struct History {
    pub selection: Selection,
    question: Question,
    pub order: Order,
    changes: Arc<Changes>,
}

impl History {
    /// Finds the files and the gaps. It may wait for a disk or a network.
    pub fn find(daemon: &Daemon, question: HistoryRequest) -> Result<History, PastError> {
        let HistoryRequest {
            selection,
            question,
            order,
            from,
            until,
            after,
        } = question;
        let past = daemon.past.get().ok_or(Refusal::NoArchive)?;
        selection.check_filter(&daemon.catalog())?;
        let until = past.end_of(from, until)?;
        match past
            .archive
            .changes(&selection, (from, until), after, daemon.rib.rpki())
        {
            Ok(changes) => Ok(History {
                selection,
                question,
                order,
                changes: Arc::new(changes),
            }),
            Err(expired @ ArchiveError::Expired) => Err(PastError::Expired(expired.to_string())),
            Err(error) => Err(refusal(error).into()),
        }
    }

    /// The first time and the last.
    pub fn times(&self) -> [Time; 2] {
        self.changes.times
    }

    pub fn walks(&self) -> ViewHistories {
        Box::new(self.changes.walks(&self.selection))
    }

    /// The reply about the sessions of its views, in place of their paths.
    pub fn of_sessions(self, sink: query::Sink) -> Prepared {
        let reply = render::sinks::write(sink, self.changes.sessions());
        Prepared::walk(reply, sink.into(), Some(Gap::status(&self.changes.gaps)))
    }

    pub fn prepared(self) -> Prepared {
        let changes = self.changes.clone();
        let selection = self.selection.clone();
        let open = move || Box::new(changes.walks(&selection)) as ViewHistories;
        let source = Source {
            selection: &self.selection,
            order: self.order,
            open: Box::new(open),
        };
        let frame = Frame {
            times: self.times(),
            gaps: self.changes.gaps.clone(),
        };
        Prepared {
            reply: super::Batched::around(render::history::respond(source, &self.question, frame)),
            format: self.question.format(),
            work: if matches!(self.question, Question::Groups(..)) {
                Work::Count
            } else {
                Work::Walk
            },
            status: Some(Gap::status(&self.changes.gaps)),
            tells_status: matches!(self.question, Question::Json(_) | Question::Text),
        }
    }
}
