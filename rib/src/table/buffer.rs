//! A short copy-on-write array in one allocation. Its owner knows how much of it is in use.

use triomphe::Arc;

use crate::allocation;

#[derive(Clone)]
pub(super) struct Buffer<T>(Arc<[T]>);

/// The count of an `Arc`.
const OVERHEAD: usize = size_of::<usize>();
/// Smaller steps would save little memory, for more copying.
const LEAST_STEP: usize = 64;

impl<T: Copy + Default> Buffer<T> {
    /// A copy of `items`, with room for `wanted` and for as many more as the allocator would give anyway.
    pub fn new(items: &[T], wanted: usize) -> Buffer<T> {
        let needed = OVERHEAD + wanted * size_of::<T>();
        let size = allocation::size(needed.next_multiple_of(LEAST_STEP));
        let capacity = (size - OVERHEAD) / size_of::<T>();
        let mut buffer = Buffer(std::iter::repeat_n(T::default(), capacity).collect());
        buffer.make_mut(0, 0)[..items.len()].copy_from_slice(items);
        buffer
    }

    #[inline(always)]
    pub fn items(&self) -> &[T] {
        &self.0
    }

    /// Its items, to change. The first `used` are kept, and there is room for `wanted`.
    #[inline(always)]
    pub fn make_mut(&mut self, used: usize, wanted: usize) -> &mut [T] {
        if wanted > self.0.len() || !self.0.is_unique() {
            self.replace(used, wanted);
        }
        Arc::get_mut(&mut self.0).unwrap_or_default()
    }

    #[inline(never)]
    fn replace(&mut self, used: usize, wanted: usize) {
        *self = Buffer::new(&self.0[..used], wanted.max(used));
    }

    #[inline(always)]
    pub fn insert(&mut self, used: usize, at: usize, item: T) {
        let items = self.make_mut(used, used + 1);
        if at < used {
            items.copy_within(at..used, at + 1);
        }
        items[at] = item;
    }

    #[inline(always)]
    pub fn bytes(&self) -> usize {
        OVERHEAD + size_of_val(&*self.0)
    }
}
