//! How much freed memory glibc's allocator keeps. Other allocators are left as they are.

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum Keep {
    /// The buffers of a few batches. Otherwise the kernel must clear their pages again for each.
    Batches,
    /// For work whose time goes into something other than batches.
    Little,
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub(crate) fn keep(keep: Keep) {
    let largest_block = match keep {
        Keep::Batches => 8 << 20,
        Keep::Little => 512 << 10,
    };
    // SAFETY: the calls take no pointer, and hold the allocator's own lock.
    unsafe {
        libc::mallopt(libc::M_MMAP_THRESHOLD, largest_block);
        libc::mallopt(libc::M_TRIM_THRESHOLD, 2 * largest_block);
    }
}

/// A sort that has spilled leaves holes, which other threads cannot use.
#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code)]
pub(crate) fn give_back_free_pages() {
    // SAFETY: as above.
    unsafe { libc::malloc_trim(0) };
}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn keep(_: Keep) {}

#[cfg(not(all(target_os = "linux", target_env = "gnu")))]
pub(crate) fn give_back_free_pages() {}
