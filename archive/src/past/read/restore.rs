//! Brings the table of a time into memory.

use std::sync::Arc;

use rib::{Aspect, Batch, Completeness, Family, Rib, Scan, Sink, Time, ViewEvent};

use crate::past::{Archive, ArchiveError};

impl Archive {
    /// Fills an empty table with that of a time. If it `is_for_show`, each view says that it is not the present one.
    pub fn restore(&self, rib: &Rib, time: Time, is_for_show: bool) -> Result<(), ArchiveError> {
        let (stored, mut batch) = (self.at(time, None, Arc::new(()))?, Batch::default());
        let views = stored.catalog.every_view().map(|(id, _)| id.into()).collect();
        let snapshots = stored.snapshots(views, Aspect::Alone);
        rib.adopt(snapshots.catalog());
        batch.time = time.seconds();
        for mut snapshot in snapshots.iter() {
            let view = snapshot.id();
            for family in
                Family::ALL.into_iter().filter(|&family| snapshots.catalog().view(view).table(family).paths() > 0)
            {
                let (mut scan, mut has_more) = (Scan::new(family), true);
                while has_more {
                    let step = scan.step(&mut snapshot, |snapshot, path| {
                        if let Ok(set) = batch.add_set(snapshot.attrs(path.attrs).wire()) {
                            batch.announce_labeled(view, path.key(), (set, path.label), path.updated);
                        }
                    });
                    has_more = step.map_err(|lost| ArchiveError::Setup(lost.to_string()))?;
                    rib.apply(&batch);
                    batch.clear();
                }
            }
        }
        for (view, known) in snapshots.catalog().every_view() {
            let (state, reason) = (known.status().state, known.status().reason.clone());
            let shown = format!(
                "there is no feed; this is the last table of the archive, of {time}, when it was {}: {reason}",
                state.name()
            );
            let status = if is_for_show { (state.max(Completeness::Stale), shown.into()) } else { (state, reason) };
            batch.view(view, ViewEvent::Status(status.0, status.1));
        }
        rib.apply(&batch);
        Ok(())
    }
}
