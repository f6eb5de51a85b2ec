//! Lua's allocator: small blocks come from pages of one size class each, large ones from the system.
//!
//! Lua tells the size of every block it frees, so blocks have no header. The limit counts whole pages, and an
//! empty page is given up, so a script cannot hold more than the limit by moving from size to size.

use std::alloc::{self, Layout};
use std::ffi::c_void;
use std::ptr::{self, null_mut};

const GRAIN: usize = 16;
const LARGEST_SMALL: usize = 512;
const CLASSES: usize = LARGEST_SMALL / GRAIN;
const PAGE: usize = 16 * 1024;
/// A little short of its alignment, so that `malloc` can put its own header between two pages.
const PAGE_LAYOUT: Layout = match Layout::from_size_align(PAGE - 2 * GRAIN, PAGE) {
    Ok(layout) => layout,
    Err(_) => unreachable!(),
};
/// Empty pages are kept for reuse up to this many, or as many as are in use.
const MIN_SPARE_PAGES: usize = 64;

struct Block {
    next: *mut Block,
}

/// The header of a page. A page that is neither full nor its class's current one is in that class's list.
#[repr(align(16))]
struct Page {
    free: *mut Block,
    live: u32,
    block_size: u32,
    previous: *mut Page,
    next: *mut Page,
}

pub struct Pool {
    current: [*mut Page; CLASSES],
    partial: [*mut Page; CLASSES],
    spare: *mut Page,
    spare_pages: usize,
    used_pages: usize,
    /// Bytes taken from the system: all pages, and large blocks.
    held: usize,
    limit: usize,
}

#[inline(always)]
fn is_small(size: usize) -> bool {
    (1..=LARGEST_SMALL).contains(&size)
}

#[inline(always)]
fn class_of(size: usize) -> usize {
    (size - 1) / GRAIN
}

// Every unsafe operation below is sound for one reason: the pointers in the pool and in its pages are to pages and
// blocks that it made and still owns, and Lua passes back only live blocks, with the sizes that it asked for.
#[allow(unsafe_op_in_unsafe_fn)]
impl Pool {
    pub fn new(limit: usize) -> Self {
        let none = [null_mut(); CLASSES];
        Self { current: none, partial: none, spare: null_mut(), spare_pages: 0, used_pages: 0, held: 0, limit }
    }

    pub fn held(&self) -> usize {
        self.held
    }

    pub fn set_limit(&mut self, limit: usize) {
        self.limit = limit;
    }

    /// A `lua_Alloc` whose user data is a `Pool`.
    pub unsafe extern "C" fn lua_alloc(pool: *mut c_void, block: *mut c_void, old: usize, new: usize) -> *mut c_void {
        let pool = &mut *pool.cast::<Self>();
        if block.is_null() {
            return pool.take(new).cast();
        } else if new == 0 && is_small(old) {
            pool.give_small(block.cast(), class_of(old));
            return null_mut();
        }
        pool.resize(block.cast(), old, new).cast()
    }

    /// A new block, or null.
    #[inline(always)]
    pub unsafe fn take(&mut self, size: usize) -> *mut u8 {
        if is_small(size) { self.take_small(class_of(size)).cast() } else { self.resize(null_mut(), 0, size) }
    }

    #[cold]
    #[inline(never)]
    unsafe fn resize(&mut self, block: *mut u8, old: usize, new: usize) -> *mut u8 {
        let large = |size| Layout::from_size_align_unchecked(size, GRAIN);
        if new > LARGEST_SMALL {
            let reused = if old > LARGEST_SMALL { old } else { 0 };
            if Layout::from_size_align(new, GRAIN).is_err() || !self.has_room(new.saturating_sub(reused)) {
                return null_mut();
            }
            if reused > 0 {
                let moved = alloc::realloc(block, large(old), new);
                self.held = if moved.is_null() { self.held } else { self.held - old + new };
                return moved;
            }
        } else if old > 0 && new > 0 && class_of(old) == class_of(new) {
            return block;
        }
        let moved = match new {
            0 => null_mut(),
            1..=LARGEST_SMALL => self.take_small(class_of(new)).cast(),
            _ => alloc::alloc(large(new)),
        };
        if new > 0 && moved.is_null() {
            return null_mut();
        }
        if new > LARGEST_SMALL {
            self.held += new;
        }
        if old > 0 && new > 0 {
            ptr::copy_nonoverlapping(block, moved, old.min(new));
        }
        if old > LARGEST_SMALL {
            alloc::dealloc(block, large(old));
            self.held -= old;
        } else if old > 0 {
            self.give_small(block.cast(), class_of(old));
        }
        moved
    }

