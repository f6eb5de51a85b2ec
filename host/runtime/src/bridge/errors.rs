//! Lets a Lua error pass through native code as the same value. Native code sees only its message.

use std::ptr;

use moonwire_vm::Slot;

use super::realm::{Raised, Realm};

/// How many errors are remembered, in case a plugin passes one on.
const KEPT: usize = 256;

impl Realm {
    fn forget_errors(&self, mut is_over: impl FnMut(&Raised) -> bool) {
        self.errors
            .borrow_mut()
            .retain(|raised| !(is_over(raised) && self.anchor(ptr::from_ref(&**raised), &Slot::NIL)));
    }

    /// Remembers an error that is on the stack, for the running native call.
    pub fn note_error(&self, message: &str, value: &Slot) {
        let (frame, was_marked) = self.thread().mark_frame();
        let mut surplus = (self.errors.borrow().len() >= KEPT).then_some(());
        // An earlier call has had the same frame.
        self.forget_errors(|raised| surplus.take().is_some() || (raised.frame == frame && !was_marked));
        // SAFETY: the copy is used only while it is anchored.
        let raised = Box::new(Raised { frame, message: message.to_owned(), value: unsafe { value.copy() } });
        if self.anchor(ptr::from_ref(&*raised), value) {
            self.errors.borrow_mut().push_back(raised);
        }
    }

    /// The running call's last error with this message, to be pushed at once.
    pub fn recall_error(&self, message: &str) -> Option<Slot> {
        let (frame, was_marked) = self.thread().mark_frame();
        let is_it = |raised: &Raised| was_marked && raised.frame == frame && raised.message == message;
        // SAFETY: nothing is allocated before it is pushed.
        let found =
            self.errors.borrow().iter().rfind(|raised| is_it(raised)).map(|raised| unsafe { raised.value.copy() });
        self.forget_errors(|raised| raised.frame == frame);
        found
    }
}
