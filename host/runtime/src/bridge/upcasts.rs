//! Remembers where heirs have their ancestors, so that an inherited call needs no search.

use std::cell::Cell;

#[derive(Clone, Copy, Default)]
struct Upcast {
    heir: u32,
    ancestor: u32,
    offset: u32,
}

/// Each pair of tags has one place, and the latest to be found holds it. No ancestor has the tag 0 of a free one.
pub struct Upcasts([Cell<Upcast>; 256]);

impl Default for Upcasts {
    fn default() -> Self {
        Self(std::array::from_fn(|_| Cell::default()))
    }
}

impl Upcasts {
    #[inline(always)]
    fn place(&self, heir: u32, ancestor: u32) -> &Cell<Upcast> {
        &self.0[heir.wrapping_add(ancestor.wrapping_mul(37)) as usize % self.0.len()]
    }

    #[inline(always)]
    pub fn offset(&self, heir: u32, ancestor: u32) -> Option<usize> {
        Some(self.place(heir, ancestor).get())
            .filter(|it| it.heir == heir && it.ancestor == ancestor)
            .map(|it| it.offset as usize)
    }

    pub fn note(&self, heir: u32, ancestor: u32, offset: usize) {
        self.place(heir, ancestor).set(Upcast { heir, ancestor, offset: offset as u32 });
    }

    pub fn clear(&self) {
        self.0.iter().for_each(|place| _ = place.take());
    }
}
