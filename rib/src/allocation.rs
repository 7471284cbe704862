//! What the allocator really sets aside.

/// The size of an allocation of so many bytes. Like most allocators, jemalloc has four sizes for each power of two.
#[inline(always)]
pub(crate) fn size(bytes: usize) -> usize {
    let step = (bytes.next_power_of_two() / 8).max(16);
    (bytes + step - 1) & !(step - 1)
}
