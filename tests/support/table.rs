//! MRT bytes loaded in this process.

use ingest::mrt::{Damage, Report};
use render::{Families, Format, Request, Style, Subject};
use rib::{Afi, Cursor, Filter, Rib, Row, Scope, Snapshot, ViewId};
use serde_json::Value;

pub struct Table {
    pub rib: Rib,
    pub report: Report,
    pub damage: Option<Damage>,
}

impl Table {
    /// Loads them at a router in AS 65000.
    pub fn load(bytes: &[u8]) -> Table {
        let mut rib = Rib::default();
        rib.describe(ViewId::DEFAULT, |info| info.local_as = 65_000);
        let (report, damage) = ingest::mrt::load(bytes, &mut rib).unwrap();
        Table { rib, report, damage }
    }

    pub fn snapshot(&self) -> Snapshot {
        self.rib.snapshot(ViewId::DEFAULT)
    }

    pub fn rows(&self) -> Vec<Row> {
        let (snapshot, mut rows) = (self.snapshot(), Vec::new());
        for afi in Afi::ALL {
            let mut cursor = Cursor::new(&snapshot, &Scope::all(afi), Filter::default());
            while !cursor.is_finished() {
                cursor.step(&snapshot).unwrap();
                rows.extend_from_slice(cursor.rows());
            }
        }
        rows
    }

    /// The prefix of each path.
    pub fn prefixes(&self) -> Vec<String> {
        self.rows().iter().map(|row| row.path.prefix.to_string()).collect()
    }

    pub fn render(&self, format: Format, style: Style) -> String {
        let request = Request { format, ..Request::new(Families::Both, Subject::Routes(None, style)) };
        let reply = render::respond(&request, vec![self.snapshot()], super::wire::TIME).unwrap();
        String::from_utf8(render::to_vec(reply).unwrap()).unwrap()
    }

    /// The paths of a prefix, as `detail json` has them.
    pub fn paths(&self, prefix: &str) -> Value {
        let document = super::compare::strict_json(&self.render(Format::Json, Style::Detail)).unwrap();
        document[if prefix.contains(':') { "ipv6Unicast" } else { "ipv4Unicast" }]["routes"][prefix].clone()
    }
}
