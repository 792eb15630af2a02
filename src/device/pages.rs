//! The host's pages under large lists.

const HUGE_PAGE_BYTES: usize = 2 << 20;

/// Asks Linux to put huge pages under memory that has not been written yet. They are quicker to map
/// and to free than small ones, so a refusal costs only time.
#[cfg_attr(not(target_os = "linux"), allow(unused_variables))]
pub fn advise_huge_pages<T>(memory: &mut [T]) {
    let (start, bytes) = (memory.as_mut_ptr().cast::<u8>(), size_of_val(memory));
    let skipped = start.addr().next_multiple_of(HUGE_PAGE_BYTES) - start.addr();
    let length = bytes.saturating_sub(skipped) / HUGE_PAGE_BYTES * HUGE_PAGE_BYTES;
    #[cfg(target_os = "linux")]
    if length > 0 {
        use rustix::mm::{Advice, madvise};
        // SAFETY: the range lies within the memory, and this advice changes none of its bytes.
        let _ = unsafe { madvise(start.add(skipped).cast(), length, Advice::LinuxHugepage) };
    }
}

/// A new list, with that advice for its items and for its spare capacity.
pub fn with_huge_pages<T>(mut list: Vec<T>) -> Vec<T> {
    advise_huge_pages(&mut list);
    advise_huge_pages(list.spare_capacity_mut());
    list
}