    #[inline(always)]
    unsafe fn take_small(&mut self, class: usize) -> *mut Block {
        let page = self.current[class];
        if page.is_null() || (*page).free.is_null() {
            return self.take_from_another_page(class);
        }
        let block = (*page).free;
        (*page).free = (*block).next;
        (*page).live += 1;
        block
    }

    #[inline(always)]
    unsafe fn give_small(&mut self, block: *mut Block, class: usize) {
        let page = block.map_addr(|address| address & !(PAGE - 1)).cast::<Page>();
        let was_full = (*page).free.is_null();
        (*block).next = (*page).free;
        (*page).free = block;
        (*page).live -= 1;
        if was_full || (*page).live == 0 {
            self.refile(page, class);
        }
    }

    #[cold]
    unsafe fn take_from_another_page(&mut self, class: usize) -> *mut Block {
        let mut page = self.partial[class];
        if page.is_null() {
            page = self.new_page((class + 1) * GRAIN);
            if page.is_null() {
                return null_mut();
            }
        } else {
            self.unlink(page, class);
        }
        self.current[class] = page;
        self.take_small(class)
    }

    unsafe fn new_page(&mut self, block_size: usize) -> *mut Page {
        let mut page = self.pop_spare();
        if !page.is_null() && (*page).block_size as usize == block_size {
            self.used_pages += 1;
            return page;
        } else if page.is_null() {
            page = if self.has_room(PAGE) { alloc::alloc(PAGE_LAYOUT).cast() } else { null_mut() };
            if page.is_null() {
                return page;
            }
            self.held += PAGE;
        }
        self.used_pages += 1;
        let mut free = null_mut();
        for index in (0..(PAGE_LAYOUT.size() - size_of::<Page>()) / block_size).rev() {
            let block = page.add(1).byte_add(index * block_size).cast::<Block>();
            (*block).next = free;
            free = block;
        }
        page.write(Page { free, live: 0, block_size: block_size as u32, previous: null_mut(), next: null_mut() });
        page
    }

    /// Files a page that has stopped being full, or has become empty.
    #[cold]
    unsafe fn refile(&mut self, page: *mut Page, class: usize) {
        if page == self.current[class] {
            return;
        }
        if (*page).live > 0 {
            let next = self.partial[class];
            ((*page).previous, (*page).next) = (null_mut(), next);
            if !next.is_null() {
                (*next).previous = page;
            }
            self.partial[class] = page;
            return;
        }
        self.unlink(page, class);
        self.used_pages -= 1;
        (*page).next = self.spare;
        self.spare = page;
        self.spare_pages += 1;
        while self.spare_pages > self.used_pages.max(MIN_SPARE_PAGES) {
            self.release_spare();
        }
    }

    unsafe fn unlink(&mut self, page: *mut Page, class: usize) {
        let Page { previous, next, .. } = *page;
        *(if previous.is_null() { &mut self.partial[class] } else { &mut (*previous).next }) = next;
        if !next.is_null() {
            (*next).previous = previous;
        }
    }

    unsafe fn pop_spare(&mut self) -> *mut Page {
        let page = self.spare;
        if !page.is_null() {
            self.spare = (*page).next;
            self.spare_pages -= 1;
        }
        page
    }

    unsafe fn release_spare(&mut self) {
        alloc::dealloc(self.pop_spare().cast(), PAGE_LAYOUT);
        self.held -= PAGE;
    }

    unsafe fn has_room(&mut self, bytes: usize) -> bool {
        while bytes > self.limit.saturating_sub(self.held) {
            if self.spare.is_null() {
                return false;
            }
            self.release_spare();
        }
        true
    }
}

impl Drop for Pool {
    fn drop(&mut self) {
        // SAFETY: the state is closed, so every page is empty, and is either a spare or a current one.
        unsafe {
            while !self.spare.is_null() {
                self.release_spare();
            }
            for page in self.current.into_iter().filter(|page| !page.is_null()) {
                alloc::dealloc(page.cast(), PAGE_LAYOUT);
            }
        }
    }
}
