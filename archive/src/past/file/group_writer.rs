//! Gathers rows, and encodes them as a row group.

use std::hash::BuildHasher;
use std::io;
use std::ops::Range;

use columnar::{Cell, Column, Field, RowGroup};
use foldhash::fast::RandomState;
use hashbrown::HashTable;
use query::spelling::{labels, push_destination, push_evpn_ip};
use rib::text::push_octets;
use rib::{Attrs, Destination, EvpnRoute, Label};

use super::columns::{Columns, Table};
use super::schema::{self, ANNOUNCE, Level, Name, WITHDRAW};
use super::{Key, REFRESHES, Row, Source, attributes};

/// One prefix costs the decoding of a group in each file. With fewer rows, the files grow.
pub const ROWS: usize = 16_384;
/// The most bytes of attributes, counted for each row.
pub const BYTES: usize = 4 << 20;

pub struct EncodedGroup {
    pub group: RowGroup,
    pub rows: usize,
    pub keys: [Key; 2],
}

/// The distinct attribute sets of a group.
#[derive(Default)]
struct Sets {
    wires: Vec<u8>,
    /// Where the wire bytes of each are, and its table.
    places: Vec<(Range<usize>, Table)>,
    by_content: HashTable<(u64, u32)>,
    hasher: RandomState,
}

impl Sets {
    /// Its number, from 1.
    fn number(&mut self, wire: &[u8], table: Table) -> u32 {
        let hash = self.hasher.hash_one(wire);
        let is_it = |&(_, number): &(u64, u32)| {
            let (place, other) = &self.places[number as usize - 1];
            *other == table && self.wires[place.clone()] == *wire
        };
        if let Some(&(_, known)) = self.by_content.find(hash, is_it) {
            return known;
        }
        self.places
            .push((self.wires.len()..self.wires.len() + wire.len(), table));
        self.wires.extend_from_slice(wire);
        self.by_content
            .insert_unique(hash, (hash, self.places.len() as u32), |&(hash, _)| hash);
        self.places.len() as u32
    }

    fn with_attrs<T>(
        &self,
        number: u32,
        scratch: &mut Vec<u8>,
        look: impl FnOnce(Attrs<'_>, Table) -> T,
    ) -> Option<T> {
        let (place, table) = self.places.get((number as usize).checked_sub(1)?)?;
        Some(look(
            Attrs::of_wire(&self.wires[place.clone()], scratch),
            *table,
        ))
    }

    fn clear(&mut self) {
        self.wires.clear();
        self.places.clear();
        self.by_content.clear();
    }
}

pub struct GroupWriter {
    daemon: String,
    fields: Vec<Field>,
    columns: Columns,
    /// Each with the number of its set.
    rows: Vec<(Row, u32)>,
    sets: Sets,
    bytes: usize,
}

impl GroupWriter {
    pub fn new(daemon: &str) -> GroupWriter {
        let fields = schema::fields();
        let columns = Columns(fields.iter().map(|field| Column::new(field.kind)).collect());
        GroupWriter {
            daemon: daemon.into(),
            fields,
            columns,
            rows: Vec::new(),
            sets: Sets::default(),
            bytes: 0,
        }
    }

    /// Adds a row. If that begins another group, it returns the last.
    pub fn push(
        &mut self,
        row: Row,
        wire: &[u8],
        sources: &[Source],
    ) -> io::Result<Option<EncodedGroup>> {
        // A prefix is cut in two only if it is very large.
        let fill = (self.rows.len() / ROWS).max(self.bytes / BYTES);
        let is_full = fill > 1
            || fill == 1
                && self
                    .rows
                    .last()
                    .is_some_and(|(last, _)| last.prefix != row.prefix);
        let is_refresh = |row: &Row| sources[row.source as usize].view >= REFRESHES;
        let is_first_refresh =
            is_refresh(&row) && self.rows.last().is_some_and(|(last, _)| !is_refresh(last));
        let full = if is_full || is_first_refresh {
            self.finish(sources)?
        } else {
            None
        };
        let table = (row.prefix.family(), sources[row.source as usize].local_as);
        let set = if row.is_withdrawal {
            0
        } else {
            self.sets.number(wire, table)
        };
        self.rows.push((row, set));
        self.bytes += wire.len();
        Ok(full)
    }

