//! Counts the bytes of all copy-on-write pages that are alive.
//!
//! The table knows the size of its own pages. The rest are those that only snapshots still hold.

use std::ops::{Deref, DerefMut};
use std::sync::atomic::{AtomicUsize, Ordering};

static ALIVE: AtomicUsize = AtomicUsize::new(0);

pub(crate) fn bytes_alive() -> usize {
    ALIVE.load(Ordering::Relaxed)
}

/// Counts some bytes for as long as it lives.
pub(crate) struct Meter(usize);

impl Meter {
    pub fn new(bytes: usize) -> Meter {
        ALIVE.fetch_add(bytes, Ordering::Relaxed);
        Meter(bytes)
    }
}

impl Drop for Meter {
    fn drop(&mut self) {
        ALIVE.fetch_sub(self.0, Ordering::Relaxed);
    }
}

/// A page of a fixed size, which counts itself.
#[repr(C)]
pub(crate) struct Page<T>(Meter, T);

impl<T> Page<T> {
    pub fn new(content: T) -> Page<T> {
        Page(Meter::new(size_of::<T>()), content)
    }
}

impl<T: Default> Default for Page<T> {
    fn default() -> Self {
        Page::new(T::default())
    }
}

impl<T: Clone> Clone for Page<T> {
    fn clone(&self) -> Self {
        Page::new(self.1.clone())
    }
}

impl<T> Deref for Page<T> {
    type Target = T;

    #[inline(always)]
    fn deref(&self) -> &T {
        &self.1
    }
}

impl<T> DerefMut for Page<T> {
    #[inline(always)]
    fn deref_mut(&mut self) -> &mut T {
        &mut self.1
    }
}
