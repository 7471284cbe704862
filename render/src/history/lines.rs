//! A change as the flat line of its path, with its time and with what it replaced.

use columnar::Kind;
use rib::{PastChange, Place};

use super::{Frame, Gap, Layout, spell_place};
use crate::flat::line::{Line, Syntax};
use crate::flat::{Columns, parquet, push_heading};
use crate::json::{Json, Word};
use crate::layout::Context;
use crate::reply::ReplyError;
use crate::request::{Format, Request};

pub(super) struct Lines<S> {
    format: Format,
    frame: Frame,
    columns: Columns,
    /// Those of the path that was replaced.
    replaced: Option<Columns>,
    has_lines: bool,
    _syntax: S,
}

impl<S> Lines<S> {
    pub fn new(request: &Request, frame: Frame, syntax: S) -> Lines<S> {
        let columns = Columns::of(request, request.families.list()[0]);
        let replaced =
            frame.shows_replaced.then(|| columns.only(|column| !column.names_the_path() && !column.is_of_ranking()));
        Lines { format: request.format, frame, columns, replaced, has_lines: false, _syntax: syntax }
    }

    /// The name and type of each cell, where lines have no keys.
    pub fn cells(&self) -> Vec<(String, Kind)> {
        let own =
            [("time".into(), Kind::Time), ("op".into(), Kind::Text)].into_iter().chain(parquet::fields(&self.columns));
        own.chain(self.replaced.iter().flat_map(|columns| parquet::fields_of("replaced", columns))).collect()
    }

    fn begin_document(&self, json: &mut Json<'_>) {
        let rib::Status { state, reason, .. } = Gap::status(&self.frame.gaps);
        fields!(json.begin_object(), "from": self.frame.times[0]);
        fields!(json, "until": self.frame.times[1], "viewState": Word(state.name()), "viewStateReason": &*reason.text);
        fields!(json, "viewCaveats": reason.caveats);
        json.key(key!("gaps")).begin_array();
        for gap in &self.frame.gaps {
            fields!(json.begin_object(), "from": gap.from);
            fields!(json, "until": gap.until, "reason": gap.reason.as_str());
            json.end_object();
        }
        json.end_array().key(key!("changes")).begin_array().newline();
    }
}

impl<S: Syntax> Layout for Lines<S> {
    fn shows_best(&self) -> bool {
        self.columns.shows_best()
    }

    fn begin(&mut self, out: &mut Vec<u8>) {
        match self.format {
            Format::Json => self.begin_document(&mut Json::new(out)),
            Format::Csv => push_heading(out, self.cells().iter().map(|(name, _)| name.as_str())),
            _ => {}
        }
    }

    fn change(&mut self, out: &mut Vec<u8>, context: &Context, change: &PastChange) -> Result<(), ReplyError> {
        out.extend((std::mem::replace(&mut self.has_lines, true) && self.format == Format::Json).then_some(b','));
        let mut line = Line::<S>::begin(out);
        line.time(key!("time"), change.time);
        line.word(key!("op"), Some(super::op(change)));
        if change.is_known {
            self.columns.write(&mut line, context, &change.row);
        } else {
            self.columns.write_unknown(&mut line, context, &change.row);
        }
        if let Some(columns) = &self.replaced {
            line.group(key!("replaced"), change.replaced.as_ref(), columns.list.len(), |line, row| {
                columns.write(line, context, row)
            });
        }
        line.end();
        Ok(())
    }

    fn end(&mut self, out: &mut Vec<u8>, next_after: Option<Place>) {
        if self.format == Format::Json {
            let (json, next_after) = (&mut Json::new(out), next_after.map(spell_place));
            fields!(json.end_array(), "nextAfter": next_after.as_deref());
            json.end_object().newline();
        }
    }
}
