//! The one request type that HTTP, the vty socket and the command line parse into.

use rib::{Aspect, Catalog, ChosenView, Rib, Snapshots, Wanted};

use crate::diff::Comparison;
use crate::{
    Column, Dialect, Families, Format, Grouping, Refusal, Selection, Shape, Sink, Subject, Views,
};

/// One of FRR's replies.
#[derive(Clone, Copy, Debug)]
pub struct Document {
    /// Which.
    pub subject: Subject,
    /// In which spelling.
    pub dialect: Dialect,
    /// Whether it answers a command. It then has what only FRR would: distinguishers without a match, and totals by
    /// distinguisher.
    pub is_command: bool,
}

/// What is asked of a selection.
#[derive(Clone, Debug)]
pub enum Question {
    /// What FRR would print.
    Document(Document),
    /// A line for each path, with these columns. `None` is the usual ones.
    Lines(Option<Vec<Column>>, Sink),
    /// The paths as TABLE_DUMP_V2.
    Mrt,
    /// How many prefixes and paths each table has.
    Count,
    /// How many each group has.
    Groups(Grouping, Sink),
    /// Where it differs from another selection.
    Diff(Box<Comparison>),
}

impl Question {
    /// The question that asks for the same paths in a format.
    pub fn listed_as(&self, format: Format, columns: Option<Vec<Column>>) -> Question {
        match (format.shape(), self) {
            (Shape::Lines(sink), _) => Question::Lines(columns, sink),
            (Shape::Mrt, _) => Question::Mrt,
            (Shape::Document(dialect), &Question::Document(document)) => {
                Question::Document(Document {
                    dialect,
                    ..document
                })
            }
            (Shape::Document(dialect), _) => Question::Document(Document {
                subject: Subject::ROUTES,
                dialect,
                is_command: false,
            }),
        }
    }
}

/// A question about some paths.
#[derive(Clone, Debug)]
pub struct Request {
    /// Which paths.
    pub selection: Selection,
    /// What of them.
    pub question: Question,
}

impl Request {
    /// A request for JSON about all of the default view.
    pub fn new(families: Families, subject: Subject) -> Request {
        let document = Document {
            subject,
            dialect: Dialect::Json,
            is_command: false,
        };
        Request {
            selection: Selection {
                routes: subject.into(),
                ..Selection::new(families)
            },
            question: Question::Document(document),
        }
    }

    /// The same in another format.
    pub fn in_format(self, format: Format) -> Request {
        Request {
            question: self.question.listed_as(format, None),
            ..self
        }
    }

    /// The same about other views.
    pub fn in_views(mut self, views: Views) -> Request {
        self.selection.views = views;
        self
    }

    /// What its document is about, if it asks for one.
    pub fn subject(&self) -> Option<Subject> {
        match self.question {
            Question::Document(document) => Some(document.subject),
            _ => None,
        }
    }

    /// That of its reply.
    pub fn format(&self) -> Format {
        match &self.question {
            Question::Document(document) => document.dialect.into(),
            Question::Lines(_, sink) | Question::Groups(_, sink) => (*sink).into(),
            Question::Mrt => Format::Mrt,
            Question::Count => Format::Json,
            Question::Diff(comparison) => comparison.answer.format(),
        }
    }

    /// Whether its reply may take a walk of the table.
    pub fn walks(&self) -> bool {
        self.subject().is_none_or(Subject::walks)
    }

    /// What it wants to know of a view.
    pub fn aspect(&self) -> Aspect {
        match self.subject() {
            Some(Subject::Summary(_) | Subject::Neighbors(_) | Subject::Vrfs) => Aspect::Peers,
            _ => self.selection.aspect(),
        }
    }

    /// The views that it is about.
    pub fn choose_views(&self, catalog: &Catalog) -> Result<Vec<ChosenView>, Refusal> {
        match self.subject() {
            Some(Subject::Views) => Ok(catalog.listed().map(ChosenView::from).collect()),
            Some(Subject::Vrfs) => Views::Vrfs.choose(catalog),
            _ => self.selection.views.choose(catalog),
        }
    }

    /// Those views, all at this instant.
    pub fn snapshots(&self, rib: &Rib) -> Result<Snapshots, Refusal> {
        let paths = Wanted::Paths(self.selection.families.list());
        self.snapshots_with(
            rib,
            if self.walks() {
                paths
            } else {
                Wanted::COUNTERS
            },
        )
    }

    /// The same, with more or less than its reply needs.
    pub fn snapshots_with(&self, rib: &Rib, wanted: Wanted) -> Result<Snapshots, Refusal> {
        rib.snapshots(self.aspect(), wanted, |catalog| self.choose_views(catalog))
    }
}

impl From<Selection> for Request {
    /// A request for the lines of its paths.
    fn from(selection: Selection) -> Request {
        Request {
            selection,
            question: Question::Lines(None, Sink::Ndjson),
        }
    }
}
