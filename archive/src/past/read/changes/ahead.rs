//! Decodes a long history on a thread of its own, while the reply is being written.

use std::sync::mpsc;
use std::{mem, thread};

use rib::{Detail, Excerpt, Lost, StoredChange, StoredChanges};

use super::walk::Walk;

/// One prefix or a page ends sooner, and is not worth a thread.
const CHANGES_BEFORE_THREAD: usize = 4096;
/// About a row group of changes.
const READS_AHEAD: usize = 24;

/// What one read gave, and whether there may be more.
type Read = Result<(Excerpt, Vec<StoredChange>, bool), Lost>;

pub enum ChangesAhead {
    /// With how many changes it has given.
    Direct(Box<Walk>, usize),
    /// The thread ends when this is dropped.
    Ahead(mpsc::Receiver<Read>),
}

fn work(mut walk: Box<Walk>, detail: Detail, sender: &mpsc::SyncSender<Read>) {
    loop {
        let mut excerpt = Excerpt::default();
        let mut changes = Vec::new();
        let has_more = walk.read(detail, &mut excerpt, &mut changes);
        let is_last = has_more != Ok(true);
        if sender
            .send(has_more.map(|has_more| (excerpt, changes, has_more)))
            .is_err()
            || is_last
        {
            return;
        }
    }
}

impl ChangesAhead {
    fn start(&mut self, detail: Detail) -> Result<(), Lost> {
        let (sender, receiver) = mpsc::sync_channel(READS_AHEAD);
        if let ChangesAhead::Direct(walk, _) = mem::replace(self, ChangesAhead::Ahead(receiver)) {
            let started = thread::Builder::new()
                .name("archive-read".into())
                .spawn(move || work(walk, detail, &sender));
            started.map_err(|cause| Lost::Stored(format!("cannot start its reader: {cause}")))?;
        }
        Ok(())
    }
}

impl StoredChanges for ChangesAhead {
    fn read(
        &mut self,
        detail: Detail,
        excerpt: &mut Excerpt,
        changes: &mut Vec<StoredChange>,
    ) -> Result<bool, Lost> {
        if matches!(self, ChangesAhead::Direct(_, CHANGES_BEFORE_THREAD..)) {
            self.start(detail)?;
        }
        match self {
            ChangesAhead::Direct(walk, given) => walk
                .read(detail, excerpt, changes)
                .inspect(|_| *given += changes.len()),
            ChangesAhead::Ahead(receiver) => {
                let (ready, found, has_more) = receiver
                    .recv()
                    .map_err(|_| Lost::Stored("its reader has ended".into()))??;
                let own_handle = excerpt.append(&ready);
                *changes = found;
                for path in changes
                    .iter_mut()
                    .flat_map(|change| change.old.iter_mut().chain(&mut change.new))
                {
                    path.attrs = own_handle(path.attrs);
                }
                Ok(has_more)
            }
        }
    }
}
