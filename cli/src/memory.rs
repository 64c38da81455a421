//! Asks for huge pages. With small ones, page faults take a quarter of the time of a large file.
//!
//! These are hints: where they are refused, or on another system, memory is merely slower.

use std::mem::MaybeUninit;
use std::sync::Once;

/// Below this many bytes, clearing a huge page costs more than the faults that it saves.
const WORTH_IT: usize = 256 << 10;

/// The largest block that glibc can be told to take from its heap.
const LARGEST_HEAP_BLOCK: usize = 30 << 20;

/// Prepares the heap for a text of `len` bytes, its new text and the buffers between them.
pub fn expect_text_of(len: usize) {
    static PREPARED: Once = Once::new();
    if len >= WORTH_IT {
        PREPARED.call_once(|| {
            use_one_heap();
            // Untouched, these take no memory. Once freed, they are the top of the heap.
            let mut blocks: Vec<Vec<u8>> = Vec::with_capacity(len / LARGEST_HEAP_BLOCK * 2 + 2);
            while blocks.len() < blocks.capacity() {
                let mut block = Vec::new();
                if block.try_reserve_exact(LARGEST_HEAP_BLOCK).is_err() {
                    break;
                }
                prefer_huge_pages(block.spare_capacity_mut());
                blocks.push(block);
            }
        });
    }
}

/// Has all threads allocate from one heap, which never shrinks.
#[allow(unsafe_code, reason = "`mallopt` is a C function")]
fn use_one_heap() {
    // SAFETY: these options only tune the allocator, which takes any value for them.
    #[cfg(all(target_os = "linux", target_env = "gnu"))]
    unsafe {
        libc::mallopt(libc::M_ARENA_MAX, 1);
        libc::mallopt(libc::M_MMAP_THRESHOLD, (LARGEST_HEAP_BLOCK + 4096) as i32);
        libc::mallopt(libc::M_TRIM_THRESHOLD, i32::MAX);
    }
}

/// Asks for huge pages under memory that is about to be filled.
#[allow(unsafe_code, reason = "`madvise` is a C function")]
pub fn prefer_huge_pages(memory: &mut [MaybeUninit<u8>]) {
    if memory.len() >= WORTH_IT {
        // SAFETY: this advice changes the contents of no page.
        #[cfg(target_os = "linux")]
        unsafe {
            let before = memory.as_ptr().addr() % libc::sysconf(libc::_SC_PAGESIZE) as usize;
            let start = memory.as_mut_ptr().wrapping_sub(before);
            libc::madvise(start.cast(), before + memory.len(), libc::MADV_HUGEPAGE);
        }
    }
}
