//! The tap that judges each change as it is made. So no path is missed, however soon it goes again.

use rib::{Attrs, Catalog, Fate, Note, Path, Tap, ViewId};

use crate::paths::{Delta, Judge, Plan, Strike};

/// What follows one view.
pub(super) struct Post {
    pub judge: Judge,
    /// The changes since they were last taken.
    pub delta: Delta,
    /// Whether a peer has become another to the judge, while it had paths.
    pub is_spoilt: bool,
}

#[derive(Default)]
pub(super) struct Sentry {
    /// By view.
    posts: Vec<Option<Box<Post>>>,
    /// That of the last path that it has judged.
    last: Option<ViewId>,
}

impl Sentry {
    pub fn post(&mut self, view: ViewId) -> Option<&mut Post> {
        self.posts.get_mut(view.index())?.as_deref_mut()
    }

    #[inline]
    fn turn_to(&mut self, view: ViewId) -> Option<&mut Post> {
        if self.last != Some(view) {
            self.end_batch();
            self.last = Some(view);
        }
        self.post(view)
    }

    /// Follows a view by a plan from now on, or no longer. Returns what did before, so that it is freed without the lock.
    pub fn set_post(
        &mut self,
        catalog: &Catalog,
        view: ViewId,
        plan: Option<Plan>,
    ) -> Option<Box<Post>> {
        let room = self.posts.len().max(view.index() + 1);
        self.posts.resize_with(room, || None);
        let post = plan.zip(catalog.find_view(view)).map(|(plan, view)| {
            let mut judge = Judge::new(plan, None);
            judge.learn_senders(view);
            Box::new(Post {
                judge,
                delta: Delta::default(),
                is_spoilt: false,
            })
        });
        std::mem::replace(&mut self.posts[view.index()], post)
    }
}

impl Tap for Sentry {
    #[inline]
    fn note(&mut self, catalog: &Catalog, id: ViewId, note: Note<'_>) {
        let Some(Post {
            judge,
            delta,
            is_spoilt,
        }) = self.turn_to(id)
        else {
            return;
        };
        let view = catalog.view(id);
        match note {
            Note::Announced(path, attrs, _) | Note::Revalidated(path, attrs) => {
                judge.count(view, (path, attrs), 1, &mut delta.tally)
            }
            Note::Displaced(path, attrs) => judge.count(view, (path, attrs), -1, &mut delta.tally),
            Note::Removed(peer, removed) => delta.strike(Strike {
                peer,
                family: removed.family,
                fate: removed.fate,
            }),
            Note::Marked {
                peer,
                family,
                is_stale,
                ..
            } => {
                let fate = if is_stale {
                    Fate::MarkStale
                } else {
                    Fate::ReviveStale
                };
                delta.strike(Strike { peer, family, fate })
            }
            Note::Peer(peer) => *is_spoilt |= !judge.note_peer(view, peer),
            // Its number may be another's by the next look.
            Note::View if catalog.find_view(id).is_none() => self.posts[id.index()] = None,
            Note::View
            | Note::Withdrawn(_)
            | Note::Clock(_)
            | Note::Prefixes(..)
            | Note::Router(_)
            | Note::DefaultRouter => {}
        }
    }

    fn foresee(&mut self, view: ViewId, attrs: Attrs<'_>) {
        if let Some(post) = self.post(view) {
            post.judge.foresee(attrs);
        }
    }

    fn take_new(
        &mut self,
        catalog: &Catalog,
        id: ViewId,
        paths: &[Path],
        attrs: Attrs<'_>,
    ) -> bool {
        let Some(Post { judge, delta, .. }) = self.turn_to(id) else {
            return true;
        };
        let first = (&paths[0], attrs);
        paths.iter().all(|path| judge.is_plain(path.prefix))
            && judge.count_unless_leak(
                catalog.view(id),
                first,
                paths.len() as i64,
                &mut delta.tally,
            )
    }

    fn end_batch(&mut self) {
        if let Some(post) = self.last.take().and_then(|view| self.post(view)) {
            post.judge.forget_sets();
        }
    }
}
