//! The replies that compare two selections.

use query::cells::{Line, Packed, Value};
use query::diff::{self, Answer, Comparison, Diff, Difference, Found, Layout, Listed, Shown, Walk};
use query::text::{push_address, push_decimal, push_formatted, push_joined, push_time};
use query::{Column, Refusal, Reply, ReplyError, Selection};
use rib::{Destination, Snapshots};

use crate::sinks::{self, Ndjson};

/// The reply about the differences of a selection, given the views of each side.
pub fn differences(
    here: &Selection,
    comparison: &Comparison,
    sides: &[Snapshots; 2],
) -> Result<Box<dyn Reply>, Refusal> {
    let diff = Diff::new(here, comparison, sides)?;
    Ok(match &comparison.answer {
        Answer::Lines(sink) => sinks::write(*sink, Listed(diff)),
        Answer::Groups(grouping, sink) => sinks::write(*sink, diff::grouped(diff, grouping)),
        Answer::Count => diff::count::<Ndjson>(diff),
        Answer::Text => {
            let layout = Text {
                shown: diff.shown.clone(),
                cells: Default::default(),
            };
            Box::new(Walk::new(diff, layout))
        }
    })
}

/// As diff(1) marks them: `<` is here, and `>` there.
struct Text {
    shown: Shown,
    /// Those of each side. They are none if it has no path.
    cells: [Vec<u8>; 2],
}

/// Appends a value for people.
fn push_value(out: &mut Vec<u8>, value: Value<'_>) {
    match value {
        Value::Null | Value::Text([]) | Value::List([]) => out.extend_from_slice(b"none"),
        Value::Flag(flag) => push_formatted(out, format_args!("{flag}")),
        Value::Number(number) => push_decimal(out, number),
        Value::Time(time) => push_time(out, time),
        Value::Text(text) => out.extend_from_slice(text),
        Value::List(items) => push_joined(out, Value::each(items), b' ', push_value),
    }
}

impl Layout for Text {
    fn difference(
        &mut self,
        out: &mut Vec<u8>,
        difference: &Difference<'_>,
    ) -> Result<(), ReplyError> {
        let prefix = difference.prefix;
        for (cells, side) in self.cells.iter_mut().zip(difference.sides) {
            cells.clear();
            if let Some(Found { context, row }) = side {
                self.shown
                    .columns
                    .write(&mut Line::<Packed>::begin(cells), context, row);
            }
        }
        for (at, (mark, side)) in ['<', '>'].into_iter().zip(difference.sides).enumerate() {
            let Some(found) = side else {
                continue;
            };
            push_formatted(out, format_args!("{mark} {prefix} "));
            if self.shown.names_family {
                push_formatted(out, format_args!("({}) ", prefix.family().keyword()));
            }
            out.extend_from_slice(b"from ");
            push_address(
                out,
                found.context.snapshot.peer(found.row.path.peer).address(),
            );
            let mut others = Value::each(&self.cells[1 - at]);
            for (place, (&column, value)) in self
                .shown
                .columns
                .list
                .iter()
                .zip(Value::each(&self.cells[at]))
                .enumerate()
            {
                let differs = others.next().is_some_and(|other| other != value);
                if column != Column::Peer && (place < self.shown.leading || differs) {
                    push_formatted(out, format_args!("; {} ", column.name()));
                    push_value(out, value);
                }
            }
            out.push(b'\n');
        }
        Ok(())
    }

    fn end(&mut self, out: &mut Vec<u8>, next_after: Option<Destination>) {
        if let Some(last) = next_after {
            line!(out, "% More differences follow after {last}");
        }
    }
}
