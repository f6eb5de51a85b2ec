//! Typed buffers: C arrays in a userdata, which an icall gets with no copy.

use std::cell::Cell;

use moonwire_vm::{Anchored, Native, Slot, Thread};

use super::instance::{BUFFER, Header, Owner};
use crate::model::{Basic, Use};
use crate::plugins::state::Borrow;

/// What a buffer holds.
#[derive(Clone, Copy, PartialEq)]
pub enum Element {
    Scalar(Basic),
    /// The tag of a value class.
    Value(u32),
}

#[repr(C)]
pub struct Buffer {
    /// Its data follows the buffer, until a migration moves it.
    pub header: Header,
    pub len: usize,
    pub stride: Cell<usize>,
    pub element: Element,
    /// Whether it is a copy of a field that nothing holds.
    pub is_temporary: Cell<bool>,
}

impl Buffer {
    #[inline]
    pub fn of<'a>(value: &Slot) -> Option<&'a Self> {
        Self::in_native(value.native()?)
    }

    #[inline]
    pub fn in_native<'a>(native: Native) -> Option<&'a Self> {
        // SAFETY: only `push` gives this tag, and a `Native` is alive while it is used.
        (native.tag() == BUFFER).then(|| unsafe { &*native.payload().cast() })
    }

    /// Pushes a zeroed buffer, and returns its items, unless memory is out.
    ///
    /// # Safety
    /// The stack has room, `metatable` is that of buffers, and `stride` is the size of an element.
    pub unsafe fn push(
        thread: Thread,
        metatable: Anchored,
        element: Element,
        stride: usize,
        len: usize,
    ) -> Option<*mut u8> {
        let (start, size) = (size_of::<Self>().next_multiple_of(Native::ALIGN), len.checked_mul(stride)?);
        // SAFETY: by the contract; it has room for its items, and is stored at once.
        unsafe {
            let native = thread.new_native(
                start.checked_add(size).filter(|total| isize::try_from(*total).is_ok())?,
                BUFFER,
                metatable,
            )?;
            let data = native.payload().add(start);
            data.write_bytes(0, size);
            let header = Header::new(data, Borrow::default(), Owner::Lua);
            native.payload().cast::<Self>().write(Self {
                header,
                len,
                stride: Cell::new(stride),
                element,
                is_temporary: Cell::new(false),
            });
            thread.push().set_native(native);
            Some(data)
        }
    }

    /// Refuses all writes from now on, since they would be lost.
    pub fn make_temporary(&self) {
        self.is_temporary.set(true);
        self.header.borrow.acquire(Use::Reads);
    }

    /// The item at `index`, from 0.
    pub fn item(&self, index: usize) -> *mut u8 {
        self.header.data.get().wrapping_add(index * self.stride.get())
    }
}
