//! MRT bytes loaded in this process.

use ingest::mrt::{Damage, MrtReader, OpenError, Report, Tables};
use query::{Families, Format, Request, Style, Subject};
use rib::{Batch, Cursor, Family, Filter, Rib, Row, Scope, Sink, Snapshot, ViewEvent, ViewId};
use serde_json::Value;

pub struct Table {
    pub rib: Rib,
    pub report: Report,
    pub damage: Option<Damage>,
}

impl Table {
    /// Loads them at a router in AS 65000.
    pub fn load(bytes: &[u8]) -> Table {
        Table::try_load(bytes).unwrap()
    }

    pub fn try_load(bytes: &[u8]) -> Result<Table, OpenError> {
        let (rib, mut batch) = (Rib::default(), Batch::default());
        batch.view(
            ViewId::DEFAULT,
            ViewEvent::Identify {
                local_as: Some(65_000),
                router_id: None,
            },
        );
        rib.apply(&batch);
        let (report, damage) =
            ingest::mrt::load(MrtReader::open(bytes)?, &mut Tables::default(), &rib, &|| 0);
        while rib.sweep() {}
        Ok(Table {
            rib,
            report,
            damage,
        })
    }

    /// One from which the attributes of [`rows`](Self::rows) can be read.
    pub fn snapshot(&self) -> Snapshot {
        let mut snapshot = self.rib.snapshot(ViewId::DEFAULT);
        snapshot.resume(Family::Ipv4).unwrap();
        snapshot
    }

    pub fn rows(&self) -> Vec<Row> {
        let (mut snapshot, mut rows) = (self.snapshot(), Vec::new());
        for family in Family::ALL {
            let mut cursor = Cursor::new(&snapshot, Scope::all(family), Filter::default());
            while !cursor.is_finished() {
                cursor.step(&mut snapshot).unwrap();
                rows.extend_from_slice(cursor.rows());
            }
        }
        rows
    }

    /// The prefix of each path.
    pub fn prefixes(&self) -> Vec<String> {
        self.rows()
            .iter()
            .map(|row| row.path.prefix.to_string())
            .collect()
    }

    pub fn render(&self, format: Format, style: Style) -> String {
        let request = Request::new(Families::Every, Subject::Routes(None, style)).in_format(format);
        let reply = render::respond(
            &request,
            request.snapshots(&self.rib).unwrap(),
            super::wire::TIME,
        )
        .unwrap();
        String::from_utf8(query::to_vec(reply).unwrap()).unwrap()
    }

    /// The paths of a prefix, as `detail json` has them.
    pub fn paths(&self, prefix: &str) -> Value {
        let document =
            super::compare::strict_json(&self.render(Format::Json, Style::Detail)).unwrap();
        document[if prefix.contains(':') {
            "ipv6Unicast"
        } else {
            "ipv4Unicast"
        }]["routes"][prefix]
            .clone()
    }
}
