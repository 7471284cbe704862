//! The replies about the changes of a span of time.

mod json;
mod text;

use query::history::{self, ChangeLayout, Frame, Layout, Listed, Question, Source};
use query::paths::Context;
use query::{Reply, ReplyError};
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
pub fn respond(source: Source<'_>, question: &Question, frame: Frame) -> Box<dyn Reply> {
    let Source {
        selection, order, ..
    } = source;
    match question {
        Question::Lines(cells, sink) => sinks::write(*sink, Listed { source, cells }),
        Question::Groups(grouping, sink) => sinks::write(
            *sink,
            history::grouped(selection, grouping, (source.open)()),
        ),
        Question::Count => history::count::<Ndjson>(selection, (source.open)()),
        Question::Json(cells) => source.laid_out(json::Object::new(
            frame,
            ChangeLayout::new(selection, cells),
        )),
        Question::Text => source.laid_out(text::Text::new(selection, order, frame)),
        Question::Mrt => source.laid_out(Updates),
    }
}
