//! A change as the flat line of its path, with its time and with what it replaced.

use columnar::Kind;
use rib::{Family, PastChange, PerFamily, Place};

use super::{Frame, Gap, Layout, spell_place};
use crate::flat::line::{Line, Syntax};
use crate::flat::{Column, Columns, parquet, push_heading};
use crate::json::{Json, Word};
use crate::layout::Context;
use crate::reply::ReplyError;
use crate::request::{Format, Request};

struct LineColumns {
    of_path: Columns,
    /// Those of the path that was replaced.
    of_replaced: Option<Columns>,
}

pub(super) struct Lines<S> {
    format: Format,
    frame: Frame,
    columns: PerFamily<LineColumns>,
    has_lines: bool,
    _syntax: S,
}

impl<S: Syntax> Lines<S> {
    pub fn new(request: &Request, frame: Frame, syntax: S) -> Lines<S> {
        let of_family = |family| {
            // Lines without keys must all have the same columns.
            let of_path = if S::HAS_KEYS {
                Columns::of(request, family)
            } else {
                Columns::of_all(request, request.families.list())
            };
            let is_replaced = |column: Column| !column.names_the_path() && !column.is_of_ranking();
            LineColumns {
                of_replaced: frame.shows_replaced.then(|| of_path.only(is_replaced)),
                of_path,
            }
        };
        Lines {
            format: request.format,
            columns: PerFamily::from_fn(of_family),
            frame,
            has_lines: false,
            _syntax: syntax,
        }
    }

    /// The name and type of each cell, where lines have no keys.
    pub fn cells(&self) -> Vec<(String, Kind)> {
        let LineColumns {
            of_path,
            of_replaced,
        } = &self.columns[Family::Ipv4];
        let own = [("time".into(), Kind::Time), ("op".into(), Kind::Text)]
            .into_iter()
            .chain(parquet::fields(of_path));
        own.chain(
            of_replaced
                .iter()
                .flat_map(|columns| parquet::fields_of("replaced", columns)),
        )
        .collect()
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
        json.end_array()
            .key(key!("changes"))
            .begin_array()
            .newline();
    }
}

impl<S: Syntax> Layout for Lines<S> {
    fn shows_best(&self) -> bool {
        self.columns
            .0
            .iter()
            .any(|columns| columns.of_path.shows_best())
    }

    fn begin(&mut self, out: &mut Vec<u8>) {
        match self.format {
            Format::Json => self.begin_document(&mut Json::new(out)),
            Format::Csv => push_heading(out, self.cells().iter().map(|(name, _)| name.as_str())),
            _ => {}
        }
    }

    fn change(
        &mut self,
        out: &mut Vec<u8>,
        context: &Context,
        change: &PastChange,
    ) -> Result<(), ReplyError> {
        out.extend(
            (std::mem::replace(&mut self.has_lines, true) && self.format == Format::Json)
                .then_some(b','),
        );
        let LineColumns {
            of_path,
            of_replaced,
        } = &self.columns[context.family];
        let mut line = Line::<S>::begin(out);
        line.time(key!("time"), change.time);
        line.word(key!("op"), Some(super::op(change)));
        if change.is_known {
            of_path.write(&mut line, context, &change.row);
        } else {
            of_path.write_unknown(&mut line, context, &change.row);
        }
        if let Some(columns) = of_replaced {
            line.group(
                key!("replaced"),
                change.replaced.as_ref(),
                columns.list.len(),
                |line, row| columns.write(line, context, row),
            );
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
