//! What became of the records of a file.

use rib::{Batch, Caveat, Reason, ViewEvent, ViewId};

use crate::{Fault, Notes};

const FAULTS_KEPT: usize = 5;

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

impl Report {
    /// Counts a record. One whose routes may be lost makes the view incomplete.
    pub(super) fn note_record(
        &mut self,
        (batch, view): (&mut Batch, ViewId),
        offset: u64,
        outcome: Result<(), Fault>,
    ) {
        self.records += 1;
        let Err(fault) = outcome else { return };
        match fault {
            Fault::Withdrawn(_) => self.withdrawn += 1,
            Fault::Harmless(_) => self.malformed += 1,
            Fault::Lost(cause) => {
                self.malformed += 1;
                let reason =
                    format!("the MRT record at offset {offset} was skipped, since {cause}");
                batch.view(
                    view,
                    ViewEvent::Loss(Reason::doubt(Caveat::InputSkipped, reason)),
                );
            }
            Fault::LostIn(family, cause) => {
                self.malformed += 1;
                let reason = format!(
                    "the {family} routes of the MRT record at offset {offset} were skipped, since {cause}"
                );
                batch.view(view, ViewEvent::LossIn(family, reason.into()));
            }
        }
        if self.first_faults.len() < FAULTS_KEPT {
            self.first_faults.push((offset, fault));
        }
    }

    pub(super) fn skip_type(&mut self) -> Result<(), Fault> {
        self.other_types += 1;
        Ok(())
    }

    /// Adds the report of the records that follow.
    pub(super) fn add(&mut self, later: Report) {
        self.records += later.records;
        self.malformed += later.malformed;
        self.withdrawn += later.withdrawn;
        self.first_faults.extend(later.first_faults);
        self.first_faults.truncate(FAULTS_KEPT);
        self.other_types += later.other_types;
        self.outgoing += later.outgoing;
        self.notes.add(&later.notes);
    }
}
