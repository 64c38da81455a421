//! Tunes the allocator so that little fresh memory is touched, and large tables get huge pages.
//!
//! These are hints: where they are refused, or on another system, memory is merely slower.

use std::alloc::{GlobalAlloc, Layout, System};

/// A block of this size holds a whole huge page, wherever it starts. The heap is better off with
/// small pages: in a virtual machine, a fresh huge one can take milliseconds.
const LARGE_BLOCK: usize = 4 << 20;

/// The system's allocator, with huge pages under large blocks.
struct Allocator;

#[global_allocator]
static ALLOCATOR: Allocator = Allocator;

// SAFETY: each method passes its arguments to `System`, and returns what that does.
#[allow(unsafe_code, reason = "an allocator is an unsafe trait")]
unsafe impl GlobalAlloc for Allocator {
    unsafe fn alloc(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc(layout) }, layout.size())
    }

    unsafe fn alloc_zeroed(&self, layout: Layout) -> *mut u8 {
        advised(unsafe { System.alloc_zeroed(layout) }, layout.size())
    }

    unsafe fn realloc(&self, block: *mut u8, layout: Layout, size: usize) -> *mut u8 {
        advised(unsafe { System.realloc(block, layout, size) }, size)
    }

    unsafe fn dealloc(&self, block: *mut u8, layout: Layout) {
        unsafe { System.dealloc(block, layout) }
    }
}

/// Has all threads allocate from one heap, which grows in long steps and never shrinks. Each large
/// block gets a mapping of its own, where it can grow without leaving a hole.
#[allow(unsafe_code, reason = "`mallopt` is a C function")]
pub fn tune() {
    // SAFETY: these options only tune the allocator, which takes any value for them.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_TOP_PAD, 1 << 20);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
        libc::mallopt(libc::M_MMAP_THRESHOLD, LARGE_BLOCK as i32);
    }
}

/// Asks for huge pages under a new block, if it is large, and returns it.
#[inline]
#[allow(unsafe_code, reason = "`madvise` is a C function")]
fn advised(block: *mut u8, size: usize) -> *mut u8 {
    if size >= LARGE_BLOCK && !block.is_null() {
        // SAFETY: this advice changes the contents of no page.
        #[cfg(target_os = "linux")]
        unsafe {
            // Up to the end of the mapping, which could not grow in place if the advice split it.
            let size = libc::malloc_usable_size(block.cast());
            let before = block.addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            libc::madvise(block.wrapping_sub(before).cast(), before + size, libc::MADV_HUGEPAGE);
        }
    }
    block
}