    /// Encodes the rows so far. `None` if there are none.
    pub fn finish(&mut self, sources: &[Source]) -> io::Result<Option<EncodedGroup>> {
        let key = |(row, _): &(Row, u32)| (sources[row.source as usize].view, row.prefix);
        let (Some(first), Some(last)) = (self.rows.first().map(key), self.rows.last().map(key))
        else {
            return Ok(None);
        };
        let mut given = std::mem::take(&mut self.rows);
        let (ranks, mut order) = (self.push_sources(&given, sources), Vec::new());
        let mut rows = Vec::with_capacity(given.len());
        let [mut of_source, mut of_prefix, mut of_set] =
            [(); 3].map(|()| Vec::with_capacity(given.len()));
        for (number, same) in (0..).zip(given.chunk_by(|a, b| key(a) == key(b))) {
            self.push_prefix(same[0].0.prefix);
            order.clear();
            order.extend(
                same.iter()
                    .zip(0..)
                    .map(|((row, _), at)| (ranks.peer_of(row), row.path_id, at as u32)),
            );
            order.sort_unstable();
            for &(_, _, at) in &order {
                let &(ref row, set) = &same[at as usize];
                rows.push(row);
                of_source.push(ranks.cell_of(row));
                of_prefix.push(number);
                of_set.push(set);
            }
        }
        self.push_sets();
        self.push_rows(&rows);
        self.push_labels(&rows, &of_set);
        self.columns.word(Name::Daemon, 0, self.daemon.as_bytes());

        let mut group = RowGroup::new(rows.len());
        for ((name, field), column) in Name::ALL.iter().zip(&self.fields).zip(&mut self.columns.0) {
            let things = match name.level() {
                Level::File | Level::Row => None,
                Level::Source => Some(&of_source[..]),
                Level::Prefix => Some(&of_prefix[..]),
                Level::Set => Some(&of_set[..]),
            };
            group.add(field, column, things)?;
        }
        let row_count = rows.len();
        given.clear();
        self.rows = given;
        self.sets.clear();
        self.bytes = 0;
        Ok(Some(EncodedGroup {
            group,
            rows: row_count,
            keys: [first, last],
        }))
    }

    fn push_sources(&mut self, rows: &[(Row, u32)], sources: &[Source]) -> Ranks {
        let (mut ranks, mut used) = (vec![None; sources.len()], Vec::new());
        for (row, _) in rows {
            if ranks[row.source as usize].replace([0, 0]).is_none() {
                used.push(row.source as usize);
            }
        }
        used.sort_unstable_by_key(|&at| sources[at].peer);
        let mut cells = 0..;
        for (peer, same) in (0..).zip(used.chunk_by(|&a, &b| sources[a].peer == sources[b].peer)) {
            for (&at, cell) in same.iter().zip(&mut cells) {
                let (source, columns) = (&sources[at], &mut self.columns);
                columns.text(
                    Name::View,
                    Some(source.view_name.as_bytes()),
                    Vec::extend_from_slice,
                );
                columns.number(Name::ViewNumber, Some(source.view));
                columns.address(Name::Peer, Some(source.peer.0));
                columns.number(Name::PeerNumber, Some(source.peer.1));
                columns.number(Name::PeerAs, Some(source.asn));
                ranks[at] = Some([peer, cell]);
            }
        }
        Ranks(ranks)
    }

    fn push_prefix(&mut self, prefix: Destination) {
        let (columns, family, route) = (&mut self.columns, prefix.family(), prefix.evpn());
        let distinguished = Some(prefix).filter(|_| family.has_distinguishers());
        columns.word(Name::Family, family as u8, family.keyword().as_bytes());
        columns.text(Name::Prefix, Some(prefix), push_destination);
        columns.text(Name::Rd, distinguished, |out, prefix| {
            prefix.distinguisher().push_text(out)
        });
        columns.number(Name::RouteType, route.map(|route| route.route_type() as u8));
        columns.number(Name::EthernetTag, route.and_then(EvpnRoute::tag));
        columns.text(Name::Mac, route.and_then(EvpnRoute::mac), |out, mac| {
            push_octets(out, &mac.0)
        });
        columns.text(
            Name::Ip,
            route.filter(|route| route.ip().is_some()),
            push_evpn_ip,
        );
        columns.text(Name::RawKey, distinguished, |out, prefix| prefix.write(out));
    }

