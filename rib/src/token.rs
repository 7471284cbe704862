//! Names for the versions of a table, and the way back to them.

use crate::access::Access;
use crate::{Family, PerFamily, Snapshot, Span, View, ViewId};

/// One table at one version.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Token {
    /// The number of the view.
    pub view: usize,
    /// The family.
    pub family: Family,
    /// The latest change that it includes.
    pub version: u64,
}

/// Why the changes since a token cannot be told.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum Expired {
    /// It names another view or family, or a version that was never reached.
    #[error(
        "the token is of other tables, as when a view has come or gone since; start again from a dump"
    )]
    Foreign,
    /// Its changes are no longer all kept, or one of them touched every path.
    #[error("the token is older than the history that is kept")]
    TooOld,
    /// ASPA states are asked for, and any may have changed.
    #[error("the ASPAs or the roles have changed since")]
    VerifiedAnew,
}

impl Snapshot {
    /// Its view and its companion.
    fn parts(&self) -> impl Iterator<Item = (ViewId, &View)> {
        let beside = self
            .companion
            .iter()
            .map(|companion| (companion.id, &companion.view));
        [(self.id, &self.view)].into_iter().chain(beside)
    }

    /// What it shows of one family.
    pub fn token(&self, family: Family) -> Token {
        let version = self
            .parts()
            .map(|(_, view)| view.table(family).version())
            .max()
            .unwrap_or(0);
        Token {
            view: self.id.index(),
            family,
            version,
        }
    }

    /// Whether a change after `version` may have altered rows whose paths it has not touched.
    pub(crate) fn has_new_basis(&self, family: Family, version: u64) -> bool {
        self.parts()
            .any(|(_, view)| view.table(family).basis > version)
    }

    /// The paths of one family as they were at a token. The peers and counters stay those of this snapshot.
    pub fn rewound(&self, family: Family, since: Token) -> Result<Snapshot, Expired> {
        let now = self.token(family);
        let rib = self.access.rib.as_ref().filter(|_| {
            (since.view, since.family) == (now.view, family) && since.version <= now.version
        });
        let rib = rib.ok_or(Expired::Foreign)?;
        let mut views: Vec<ViewId> = self.views().collect();
        views.sort_unstable();
        let lease = rib.read(|table| {
            let history = table.history();
            let is_kept = |(id, view): (ViewId, &View)| {
                history.reaches_back_to((id, family), since.version, view.table(family).version())
            };
            let is_whole = !self.has_new_basis(family, since.version) && self.parts().all(is_kept);
            is_whole.then(|| history.lease(since.version, views.into(), Span::all(family)))
        });
        let mut leases = PerFamily::default();
        leases[family] = Some(lease.ok_or(Expired::TooOld)?);
        Ok(Snapshot {
            access: Access::new(Some(rib.clone()), leases),
            ..self.clone()
        })
    }
}
