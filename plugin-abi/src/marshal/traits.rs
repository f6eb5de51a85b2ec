//! What every type that crosses has.

use super::reply::Reply;
use crate::abi::*;
use crate::form::{Form, Named};

/// Where slots come from.
#[derive(Clone, Copy)]
pub struct Source {
    /// The running call.
    pub call: *const mw_call,
    /// Whether their references are given, as in the results of the host's functions, or only lent.
    pub gives_references: bool,
}

/// A type that an exported function can take.
///
/// # Safety
/// `hold` may rely only on what the host checks for a parameter of this `FORM`, or for this use of the `STATE`.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be passed from Lua",
    note = "use a number, bool, &str, String, a slice, a Vec, a `Function`, a `Table`, a `pub` struct or enum of a module or an \
            `Option`, or make the function `pub(crate)` to keep it from Lua"
)]
pub unsafe trait Param {
    /// Its type in the descriptor.
    const FORM: Form;
    /// How many arguments it takes: one, or none if the host supplies it.
    const SLOTS: usize = 1;
    /// If it is the state: its type, and an `MW_ICALL_*` bit.
    const STATE: Option<(&'static Named, u32)> = None;
    /// Whether it is also a result, which `give_back` writes.
    const IS_OUT: bool = false;
    /// Whether the function borrows from the thunk's own frame, which a result must not point into.
    const LOCAL: bool = false;
    /// What the thunk keeps while the function runs.
    type Held;
    /// What the function gets. It borrows from `Held`, so no reference outlives the call.
    type Lent<'a>;

    /// # Safety
    /// The host filled `slot` for this type, and the call is still running.
    unsafe fn hold(source: Source, slot: *const mw_slot) -> Self::Held;
    /// Called once for each `hold`.
    fn lend(held: &mut Self::Held) -> Self::Lent<'_>;

    /// Writes its result, if it has one.
    #[inline(always)]
    fn give_back(_held: Self::Held, _reply: &mut Reply) -> mw_status {
        MW_OK
    }
}

/// A type that Lua can give, and that borrows nothing from it: an item, a field of a table, a result of a callback.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be read from Lua here",
    note = "use a type that borrows nothing, such as `String` for `&str`, or `Shared<T>` for `&T`"
)]
pub trait FromLua: Param + Sized + 'static {
    /// # Safety
    /// As [`Param::hold`].
    #[doc(hidden)]
    unsafe fn take(source: Source, slot: *const mw_slot) -> Self;
}

impl<T: 'static + for<'a> Param<Lent<'a> = T>> FromLua for T {
    #[inline(always)]
    unsafe fn take(source: Source, slot: *const mw_slot) -> Self {
        const { assert!(T::SLOTS == 1, "this can only be a parameter of a function") };
        const { assert!(T::FORM.flags & MW_PARAM_CONSUMED == 0, "Lua keeps this object: take a `Shared` of it") };
        // SAFETY: by the contract.
        T::lend(&mut unsafe { T::hold(source, slot) })
    }
}

/// A type that an exported function can return, and that can be passed to Lua.
///
/// # Safety
/// When `give` returns `MW_OK`, it has written exactly the results that `describe` lists.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be returned to Lua",
    note = "use a number, bool, &str, String, a slice, a Vec, a `Function`, a `Table`, a `pub` struct or enum of a module, a tuple, \
            an `Option` or a `Result`, or make the function `pub(crate)` to keep it from Lua"
)]
pub unsafe trait Return {
    /// Its type in the descriptor, if it is one result.
    const FORM: Form;
    /// How many results `describe` lists.
    const COUNT: usize = 1;
    /// Whether it is a `Result`.
    const IS_FALLIBLE: bool = false;
    /// Whether its results come later.
    const WAITS: bool = false;

    /// Lists the results.
    fn describe(results: &mut Vec<Form>) {
        results.push(Self::FORM);
    }

    /// Writes the results.
    fn give(self, reply: &mut Reply) -> mw_status;
}
