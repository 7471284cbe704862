//! The replies about the changes of a span of time.

mod json;
mod text;

use query::history::{self, ChangeLayout, Frame, Layout, Listed, Question, ViewHistories, Walk};
use query::paths::Context;
use query::{Reply, ReplyError, Selection};
use rib::PastChange;

use crate::sinks::{self, Ndjson};

struct Updates;

impl Layout for Updates {
    fn change(
        &mut self,
        out: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        crate::mrt::update::push(out, &context.snapshot, change);
        Ok(())
    }
}

/// The reply to a question about the changes of a selection. Its limit counts those.
pub fn respond(
    selection: &Selection,
    question: &Question,
    frame: Frame,
    views: ViewHistories,
) -> Box<dyn Reply> {
    match question {
        Question::Lines(cells, sink) => sinks::write(
            *sink,
            Listed {
                selection,
                cells,
                views,
            },
        ),
        Question::Groups(grouping, sink) => {
            sinks::write(*sink, history::grouped(selection, grouping, views))
        }
        Question::Count => history::count::<Ndjson>(selection, views),
        Question::Json(cells) => {
            let layout = json::Object::new(frame, ChangeLayout::new(selection, cells));
            Box::new(Walk::new(layout, selection, views))
        }
        Question::Text => Box::new(Walk::new(
            text::Text::new(selection, frame),
            selection,
            views,
        )),
        Question::Mrt => Box::new(Walk::new(Updates, selection, views)),
    }
}
