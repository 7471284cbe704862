//! Applies MRT records to a view, and keeps count of those that it cannot use.

use std::collections::HashMap;

use rib::{PeerId, Rib, ViewId};

use super::framing::{BGP, BGP4MP, BGP4MP_ET, BGP4PLUS, BGP4PLUS_01, Batch, TABLE_DUMP, TABLE_DUMP_V2};
use super::table_dump::{IndexedPeer, RibEntry};
use crate::reading::{Reading, Verdict};
use crate::update::UpdateDecoder;
use crate::{Fault, Notes};

/// What became of the records of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// All whole records.
    pub records: u64,
    /// Records that were skipped as malformed.
    pub malformed: u64,
    /// Records with a malformed attribute, whose routes were taken as withdrawn.
    pub withdrawn: u64,
    /// The offset and fault of the first few of both.
    pub first_faults: Vec<(u64, Fault)>,
    /// Records of a type that holds no BGP routes.
    pub other_types: u64,
    /// Messages that the collector itself sent.
    pub outgoing: u64,
    /// What else was skipped or mended.
    pub notes: Notes,
}

/// The state of loading one file.
pub struct Loader {
    pub(super) view: ViewId,
    pub(super) report: Report,
    pub(super) decoder: UpdateDecoder,
    /// The peers of the last PEER_INDEX_TABLE, by position. `None` is one that found no room.
    pub(super) peer_index: Vec<Option<IndexedPeer>>,
    /// Whether the entries of its RIB records have path ids.
    pub(super) entry_path_ids: Verdict,
    /// The entries of the record being read.
    pub(super) entries: Vec<RibEntry>,
    /// How the present session of each peer is written.
    pub(super) readings: HashMap<PeerId, Reading, foldhash::fast::RandomState>,
}

impl Loader {
    /// A loader that fills `view`.
    pub fn new(view: ViewId) -> Loader {
        Loader {
            view,
            report: Report::default(),
            decoder: UpdateDecoder::default(),
            peer_index: Vec::new(),
            entry_path_ids: Verdict::default(),
            entries: Vec::new(),
            readings: HashMap::default(),
        }
    }

    /// Applies each record. The paths of peers that go down are left to [`Rib::sweep`].
    pub fn apply(&mut self, batch: &Batch, rib: &mut Rib) {
        for (offset, header, body) in batch.records() {
            self.report.records += 1;
            let result = match header.kind {
                TABLE_DUMP => self.table_dump(rib, header, body),
                TABLE_DUMP_V2 => self.table_dump_v2(rib, header, body),
                BGP4MP => self.bgp4mp(rib, header, body),
                BGP4MP_ET => self.bgp4mp(rib, header, body.get(4..).unwrap_or_default()),
                BGP | BGP4PLUS | BGP4PLUS_01 => self.early_bgp(rib, header, body),
                _ => self.skip_type(),
            };
            if let Err(fault) = result {
                self.note_fault(rib, offset, fault);
            }
        }
    }

    #[cold]
    fn note_fault(&mut self, rib: &mut Rib, offset: u64, fault: Fault) {
        const FAULTS_KEPT: usize = 5;
        match fault {
            Fault::Withdrawn(_) => self.report.withdrawn += 1,
            Fault::Harmless(_) => self.report.malformed += 1,
            Fault::Lost(cause) => {
                self.report.malformed += 1;
                rib.note_loss(self.view, &format!("the MRT record at offset {offset} was skipped, since {cause}"));
            }
        }
        if self.report.first_faults.len() < FAULTS_KEPT {
            self.report.first_faults.push((offset, fault));
        }
    }

    pub(super) fn skip_type(&mut self) -> Result<(), Fault> {
        self.report.other_types += 1;
        Ok(())
    }

    /// What became of the records so far.
    pub fn into_report(self) -> Report {
        self.report
    }
}
