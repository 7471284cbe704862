//! Applies MRT records to a view, and keeps count of those that it cannot use.

use rib::{PeerId, Rib, ViewId};

use super::framing::{BGP4MP, BGP4MP_ET, Batch, TABLE_DUMP, TABLE_DUMP_V2};
use super::table_dump::RibEntry;
use crate::update::UpdateDecoder;
use crate::{DecodeError, Notes};

/// What became of the records of one file.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Report {
    /// All whole records.
    pub records: u64,
    /// Records that were skipped as malformed.
    pub malformed: u64,
    /// The offset and fault of the first few of those.
    pub first_faults: Vec<(u64, DecodeError)>,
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
    pub(super) peer_index: Vec<Option<PeerId>>,
    /// The entries of the record being read.
    pub(super) entries: Vec<RibEntry>,
}

impl Loader {
    /// A loader that fills `view`.
    pub fn new(view: ViewId) -> Loader {
        Loader {
            view,
            report: Report::default(),
            decoder: UpdateDecoder::default(),
            peer_index: Vec::new(),
            entries: Vec::new(),
        }
    }

    /// Applies each record whole or not at all. The paths of peers that go down are left to [`Rib::sweep`].
    pub fn apply(&mut self, batch: &Batch, rib: &mut Rib) {
        const FAULTS_KEPT: usize = 5;
        for (offset, header, body) in batch.records() {
            self.report.records += 1;
            let result = match header.kind {
                TABLE_DUMP => self.table_dump(rib, header, body),
                TABLE_DUMP_V2 => self.table_dump_v2(rib, header, body),
                BGP4MP => self.bgp4mp(rib, header, body),
                BGP4MP_ET => self.bgp4mp(rib, header, body.get(4..).unwrap_or_default()),
                _ => self.skip_type(),
            };
            if let Err(error) = result {
                self.report.malformed += 1;
                if self.report.first_faults.len() < FAULTS_KEPT {
                    self.report.first_faults.push((offset, error));
                }
            }
        }
    }

    pub(super) fn skip_type(&mut self) -> Result<(), DecodeError> {
        self.report.other_types += 1;
        Ok(())
    }

    /// What became of the records so far.
    pub fn into_report(self) -> Report {
        self.report
    }
}
