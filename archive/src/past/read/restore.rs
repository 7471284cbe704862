//! Brings the table of a time into memory.

use rib::{
    Aspect, Batch, Caveat, Completeness, Family, Fate, Reason, Rib, Scan, Sink, Snapshot, Time,
    ViewEvent,
};

use crate::past::{Archive, ArchiveError};

/// What a table is brought back for.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Restoring {
    /// To answer from. Each view then says that it is not the present one.
    ToShow,
    /// To apply later changes to.
    ToGoOn,
}

/// Announces those paths of one table that are stale, or those that are not.
fn copy(
    sink: &dyn Sink,
    batch: &mut Batch,
    mut snapshot: Snapshot,
    family: Family,
    are_stale: bool,
) -> Result<(), ArchiveError> {
    let (mut scan, mut has_more) = (Scan::new(family), true);
    while has_more {
        let step = scan.step(&mut snapshot, |snapshot, path| {
            if path.is_stale != are_stale {
                return;
            }
            let set = batch.add_copy(snapshot.attrs(path.attrs));
            batch.announce_labeled(snapshot.id(), path.key(), (set, path.label), path.updated);
        });
        has_more = step.map_err(|lost| ArchiveError::Setup(lost.to_string()))?;
        sink.apply(batch);
        batch.clear();
    }
    Ok(())
}

fn copy_table(
    sink: &dyn Sink,
    batch: &mut Batch,
    snapshot: &Snapshot,
    family: Family,
) -> Result<(), ArchiveError> {
    // All of a peer's paths become stale at once, so those come first.
    let with_stale: Vec<_> = snapshot
        .peers()
        .filter(|(_, peer)| peer.stale_paths(family) > 0)
        .collect();
    if !with_stale.is_empty() {
        copy(sink, batch, snapshot.clone(), family, true)?;
        with_stale
            .into_iter()
            .for_each(|(peer, _)| batch.strike(snapshot.id(), peer, family, Fate::MarkStale));
    }
    copy(sink, batch, snapshot.clone(), family, false)
}

impl Archive {
    /// Fills an empty table with that of a time.
    pub fn restore(&self, rib: &Rib, time: Time, purpose: Restoring) -> Result<(), ArchiveError> {
        self.restore_through(rib, rib, time, purpose)
    }

    /// The same, with a sink in front of the table.
    pub(in crate::past) fn restore_through(
        &self,
        rib: &Rib,
        sink: &dyn Sink,
        time: Time,
        purpose: Restoring,
    ) -> Result<(), ArchiveError> {
        let (stored, mut batch) = (self.at(time, purpose)?, Batch::default());
        let views = stored
            .catalog
            .every_view()
            .map(|(id, _)| id.into())
            .collect();
        let snapshots = stored.snapshots(views, Aspect::Alone);
        rib.adopt(snapshots.catalog());
        batch.time = time.seconds();
        for snapshot in snapshots.iter() {
            for family in Family::ALL
                .into_iter()
                .filter(|&family| snapshot.table(family).paths() > 0)
            {
                copy_table(sink, &mut batch, &snapshot, family)?;
            }
        }
        for (view, known) in snapshots.catalog().every_view() {
            let (state, reason) = (known.status().state, known.status().reason.clone());
            let shown = format!(
                "there is no feed; this is the last table of the archive at the start, of {time}, when it was {}: {}",
                state.name(),
                reason.text
            );
            let shown = Reason::doubt(
                reason.caveats | Caveat::FromArchive | Caveat::SourceAway,
                shown,
            );
            let status = match purpose {
                Restoring::ToShow => ViewEvent::Status(state.max(Completeness::Stale), shown),
                Restoring::ToGoOn => ViewEvent::Status(state, reason),
            };
            batch.view(view, status);
        }
        rib.apply(&batch);
        Ok(())
    }
}
