//! Some prefixes of a stored table, with their own attribute sets.

use crate::attrs::{PartId, record};
use crate::best::Grade;
use crate::{AttrId, Attrs, Label, Path, PathKey, Roas, Span, Validity, View};
use crate::{Destination, PeerId};

/// An excerpt ends at the first prefix after it has this many paths, or this many bytes of sets.
const PATHS: usize = 1024;
const SET_BYTES: usize = 192 << 10;
const OFFSET_MASK: u32 = (1 << PartId::BITS) - 1;

/// What is kept of a path.
#[derive(Clone, Copy, Debug)]
#[allow(missing_docs, reason = "the fields are those of a path")]
pub struct StoredPath {
    pub key: PathKey,
    pub attrs: AttrId,
    pub label: Label,
    pub updated: u32,
    pub is_stale: bool,
}

/// What a stored table is read into. The default one is for what is read early, and appended later.
#[derive(Default)]
pub struct Excerpt {
    /// By prefix.
    pub(crate) paths: Vec<Path>,
    sets: Vec<u8>,
    /// The top bits of its handles.
    tag: u32,
    /// The handle of its first set. It runs on, so that no cache takes a new set for an old one.
    first_handle: u32,
}

impl From<StoredPath> for Path {
    fn from(
        StoredPath {
            key,
            attrs,
            label,
            updated,
            is_stale,
        }: StoredPath,
    ) -> Path {
        Path {
            prefix: key.prefix,
            peer: key.peer,
            path_id: key.path_id,
            attrs,
            label,
            updated,
            validity: Validity::Unchecked,
            is_stale,
            grade: Grade::UNUSUAL,
            // Versions are not kept. As they do, times rise with each change.
            prefix_version: updated,
        }
    }
}

impl Excerpt {
    /// `number` is 0 or 1, and tells its handles from those of the other excerpt of a snapshot.
    pub(crate) fn new(number: u32) -> Excerpt {
        Excerpt {
            paths: Vec::new(),
            sets: Vec::new(),
            tag: (number + 1) << PartId::BITS,
            first_handle: 0,
        }
    }

    pub(crate) fn clear(&mut self) {
        self.first_handle = self.first_handle.wrapping_add(self.sets.len() as u32);
        self.paths.clear();
        self.sets.clear();
        self.paths.shrink_to(4 * PATHS);
        self.sets.shrink_to(4 * SET_BYTES);
    }

    /// How many paths it has.
    pub fn path_count(&self) -> usize {
        self.paths.len()
    }

    /// Whether it should get no further prefix.
    pub fn is_full(&self) -> bool {
        self.paths.len() >= PATHS || self.sets.len() >= SET_BYTES
    }

    /// Adds a set in its stored form. What is beyond 65535 bytes is cut off.
    pub fn add_set(&mut self, wire: &[u8]) -> AttrId {
        let handle = self.first_handle.wrapping_add(self.sets.len() as u32) & OFFSET_MASK;
        record::write(&wire[..wire.len().min(u16::MAX.into())], &mut self.sets);
        AttrId::of_copy(self.tag | handle)
    }

    /// Adds a path, whose peer must be one of the view's.
    pub fn add_path(&mut self, path: StoredPath) {
        self.paths.push(path.into());
    }

    /// In a census, adds one path that stands for so many of its prefix. It has their number in place of a path id.
    #[inline]
    pub fn add_alike(&mut self, prefix: Destination, peer: PeerId, attrs: AttrId, paths: u32) {
        let key = PathKey {
            prefix,
            peer,
            path_id: paths,
        };
        self.add_path(StoredPath {
            key,
            attrs,
            label: Label::NONE,
            updated: 0,
            is_stale: false,
        });
    }

    /// Whether it has no paths.
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty()
    }

    /// That of its last path.
    pub fn last_prefix(&self) -> Option<Destination> {
        self.paths.last().map(|path| path.prefix)
    }

    /// About what it holds.
    pub fn bytes(&self) -> usize {
        size_of_val(&*self.paths) + self.sets.len()
    }

    /// Adds the paths and sets of another. Returns what makes a handle of that into one of its own.
    pub fn append(&mut self, other: &Excerpt) -> impl Fn(AttrId) -> AttrId + use<> {
        let (tag, shift) = (
            self.tag,
            self.first_handle
                .wrapping_add(self.sets.len() as u32)
                .wrapping_sub(other.first_handle),
        );
        let own_handle = move |id: AttrId| {
            AttrId::of_copy(tag | id.copy_number().wrapping_add(shift) & OFFSET_MASK)
        };
        let moved = |path: &Path| Path {
            attrs: own_handle(path.attrs),
            ..*path
        };
        self.paths.extend(other.paths.iter().map(moved));
        self.sets.extend_from_slice(&other.sets);
        own_handle
    }

    /// The set behind a handle, if it is one of its own.
    pub(crate) fn attrs(&self, id: AttrId) -> Option<Attrs<'_>> {
        let offset = id.copy_number().wrapping_sub(self.first_handle) & OFFSET_MASK;
        (id.copy_number() & !OFFSET_MASK == self.tag)
            .then(|| Attrs::read(self.sets.get(offset as usize..).unwrap_or_default()))
    }

    /// The paths from the start of a span on.
    pub(crate) fn from(&self, span: Span) -> &[Path] {
        &self.paths[self.paths.partition_point(|path| path.prefix < span.first)..]
    }

    /// Works out what is not kept of a path.
    pub(crate) fn completed(
        &self,
        mut path: Path,
        view: &View,
        roas: Option<&Roas>,
        has_rivals: bool,
    ) -> Path {
        let Some(attrs) = self
            .attrs(path.attrs)
            .filter(|_| path.prefix.family().is_unicast())
        else {
            return path;
        };
        if let Some(roas) = roas {
            path.validity = roas.validate(path.prefix.ip(), attrs.as_path(), view.info.local_as);
        }
        if has_rivals
            && path.path_id == 0
            && attrs.as_path().first() == Some(view.peer(path.peer).graded_as)
        {
            path.grade = Grade::of(attrs);
        }
        path
    }

    /// The same for all its paths. No version is above `newest`.
    pub(crate) fn complete(&mut self, view: &View, roas: Option<&Roas>, newest: u32) {
        let mut paths = std::mem::take(&mut self.paths);
        for of_prefix in paths.chunk_by_mut(|a, b| a.prefix == b.prefix) {
            let prefix_version = of_prefix
                .iter()
                .map(|path| path.updated)
                .max()
                .unwrap_or(0)
                .min(newest);
            let has_rivals = of_prefix.len() > 1;
            for path in of_prefix {
                *path = Path {
                    prefix_version,
                    ..self.completed(*path, view, roas, has_rivals)
                };
            }
        }
        self.paths = paths;
    }
}
