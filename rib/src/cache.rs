//! Asks the processor for memory ahead of its use, so that cache misses overlap with each other and with work.

use prefetch_index::prefetch_index;

const LINE_BYTES: usize = 64;

/// Fetches the cache line at which an item begins. It need not exist.
#[inline(always)]
pub fn warm_at<T>(items: &[T], at: usize) {
    prefetch_index(items, at);
}

/// Fetches all of some items, none of which is larger than a cache line.
#[inline(always)]
pub(crate) fn warm_all<T>(items: &[T]) {
    let (step, mut at) = ((LINE_BYTES / size_of::<T>()).max(1), 0);
    while at < items.len() {
        prefetch_index(items, at);
        at += step;
    }
    prefetch_index(items, items.len());
}

/// Fetches the first cache line of an item, and that of its end.
#[inline(always)]
pub(crate) fn warm_ends<T>(item: &T) {
    prefetch_index(std::slice::from_ref(item), 0);
    prefetch_index(std::slice::from_ref(item), 1);
}
