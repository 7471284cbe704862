//! Decides a filter once for each head or tail, in fixed memory.
//!
//! Reading each path's set costs cache misses. So once a long search has found little, the parts are read in the order
//! that they lie in memory, and those that may let a path pass are marked in a bitmap by their handle. A path with
//! neither of its parts marked cannot match. All walks of one request share the work and its result.
//!
//! It is asked only about paths that have not changed since the snapshot, whose parts have kept their handles.

use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};

use parking_lot::Mutex;

use crate::attrs::{AttrPages, PartId};
use crate::table::{Columns, Routes, Run};
use crate::{AttrId, Attrs, Part};

/// 2 MiB. In a larger store, several handles share a bit.
const MOST_BITS: usize = 1 << 24;

/// The marked handles of one kind of part. Its length is a power of two.
struct Bitmap(Box<[u64]>);

impl Bitmap {
    fn new(handles: usize) -> Bitmap {
        Bitmap(vec![0; handles.next_power_of_two().clamp(64, MOST_BITS) / 64].into())
    }

    #[inline(always)]
    fn word(&self, id: PartId) -> usize {
        (id.index() / 64) & (self.0.len() - 1)
    }

    /// 1 or 0.
    #[inline(always)]
    fn bit(&self, id: PartId) -> u64 {
        self.0[self.word(id)] >> (id.0 % 64) & 1
    }
}

/// The parts that may let a path pass.
#[derive(Default)]
pub(super) struct Listed {
    /// By part. `None` if no such part is marked.
    bitmaps: [Option<Bitmap>; 2],
    /// Whether some handles share a bit.
    is_crowded: bool,
}

impl Listed {
    #[inline(always)]
    pub fn has(&self, id: AttrId) -> bool {
        let has = |part: Part| {
            let bitmap = self.bitmaps[part as usize].as_ref();
            bitmap.is_some_and(|bitmap| bitmap.bit(id.part(part)) != 0)
        };
        has(Part::Head) || has(Part::Tail)
    }

    /// A bit for each route of a run that it has, the first lowest.
    #[inline(always)]
    pub fn among(&self, routes: Routes<'_>) -> u64 {
        let mut found = 0;
        for part in Part::ALL {
            if let Some(bitmap) = &self.bitmaps[part as usize] {
                for (at, id) in routes.parts(part).enumerate() {
                    found |= bitmap.bit(id) << (at % 64);
                }
            }
        }
        found
    }

    /// Whether it has a part of any path of a tile.
    #[inline]
    pub fn has_any(&self, columns: &Columns) -> bool {
        let has_any = |part: Part| {
            let Some(bitmap) = &self.bitmaps[part as usize] else {
                return false;
            };
            let in_run = |run: &Run| {
                run.routes()
                    .parts(part)
                    .fold(0, |any, id| any | bitmap.bit(id))
                    != 0
            };
            let mut loose = columns
                .loose
                .iter()
                .map(|loose| loose.route.attrs().part(part));
            columns.runs.iter().any(in_run) || loose.any(|id| bitmap.bit(id) != 0)
        };
        has_any(Part::Head) || has_any(Part::Tail)
    }

    /// Whether it has no part but those that were marked.
    pub fn is_exact(&self) -> bool {
        !self.is_crowded
    }
}

/// One that is being made.
#[derive(Default)]
struct Draft {
    listed: Listed,
    /// By part, the handles that are still to be judged.
    unjudged: [std::ops::Range<usize>; 2],
}

/// What the walks of one request have together.
#[derive(Default)]
pub(super) struct SharedShortlist {
    /// The paths of all their tables.
    paths: usize,
    seen: AtomicUsize,
    passed: AtomicUsize,
    draft: Mutex<Option<Draft>>,
    made: OnceLock<Listed>,
}

impl SharedShortlist {
    /// For searches of tables with this many paths.
    pub fn new(paths: u64) -> SharedShortlist {
        SharedShortlist {
            paths: paths as usize,
            ..SharedShortlist::default()
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Stage {
    /// Counting paths, to tell whether it is worth making.
    Undecided,
    Making,
    /// It is made, or never will be.
    Settled,
}

/// One walk's hold on it.
#[derive(Clone)]
pub(super) struct Shortlist {
    shared: Arc<SharedShortlist>,
    /// The kinds of part that can be marked.
    parts: &'static [Part],
    stage: Stage,
}

impl Shortlist {
    pub fn new(shared: Arc<SharedShortlist>, parts: &'static [Part]) -> Shortlist {
        let is_settled = parts.is_empty() || shared.made.get().is_some();
        Shortlist {
            shared,
            parts,
            stage: if is_settled {
                Stage::Settled
            } else {
                Stage::Undecided
            },
        }
    }

    /// Learns how many paths of a step have passed.
    #[inline]
    pub fn observe(&mut self, pages: &AttrPages, of: usize, passing: usize) {
        if self.stage != Stage::Undecided {
            return;
        }
        let seen = self.shared.seen.fetch_add(of, Ordering::Relaxed) + of;
        let passed = self.shared.passed.fetch_add(passing, Ordering::Relaxed) + passing;
        let handles: usize = self
            .parts
            .iter()
            .map(|&part| pages.of(part).handles())
            .sum();
        // A search that ends sooner would not win back the time, nor would one of fewer paths than there are parts.
        if seen > handles / 8 {
            let is_worthwhile = passed < seen / 2 && self.shared.paths > handles;
            self.stage = if is_worthwhile {
                Stage::Making
            } else {
                Stage::Settled
            };
        }
    }

    #[inline]
    pub fn is_being_made(&self) -> bool {
        self.stage == Stage::Making
    }

    fn begin_draft(&self, pages: &AttrPages) -> Draft {
        let mut draft = Draft::default();
        for &part in self.parts {
            let handles = pages.of(part).handles();
            draft.listed.bitmaps[part as usize] = Some(Bitmap::new(handles));
            draft.listed.is_crowded |= handles > MOST_BITS;
            draft.unjudged[part as usize] = 0..handles;
        }
        draft
    }

    /// Judges the next few parts. Each is given to `is_marked` as a set of its own.
    #[inline]
    pub fn make(&mut self, pages: &AttrPages, mut is_marked: impl FnMut(Part, Attrs<'_>) -> bool) {
        const PARTS_PER_STEP: usize = 8192;
        let mut place = self.shared.draft.lock();
        if self.shared.made.get().is_some() {
            self.stage = Stage::Settled;
            return;
        }
        let draft = place.get_or_insert_with(|| self.begin_draft(pages));
        for part in Part::ALL {
            let unjudged = &mut draft.unjudged[part as usize];
            let now = unjudged.start..unjudged.end.min(unjudged.start + PARTS_PER_STEP);
            unjudged.start = now.end;
            let Some(bitmap) = &mut draft.listed.bitmaps[part as usize] else {
                continue;
            };
            pages.of(part).scan(now, |id, bytes| {
                let bit = u64::from(is_marked(part, Attrs::of_part(part, bytes)));
                bitmap.0[bitmap.word(id)] |= bit << (id.0 % 64);
            });
        }
        if let Some(done) = place.take_if(|draft| draft.unjudged.iter().all(|rest| rest.is_empty()))
        {
            _ = self.shared.made.set(done.listed);
        }
    }

    /// `None` unless it is made.
    #[inline(always)]
    pub fn listed(&self) -> Option<&Listed> {
        self.shared.made.get()
    }
}
