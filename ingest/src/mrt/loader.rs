//! Turns the MRT records of one file into changes to a view, in order.

use std::collections::HashMap;

use foldhash::fast::RandomState;
use rib::{Outlet, PeerId, ViewId};

use super::framing::{
    BGP, BGP4MP, BGP4MP_ET, BGP4PLUS, BGP4PLUS_01, Chunk, Header, TABLE_DUMP, TABLE_DUMP_V2,
};
use super::rib_records::RibRecords;
use super::sender::Sender;
use super::{Report, Tables};
use crate::reading::Reading;
use crate::update::UpdateDecoder;

/// The state of loading one file.
pub(super) struct Loader {
    pub view: ViewId,
    pub report: Report,
    pub decoder: UpdateDecoder,
    pub rib_records: RibRecords,
    /// How the present session of each peer is written.
    pub readings: HashMap<PeerId, Reading, RandomState>,
    /// The peers that are known to be up, and that alone have their address.
    pub established: HashMap<Sender, PeerId, RandomState>,
    /// `None` if the caller tells the dumps apart.
    pub tables: Option<Tables>,
    /// The sequence number and time of the last TABLE_DUMP record.
    pub last_entry: Option<(u16, u32)>,
}

impl Loader {
    pub fn new(view: ViewId) -> Loader {
        Loader {
            view,
            report: Report::default(),
            decoder: UpdateDecoder::default(),
            rib_records: RibRecords::new(view),
            readings: HashMap::default(),
            established: HashMap::default(),
            tables: None,
            last_entry: None,
        }
    }

    pub fn read(&mut self, chunk: &Chunk, out: &mut Outlet<'_>) {
        // A feed may share a peer with the file, and have changed it.
        self.established.clear();
        for (offset, header, body) in chunk.records() {
            if header.is_peer_index() || !header.is_of_dump() {
                self.end_dump(out);
            }
            self.read_record(offset, header, body, out);
        }
    }

    pub fn end_dump(&mut self, out: &mut Outlet<'_>) {
        self.last_entry = None;
        if let Some(tables) = &mut self.tables {
            tables.end_dump(out);
        }
    }

    pub fn read_record(&mut self, offset: u64, header: Header, body: &[u8], out: &mut Outlet<'_>) {
        let outcome = match header.kind {
            TABLE_DUMP => self.table_dump(out, header, body),
            TABLE_DUMP_V2 if RibRecords::takes(header) => {
                self.rib_records
                    .read(out.batch(), &mut self.report, header, body)
            }
            TABLE_DUMP_V2 => self.peer_index_table(out, header, body),
            BGP4MP => self.bgp4mp(out, header, body),
            BGP4MP_ET => self.bgp4mp(out, header, body.get(4..).unwrap_or_default()),
            BGP | BGP4PLUS | BGP4PLUS_01 => self.early_bgp(out, header, body),
            _ => self.report.skip_type(),
        };
        self.report
            .note_record((out.batch(), self.view), offset, outcome);
    }
}
