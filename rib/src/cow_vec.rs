//! A vector that is cloned in constant time and copies one page when a shared one is changed.

use std::ops::Index;

use triomphe::Arc;

const PAGE: usize = 64;

/// A growable array whose clones share the pages that neither has changed.
#[derive(Clone)]
pub(crate) struct CowVec<T> {
    pages: Arc<Vec<Arc<[T; PAGE]>>>,
    len: usize,
}

impl<T> Default for CowVec<T> {
    fn default() -> Self {
        CowVec { pages: Arc::default(), len: 0 }
    }
}

impl<T: Clone> CowVec<T> {
    pub fn len(&self) -> usize {
        self.len
    }

    pub fn push(&mut self, item: T) {
        if self.len.is_multiple_of(PAGE) {
            Arc::make_mut(&mut self.pages).push(Arc::new(std::array::from_fn(|_| item.clone())));
        } else {
            *self.get_mut(self.len) = item;
        }
        self.len += 1;
    }

    #[inline(always)]
    pub fn get_mut(&mut self, index: usize) -> &mut T {
        &mut Arc::make_mut(&mut Arc::make_mut(&mut self.pages)[index / PAGE])[index % PAGE]
    }

    pub fn iter(&self) -> impl Iterator<Item = &T> {
        self.pages.iter().flat_map(|page| page.iter()).take(self.len)
    }
}

impl<T> Index<usize> for CowVec<T> {
    type Output = T;

    #[inline]
    fn index(&self, index: usize) -> &T {
        &self.pages[index / PAGE][index % PAGE]
    }
}
