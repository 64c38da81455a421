//! The memory of global variables.
#![expect(unsafe_code, reason = "compiled code reads and writes it behind Rust's back")]

use std::alloc::{self, Layout};

/// Bytes that start as zeros, and that only compiled code touches once they are set.
pub(crate) struct Memory {
    allocation: usize,
    layout: Layout,
    /// The first byte, which is aligned.
    pub address: usize,
    size: usize,
}

impl Memory {
    /// `None` if there is not so much memory.
    pub fn new(size: u64, align: u64) -> Option<Self> {
        let (size, align) = (usize::try_from(size).ok()?, usize::try_from(align.max(16)).ok()?);
        // Aligning by hand lets the allocator hand out untouched pages, and gives an empty
        // variable an address of its own.
        let layout = Layout::from_size_align(size.checked_add(align)?, 1).ok()?;
        // SAFETY: the layout is not empty.
        let allocation = unsafe { alloc::alloc_zeroed(layout) }.expose_provenance();
        (allocation != 0).then(|| Self {
            allocation,
            layout,
            address: allocation.next_multiple_of(align),
            size,
        })
    }

    /// Another with the same bytes, which no code may be writing.
    pub fn duplicate(&self) -> Option<Self> {
        let mut copy = Self::new(self.size as u64, (self.layout.size() - self.size) as u64)?;
        let start = std::ptr::with_exposed_provenance(self.address);
        // SAFETY: the bytes are allocated and set.
        copy.write(0, unsafe { std::slice::from_raw_parts(start, self.size) });
        Some(copy)
    }

    /// # Panics
    /// If the bytes do not fit.
    pub fn write(&mut self, offset: u64, bytes: &[u8]) {
        let start = std::ptr::with_exposed_provenance_mut(self.address);
        // SAFETY: the bytes are allocated and set, and no code has run yet.
        let all = unsafe { std::slice::from_raw_parts_mut(start, self.size) };
        all[offset as usize..][..bytes.len()].copy_from_slice(bytes);
    }
}

impl Drop for Memory {
    fn drop(&mut self) {
        let start = std::ptr::with_exposed_provenance_mut(self.allocation);
        // SAFETY: it was allocated with this layout, and the code that names it goes with it.
        unsafe { alloc::dealloc(start, self.layout) };
    }
}
