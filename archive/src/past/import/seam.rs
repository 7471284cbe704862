//! The history between the table before a dump and the dump.

use rib::{Rib, Snapshot, Time};

use super::covered::Covered;
use super::run::Run;
use super::sinks::{new_table, normalising};
use super::transfer::transfer;
use crate::past::inventory::Retirement;
use crate::past::journal::Event;
use crate::past::name::{FileName, RunId};
use crate::past::read::Restoring;
use crate::past::{Archive, ArchiveError};

impl Archive {
    /// A table that has what the archive has at a time.
    pub(super) fn table_at(&self, time: Time) -> Result<Rib, ArchiveError> {
        let rib = new_table();
        self.restore_through(&rib, &normalising(&rib), time, Restoring::ToGoOn)?;
        Ok(rib)
    }

    /// Removes a file of an import.
    pub(super) fn remove_file(&self, name: FileName) -> Result<(), ArchiveError> {
        self.inventory.lock().retire(&name, Retirement::Expired);
        self.remove_retired(|_, _| true)
    }

    /// Writes the seam of a dump whose table has this time. It is the last file of the run that has left `earlier`. Returns its changes.
    pub(super) fn write_seam(
        &self,
        run: RunId,
        earlier: &Rib,
        dump: &Snapshot,
        time: Time,
    ) -> Result<u64, ArchiveError> {
        let mut seam = Run::resume(self, run, earlier, time - Time::TICK, 0);
        let mut changes = 0;
        seam.note(&Event::Seam);
        transfer(
            dump,
            earlier,
            |_| true,
            || seam.drain().map(|more| changes += more),
        )?;
        seam.file(time).map(|()| changes)
    }

    /// Writes each seam that is missing, as after an import that was cut short or filled a hole. Returns their changes.
    pub(super) fn mend_seams(&self) -> Result<u64, ArchiveError> {
        let covered = Covered::of(self, None)?;
        let mut changes = 0;
        for dump in covered.dumps.iter().filter(|dump| {
            covered
                .seams
                .iter()
                .all(|seam| seam.end() != dump.name.start)
        }) {
            let time = dump.name.start;
            let is_earlier = |name: &FileName| name.start < time && !covered.seams.contains(name);
            let earlier = self
                .inventory
                .lock()
                .files()
                .map(|file| file.name)
                .rfind(is_earlier);
            if let Some(earlier) = earlier.filter(|name| name.run.is_imported && name.end() < time)
            {
                let table = self.table_at(earlier.start.max(earlier.end() - Time::TICK))?;
                changes +=
                    self.write_seam(earlier.run, &table, &self.default_view_of(dump.name)?, time)?;
            }
        }
        Ok(changes)
    }
}
