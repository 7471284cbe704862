//! Names for the versions of a table, and the way back to them.

use crate::access::Access;
use crate::{Afi, PerAfi, Snapshot, Span, View, ViewId};

/// One table at one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// The number of the view.
    pub view: usize,
    /// The family.
    pub afi: Afi,
    /// The latest change that it includes.
    pub version: u64,
}

/// Why the changes since a token cannot be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Expired {
    /// It names another view or family, or a version that was never reached.
    #[error("the token is not one of this table")]
    Foreign,
    /// Its changes are no longer all kept, or one of them touched every path.
    #[error("the token is older than the history that is kept")]
    TooOld,
}

impl Snapshot {
    /// Its view and its companion.
    fn parts(&self) -> impl Iterator<Item = (ViewId, &View)> {
        let beside = self.companion.iter().map(|companion| (companion.id, &companion.view));
        [(self.id, &self.view)].into_iter().chain(beside)
    }

    /// What it shows of one family.
    pub fn token(&self, afi: Afi) -> Token {
        let version = self.parts().map(|(_, view)| view.table(afi).version()).max().unwrap_or(0);
        Token { view: self.id.index(), afi, version }
    }

    /// Whether a change after `version` may have altered rows whose paths it has not touched.
    pub(crate) fn has_new_basis(&self, afi: Afi, version: u64) -> bool {
        self.parts().any(|(_, view)| view.table(afi).basis > version)
    }

    /// The paths of one family as they were at a token. The peers and counters stay those of this snapshot.
    pub fn rewound(&self, afi: Afi, since: Token) -> Result<Snapshot, Expired> {
        let now = self.token(afi);
        let rib = self
            .access
            .rib
            .as_ref()
            .filter(|_| (since.view, since.afi) == (now.view, afi) && since.version <= now.version);
        let rib = rib.ok_or(Expired::Foreign)?;
        let history = &mut rib.lock().history;
        let is_kept =
            |(id, view): (ViewId, &View)| history.reaches_back_to((id, afi), since.version, view.table(afi).version());
        if self.has_new_basis(afi, since.version) || !self.parts().all(is_kept) {
            return Err(Expired::TooOld);
        }
        let mut views: Vec<ViewId> = self.views().collect();
        views.sort_unstable();
        let mut leases = PerAfi::default();
        leases[afi] = Some(history.lease(since.version, views.into(), Span::all(afi)));
        Ok(Snapshot { access: Access::new(Some(rib.clone()), leases), ..self.clone() })
    }
}
