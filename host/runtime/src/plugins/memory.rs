//! Memory that the host holds for plugins.

use std::alloc::{self, Layout};
use std::cell::{Cell, RefCell};
use std::ptr::NonNull;

/// Zeroed memory. Its layout is stored just before it, so that its address is enough to free it.
pub struct Block(NonNull<u8>);

impl Block {
    pub const ALIGN: usize = 16;

    /// `align` is a power of two. Gives `None` if memory is out.
    pub fn new(size: usize, align: usize) -> Option<Self> {
        let lead = align.max(Self::ALIGN);
        let layout = Layout::from_size_align(size.checked_add(lead)?, lead).ok()?;
        // SAFETY: the size is not zero, and a layout fits the lead.
        unsafe {
            let start = NonNull::new(alloc::alloc_zeroed(layout))?.add(lead);
            start.cast::<Layout>().sub(1).write(layout);
            Some(Self(start))
        }
    }

    pub fn start(&self) -> *mut u8 {
        self.0.as_ptr()
    }

    pub fn leak(self) -> *mut u8 {
        std::mem::ManuallyDrop::new(self).start()
    }

    /// # Safety
    /// `start` came from [`Self::leak`], and nothing else owns it.
    pub unsafe fn from_raw(start: *mut u8) -> Self {
        // SAFETY: by the contract.
        Self(unsafe { NonNull::new_unchecked(start) })
    }
}

impl Drop for Block {
    fn drop(&mut self) {
        // SAFETY: `new` allocated it so.
        unsafe {
            let layout = self.0.cast::<Layout>().sub(1).read();
            alloc::dealloc(self.start().sub(layout.align()), layout);
        }
    }
}

/// Memory for the length of a call. Calls nest, so it is taken and freed like a stack.
#[derive(Default)]
pub struct Scratch {
    pages: RefCell<Vec<Block>>,
    /// Blocks that no page could hold, each with the position that it was taken at.
    large: RefCell<Vec<(usize, Block)>>,
    /// How many bytes of the pages, counted through them all, are taken or skipped.
    position: Cell<usize>,
}

impl Scratch {
    const PAGE: usize = 64 << 10;

    /// Takes `len` bytes aligned to [`Block::ALIGN`], unless memory is out.
    pub fn take(&self, len: usize) -> Option<*mut u8> {
        let mut start = self.position.get();
        if len > Self::PAGE / 2 {
            let block = Block::new(len, 1)?;
            let memory = block.start();
            self.large.borrow_mut().push((start, block));
            self.position.set(start + Block::ALIGN);
            return Some(memory);
        }
        let (len, mut pages) = (len.next_multiple_of(Block::ALIGN), self.pages.borrow_mut());
        if start % Self::PAGE + len > Self::PAGE {
            start = start.next_multiple_of(Self::PAGE);
        }
        while pages.len() <= start / Self::PAGE {
            pages.push(Block::new(Self::PAGE, 1)?);
        }
        self.position.set(start + len);
        Some(pages[start / Self::PAGE].start().wrapping_add(start % Self::PAGE))
    }

    /// A copy of `bytes`, with a NUL after it.
    pub fn copy(&self, bytes: &[u8]) -> Option<*mut u8> {
        let copy = self.take(bytes.len() + 1)?;
        // SAFETY: there is room, and it is fresh.
        unsafe {
            copy.copy_from_nonoverlapping(bytes.as_ptr(), bytes.len());
            copy.add(bytes.len()).write(0);
        }
        Some(copy)
    }

    /// What to pass to [`Self::release`] after a call that may take memory.
    #[inline(always)]
    pub fn mark(&self) -> usize {
        self.position.get()
    }

    #[inline(always)]
    pub fn release(&self, mark: usize) {
        if self.position.get() > mark {
            self.rewind(mark);
        }
    }

    fn rewind(&self, mark: usize) {
        self.position.set(mark);
        self.pages.borrow_mut().truncate(mark / Self::PAGE + 1);
        while self.large.borrow_mut().pop_if(|(position, _)| *position >= mark).is_some() {}
    }
}
