//! Asks for huge pages. With small ones, page faults take a quarter of the time of a large file.
//!
//! These are hints: where they are refused, or on another system, memory is merely slower.

use std::alloc::{GlobalAlloc, Layout, System};
use std::hint::black_box;
use std::sync::Once;

/// Below this many bytes, clearing a huge page costs more than the faults that it saves.
const WORTH_IT: usize = 256 << 10;

/// The size of a huge page on x86-64, and on most of arm64.
const HUGE_PAGE: usize = 2 << 20;

/// A block of this size holds a whole huge page, wherever it starts.
const LARGE_BLOCK: usize = 2 * HUGE_PAGE;

/// The largest block that glibc can be told to take from its heap.
const LARGEST_HEAP_BLOCK: usize = 30 << 20;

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

/// Prepares the heap for a text of `len` bytes and the buffers that it passes through.
pub fn expect_text_of(len: usize) {
    static PREPARED: Once = Once::new();
    if len >= WORTH_IT {
        PREPARED.call_once(|| {
            use_one_heap();
            map_blocks_from(LARGEST_HEAP_BLOCK + 4096);
            // Untouched, these take no memory. Once freed, they are a top of the heap that has
            // been advised. It is kept small, since a table that grows there leaves holes.
            let mut blocks = [Vec::<u8>::new(), Vec::new()];
            for block in blocks.iter_mut().take(if len < LARGEST_HEAP_BLOCK { 2 } else { 1 }) {
                _ = block.try_reserve_exact(LARGEST_HEAP_BLOCK);
            }
            let top = black_box(blocks)[0].as_ptr().addr();
            // Up to the next huge page there can only be small ones.
            black_box(Vec::<u8>::with_capacity(top.wrapping_neg() % HUGE_PAGE)).leak();
            map_blocks_from(LARGE_BLOCK);
        });
    }
}

/// Has all threads allocate from one heap, which never shrinks.
fn use_one_heap() {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    for (option, value) in [(libc::M_ARENA_MAX, 1), (libc::M_TRIM_THRESHOLD, i32::MAX)] {
        tune(option, value);
    }
}

/// Gives each block of this size a mapping of its own, unless the heap has room for it.
fn map_blocks_from(_size: usize) {
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    tune(libc::M_MMAP_THRESHOLD, _size as i32);
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[allow(unsafe_code, reason = "`mallopt` is a C function")]
fn tune(option: i32, value: i32) {
    // SAFETY: these options only tune the allocator, which takes any value for them.
    unsafe { libc::mallopt(option, value) };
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
