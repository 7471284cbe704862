//! A vector that is cloned in constant time and copies one page when a shared one is changed.

use std::ops::Index;
use std::sync::atomic::{AtomicUsize, Ordering};

use triomphe::Arc;

const PAGE: usize = 32;

static RETIRED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// The bytes of all pages in the process that were copied for a change, and that a clone still holds.
pub(crate) fn retired_bytes() -> usize {
    RETIRED_BYTES.load(Ordering::Relaxed)
}

/// As [`Arc::make_mut`], but with the usual case inlined.
#[inline(always)]
pub(crate) fn make_mut<T: Clone>(shared: &mut Arc<T>) -> &mut T {
    if !shared.is_unique() {
        return copy_for_change(shared);
    }
    Arc::get_mut(shared).expect("nobody can clone what is borrowed mutably")
}

#[cold]
#[inline(never)]
fn copy_for_change<T: Clone>(shared: &mut Arc<T>) -> &mut T {
    Arc::make_mut(shared)
}

/// What one page has added to [`RETIRED_BYTES`], until it is dropped.
#[derive(Default)]
pub(crate) struct Retirement(AtomicUsize);

impl Retirement {
    /// From now on, only clones hold the page.
    pub fn begin(&self, bytes: usize) {
        self.0.fetch_add(bytes, Ordering::Relaxed);
        RETIRED_BYTES.fetch_add(bytes, Ordering::Relaxed);
    }
}

impl Drop for Retirement {
    fn drop(&mut self) {
        RETIRED_BYTES.fetch_sub(*self.0.get_mut(), Ordering::Relaxed);
    }
}

struct Page<T> {
    items: Vec<T>,
    retirement: Retirement,
}

impl<T> Page<T> {
    fn new(items: Vec<T>) -> Page<T> {
        Page {
            items,
            retirement: Retirement::default(),
        }
    }
}

/// Only a change clones a page, and leaves the original to the clones of the vector.
impl<T: Clone> Clone for Page<T> {
    fn clone(&self) -> Self {
        self.retirement.begin(size_of_val(&*self.items));
        Page::new(self.items.clone())
    }
}

/// A growable array whose clones share the pages that neither has changed.
#[derive(Clone)]
pub(crate) struct CowVec<T> {
    pages: Arc<Vec<Arc<Page<T>>>>,
    len: usize,
}

impl<T> Default for CowVec<T> {
    fn default() -> Self {
        CowVec {
            pages: Arc::default(),
            len: 0,
        }
    }
}

impl<T: Clone> CowVec<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, item: T) {
        let pages = make_mut(&mut self.pages);
        match pages.get_mut(self.len / PAGE) {
            Some(page) => make_mut(page).items.push(item),
            None => pages.push(Arc::new(Page::new(vec![item]))),
        }
        self.len += 1;
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> &mut T {
        let page = &mut make_mut(&mut self.pages)[index / PAGE];
        &mut make_mut(page).items[index % PAGE]
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> + Clone {
        self.pages.iter().flat_map(|page| &page.items)
    }
}

impl<T> Index<usize> for CowVec<T> {
    type Output = T;

    fn index(&self, index: usize) -> &T {
        &self.pages[index / PAGE].items[index % PAGE]
    }
}