    fn push_sets(&mut self) {
        let mut scratch = Vec::new();
        // The first is that of a withdrawal.
        for name in Name::ALL.iter().filter(|name| name.level() == Level::Set) {
            self.columns.push(*name, |_| Cell::NULL);
        }
        for number in 1..=self.sets.places.len() as u32 {
            self.sets.with_attrs(number, &mut scratch, |attrs, table| {
                attributes::push(&mut self.columns, attrs, table)
            });
        }
    }

    fn push_rows(&mut self, rows: &[&Row]) {
        fn column<T: PartialEq>(rows: &[&Row], of: impl Fn(&Row) -> T, mut push: impl FnMut(T)) {
            // One cell serves all rows.
            let count = if rows.iter().all(|row| of(row) == of(rows[0])) {
                1
            } else {
                rows.len()
            };
            rows[..count].iter().for_each(|row| push(of(row)));
        }
        let columns = &mut self.columns;
        let last_update = |row: &Row| {
            Some(row.updated)
                .filter(|&at| !row.is_withdrawal && (row.seq == 0 || at != row.time.seconds()))
        };
        column(
            rows,
            |row| row.time,
            |time| columns.number(Name::Time, Some(time.0)),
        );
        column(
            rows,
            |row| row.seq,
            |seq| columns.number(Name::Seq, Some(seq)),
        );
        column(
            rows,
            |row| row.is_withdrawal,
            |is_gone| {
                columns.word(
                    Name::Op,
                    is_gone.into(),
                    if is_gone { WITHDRAW } else { ANNOUNCE },
                )
            },
        );
        column(
            rows,
            |row| row.path_id,
            |path_id| columns.number(Name::PathId, Some(path_id)),
        );
        column(rows, last_update, |updated| {
            columns.number(Name::LastUpdate, updated)
        });
        column(
            rows,
            |row| row.is_stale,
            |is_stale| columns.push(Name::Stale, |_| Cell::flag(is_stale)),
        );
    }

    fn push_labels(&mut self, rows: &[&Row], of_set: &[u32]) {
        let count = if rows.iter().all(|row| row.prefix.family().is_unicast()) {
            1
        } else {
            rows.len()
        };
        let (columns, mut scratch) = (&mut self.columns, Vec::new());
        for (row, &set) in rows[..count].iter().zip(of_set) {
            let (route, set) = (
                row.prefix.evpn(),
                if row.prefix.family().is_unicast() {
                    0
                } else {
                    set
                },
            );
            let mut push = |attrs: Option<Attrs<'_>>| {
                let esi = route.and_then(|route| route.esi().or(attrs?.details().esi));
                columns.text(Name::Esi, esi, |out, esi| push_octets(out, &esi.0));
                columns.number(
                    Name::Vni,
                    route
                        .and(attrs)
                        .and_then(|attrs| attrs.vnis(row.label).next()),
                );
                columns.optional(Name::Labels, attrs, |column, attrs| {
                    column.list_of(
                        labels(attrs, row.prefix.family(), row.label).map(u64::from),
                        Column::number,
                    )
                });
                columns.number(
                    Name::RawLabel,
                    Some(row.label)
                        .filter(|&label| label != Label::NONE)
                        .map(Label::vni),
                );
            };
            if self
                .sets
                .with_attrs(set, &mut scratch, |attrs, _| push(Some(attrs)))
                .is_none()
            {
                push(None);
            }
        }
    }
}

/// For each source that a group has, the rank of its peer and the number of its cells.
struct Ranks(Vec<Option<[u32; 2]>>);

impl Ranks {
    fn peer_of(&self, row: &Row) -> u32 {
        self.0[row.source as usize].unwrap_or_default()[0]
    }

    fn cell_of(&self, row: &Row) -> u32 {
        self.0[row.source as usize].unwrap_or_default()[1]
    }
}
