//! The twin of each file in `events`: its journal as rows, for engines. Nothing here reads it.

use std::collections::HashMap;
use std::io;

use columnar::{Cell, Column, Field, Footer, Kind, MAGIC, RowGroup};
use rib::Time;

use super::index::FORMAT_KEY;
use crate::past::VERSION;
use crate::past::journal::{Event, Journal};
use crate::past::name::FileName;

const ROWS_PER_GROUP: usize = 65_536;
const FIELDS: [(&str, Kind); 10] = [
    ("time", Kind::Time),
    ("until", Kind::Time),
    ("viewNumber", Kind::Number),
    ("peerAs", Kind::Number),
    ("daemon", Kind::Text),
    ("event", Kind::Text),
    ("view", Kind::Text),
    ("peer", Kind::Text),
    ("state", Kind::Text),
    ("reason", Kind::Text),
];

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

    fn push(&self, daemon: &str, columns: &mut [Column]) {
        let (view, peer) = (
            self.view.unzip(),
            self.peer
                .as_ref()
                .map(|(name, asn)| (name.as_str(), *asn))
                .unzip(),
        );
        let numbers = [
            Some(self.time.0),
            self.until.map(|until| until.0),
            view.0.map(u64::from),
            peer.1.map(u64::from),
        ];
        let texts = [
            Some(daemon),
            Some(self.event),
            view.1,
            peer.0,
            self.state,
            self.reason,
        ];
        let (of_numbers, of_texts) = columns.split_at_mut(numbers.len());
        for (column, number) in of_numbers.iter_mut().zip(numbers) {
            let cell = number.map_or(Cell::NULL, |number| column.number(number));
            column.push(cell);
        }
        for (column, text) in of_texts.iter_mut().zip(texts) {
            let cell = text.map_or(Cell::NULL, |text| {
                column.text(|out| out.extend_from_slice(text.as_bytes()))
            });
            column.push(cell);
        }
    }
}

/// The bytes of the twin of a file.
pub fn write_events(daemon: &str, name: &FileName, journal: &Journal) -> io::Result<Vec<u8>> {
    let (event, until) = if name.is_table() {
        ("table", None)
    } else {
        ("changes", Some(name.end()))
    };
    let mut lines = vec![Line {
        time: name.start,
        until,
        event,
        ..Line::default()
    }];
    let mut states = HashMap::new();
    // The journal also has changes of a peer that these columns do not show.
    let is_news = |line: &Line<'_>| {
        let state = (line.state, line.reason.map(str::to_owned));
        states.insert(
            (line.view.map(|(number, _)| number), line.peer.clone()),
            state.clone(),
        ) != Some(state)
    };
    lines.extend(
        journal
            .events()
            .filter_map(|(time, event)| Line::of(time, event))
            .filter(is_news),
    );

    let fields = FIELDS.map(|(name, kind)| Field {
        name: name.into(),
        kind,
        has_bounds: kind == Kind::Time,
    });
    let (mut out, mut footer) = (MAGIC.to_vec(), Footer::new(fields.to_vec()));
    let mut columns = FIELDS.map(|(_, kind)| Column::new(kind));
    for lines in lines.chunks(ROWS_PER_GROUP) {
        let mut group = RowGroup::new(lines.len());
        lines
            .iter()
            .for_each(|line| line.push(daemon, &mut columns));
        fields
            .iter()
            .zip(&mut columns)
            .try_for_each(|(field, column)| group.add(field, column, None))?;
        footer.add(&group, out.len() as u64);
        out.extend_from_slice(group.bytes());
    }
    footer.write(&mut out, &[(FORMAT_KEY, &VERSION.to_string())]);
    Ok(out)
}
