//! The resumable search for paths whose peer has given them up.

use std::ops::ControlFlow;

use crate::{Afi, PathKey, PeerId, Prefix, View};

/// The removal of doomed paths from one table. Peers that go down close together share a pass.
#[derive(Default)]
pub(crate) struct Sweep {
    /// The mask of the peers that wait for the next pass.
    waiting: u64,
    /// The mask of the present pass, and the path that it visits next.
    pass: Option<(u64, PathKey)>,
}

impl Sweep {
    pub fn request(&mut self, peer: PeerId) {
        self.waiting |= peer.bit();
    }

    pub fn is_pending(&self) -> bool {
        self.waiting != 0 || self.pass.is_some()
    }

    /// Goes on for about half a millisecond of work, removal included, and returns the paths to remove.
    pub fn step(&mut self, view: &View, afi: Afi) -> Vec<PathKey> {
        const MOST_VISITED: usize = 32_768;
        const MOST_REMOVED: usize = 1024;
        let start = || (std::mem::take(&mut self.waiting), PathKey::first(Prefix::default_route(afi)));
        let (peers, from) = self.pass.take().unwrap_or_else(start);
        let (mut doomed, mut visited) = (Vec::new(), 0);
        let _ = view.table(afi).visit(from, peers, |path| {
            if visited == MOST_VISITED || doomed.len() == MOST_REMOVED {
                self.pass = Some((peers, path.key()));
                return ControlFlow::Break(());
            }
            visited += 1;
            if path.peer.bit() & peers != 0 && path.version <= view.peer(path.peer).holdings[afi].doomed_through {
                doomed.push(path.key());
            }
            ControlFlow::Continue(())
        });
        doomed
    }
}
