//! The twin of each file in `events`: its journal as rows, for engines. Nothing here reads it.

use std::collections::{BTreeMap, HashMap};
use std::io::{self, Write};
use std::sync::Arc;

use arrow_array::{ArrayRef, Int64Array, RecordBatch, StringArray, TimestampMicrosecondArray};
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::basic::{Compression, ZstdLevel};
use parquet::file::metadata::KeyValue;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use rib::Time;

use super::index::FORMAT_KEY;
use super::stored::StoredFile;
use crate::past::VERSION;
use crate::past::journal::{Dated, Event, Sections};

const ROWS_PER_GROUP: usize = 65_536;

#[derive(Default)]
struct Line<'a> {
    time: Time,
    until: Option<Time>,
    event: &'static str,
    view: Option<(u32, &'a str)>,
    /// With its AS.
    peer: Option<(String, u32)>,
    state: Option<&'static str>,
    reason: Option<&'a str>,
}

impl<'a> Line<'a> {
    fn of(time: Time, event: &'a Event) -> Option<Line<'a>> {
        let line = |event, view, state, reason| Line {
            time,
            event,
            view,
            state,
            reason,
            ..Line::default()
        };
        Some(match event {
            Event::Run(cause) => line("start", None, None, Some(cause.as_str())),
            Event::View(_, record) if record.name.is_empty() => return None,
            Event::View(number, record) => line(
                "view",
                Some((*number, record.name.as_str())),
                Some(record.state.0.name()),
                Some(&record.reason),
            ),
            Event::ViewGone(number, name) => {
                line("view", Some((*number, name)), Some("gone"), None)
            }
            // A view gets its name, and a peer its AS, just after they are made.
            Event::Peer(_, view, _, record) if view.is_empty() || record.asn == 0 => return None,
            Event::Peer(number, view, _, record) => {
                let is_up = record.state.0 == rib::PeerState::Established;
                let (state, reason) = if is_up {
                    ("up", None)
                } else {
                    ("down", record.last_reset.as_deref())
                };
                let peer = Some((record.name.0.to_string(), record.asn));
                Line {
                    peer,
                    ..line("peer", Some((*number, view)), Some(state), reason)
                }
            }
            _ => return None,
        })
    }
}

fn batch(daemon: &str, lines: &[Line<'_>]) -> io::Result<RecordBatch> {
    let times = |of: fn(&Line<'_>) -> Option<Time>| {
        let times = TimestampMicrosecondArray::from_iter(
            lines.iter().map(|line| Some(of(line)?.0.cast_signed())),
        );
        Arc::new(times.with_timezone("UTC")) as ArrayRef
    };
    let numbers = |of: fn(&Line<'_>) -> Option<u32>| {
        Arc::new(Int64Array::from_iter(
            lines.iter().map(|line| of(line).map(i64::from)),
        )) as ArrayRef
    };
    let texts = |of: for<'a> fn(&'a Line<'a>) -> Option<&'a str>| {
        Arc::new(StringArray::from_iter(lines.iter().map(of))) as ArrayRef
    };
    let columns = [
        ("time", times(|line| Some(line.time))),
        ("until", times(|line| line.until)),
        ("viewNumber", numbers(|line| Some(line.view?.0))),
        ("peerAs", numbers(|line| Some(line.peer.as_ref()?.1))),
        (
            "daemon",
            Arc::new(StringArray::from(vec![daemon; lines.len()])),
        ),
        ("event", texts(|line| Some(line.event))),
        ("view", texts(|line| Some(line.view?.1))),
        ("peer", texts(|line| Some(&line.peer.as_ref()?.0))),
        ("state", texts(|line| line.state)),
        ("reason", texts(|line| line.reason)),
    ];
    RecordBatch::try_from_iter_with_nullable(columns.map(|(name, column)| (name, column, true)))
        .map_err(io::Error::other)
}

/// The lines of some events. The journal also has changes of a peer that these columns do not show.
fn news(events: &[Dated]) -> Vec<Line<'_>> {
    let mut states = HashMap::new();
    let mut lines = Vec::from_iter(
        events
            .iter()
            .filter_map(|dated| Line::of(dated.time(), &dated.2)),
    );
    lines.retain(|line| {
        let state = (line.view, line.state, line.reason);
        states.insert(line.peer.clone(), state) != Some(state)
    });
    lines
}

/// Writes the twin of a file, view by view.
pub fn write_events(daemon: &str, file: &StoredFile, out: impl Write + Send) -> io::Result<()> {
    let first = match file.name.is_table() {
        true => Line {
            time: file.name.start,
            event: "table",
            ..Line::default()
        },
        false => Line {
            time: file.name.start,
            until: Some(file.name.end()),
            event: "changes",
            ..Line::default()
        },
    };
    let first = batch(daemon, &[first])?;
    let properties = WriterProperties::builder()
        .set_compression(Compression::ZSTD(ZstdLevel::default()))
        .set_max_row_group_row_count(Some(ROWS_PER_GROUP))
        .set_statistics_enabled(EnabledStatistics::Chunk)
        .set_key_value_metadata(Some(vec![KeyValue::new(
            FORMAT_KEY.into(),
            VERSION.to_string(),
        )]));
    let options = ArrowWriterOptions::new()
        .with_properties(properties.build())
        .with_skip_arrow_metadata(true);
    let mut writer = ArrowWriter::try_new_with_options(out, first.schema(), options)?;
    writer.write(&first)?;

    let mut journal = file.journal()?;
    let mut by_view = BTreeMap::from_iter(
        journal
            .views(&Sections::All)
            .into_iter()
            .map(|view| (Some(view), Vec::new())),
    );
    for dated in journal.directory()? {
        let view = match dated.2 {
            Event::View(view, _) | Event::ViewGone(view, _) => Some(view),
            _ => None,
        };
        by_view.entry(view).or_default().push(dated);
    }
    for (view, mut events) in by_view {
        events.extend(
            view.map(|view| journal.section(view))
                .transpose()?
                .unwrap_or_default()
                .events,
        );
        Dated::sort(&mut events);
        writer.write(&batch(daemon, &news(&events))?)?;
    }
    writer.close()?;
    Ok(())
}
