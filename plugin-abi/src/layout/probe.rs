//! Finds what a field's type has, where no bound says so: a layout, a default. And the thunks that fill new fields.

use std::fmt::Display;
use std::marker::PhantomData;
use std::mem::ManuallyDrop;
use std::slice;

use super::opaque;
use super::traits::Layout;
use crate::abi::*;
use crate::describe::Description;
use crate::marshal::Reply;
use crate::thunk::{guard, init_thunk};

/// A method called on `&Probe::<T>::NEW` is that of the first of two traits if `T` meets its bound, else the second's.
pub struct Probe<T: ?Sized>(PhantomData<T>);

impl<T: ?Sized> Probe<T> {
    /// The one value.
    pub const NEW: Self = Self(PhantomData);
}

/// See [`Probe`].
pub trait Known {
    /// Describes the type by its [`Layout`].
    fn describe(&self, description: &mut Description) -> String;

    /// Lists the type, which an opaque one names.
    fn mention(&self, description: &mut Description) {
        self.describe(description);
    }
}

impl<T: Layout> Known for Probe<T> {
    fn describe(&self, description: &mut Description) -> String {
        T::describe(description)
    }
}

/// See [`Probe`].
pub trait Unknown<T: ?Sized> {
    /// Describes the type as opaque.
    fn describe(&self, description: &mut Description) -> String
    where
        T: Sized + 'static,
    {
        opaque::describe::<T>(description)
    }

    /// Does nothing.
    fn mention(&self, _: &mut Description) {}
}

impl<T: ?Sized> Unknown<T> for &Probe<T> {}

/// See [`Probe`].
pub trait HasDefault<T: Default> {
    /// Writes the type's default.
    fn init(&self) -> mw_thunk {
        Some(init_thunk::<T>)
    }

    /// Writes one field of the struct's default.
    fn init_field(&self) -> mw_thunk
    where
        T: Layout,
    {
        Some(field_of_default::<T>)
    }
}

impl<T: Default> HasDefault<T> for Probe<T> {}

impl<T: Default, const N: usize> Probe<[T; N]> {
    /// Writes the default of each item. Only short arrays have a `Default`.
    pub fn init(&self) -> mw_thunk {
        #[repr(transparent)]
        struct Defaults<T, const N: usize>([T; N]);

        impl<T: Default, const N: usize> Default for Defaults<T, N> {
            fn default() -> Self {
                Self(std::array::from_fn(|_| T::default()))
            }
        }
        Some(init_thunk::<Defaults<T, N>>)
    }
}

/// See [`Probe`].
pub trait NoDefault {
    /// None.
    fn init(&self) -> mw_thunk {
        None
    }

    /// None.
    fn init_field(&self) -> mw_thunk {
        None
    }
}

impl<T> NoDefault for &Probe<T> {}

unsafe extern "C" fn field_of_default<T: Default + Layout>(
    call: *const mw_call,
    args: *const mw_slot,
    results: *mut mw_slot,
) -> mw_status {
    // SAFETY: the host passes the name of a field of `T`, and memory for it. This `T` never was an object, so its own
    // `Drop` does not run.
    unsafe {
        guard(call, || {
            let name = slice::from_raw_parts((*args).text.ptr.cast(), (*args).text.len);
            T::keep_field(&*ManuallyDrop::new(T::default()), name, (*results).p.cast());
            MW_OK
        })
    }
}

/// What a migration's hook can return for a field of type `F`.
#[diagnostic::on_unimplemented(message = "the field is a `{F}`, and its hook returns a `{Self}`")]
pub trait Fill<F> {
    /// The field's value, or why there is none.
    fn value(self) -> Result<F, String>;
}

#[diagnostic::do_not_recommend]
impl<F> Fill<F> for F {
    fn value(self) -> Result<F, String> {
        Ok(self)
    }
}

#[diagnostic::do_not_recommend]
impl<F, E: Display> Fill<F> for Result<F, E> {
    fn value(self) -> Result<F, String> {
        self.map_err(|error| format!("{error:#}"))
    }
}

/// Gives an old field to a hook for no longer than the hook runs.
pub fn lend<'a, T>(held: &'a &T) -> &'a T {
    held
}

/// The type of the field that `_pick` picks.
pub fn field_type<T, F: 'static>(_pick: fn(&T) -> &F) -> Probe<F> {
    Probe::NEW
}

impl<F: 'static> Probe<F> {
    /// Writes what a hook has returned.
    ///
    /// # Safety
    /// The reply's result is memory for an `F`.
    pub unsafe fn fill(self, reply: &mut Reply, returned: impl Fill<F>) -> mw_status {
        match returned.value() {
            // SAFETY: by the contract.
            Ok(value) => unsafe { reply.place(value) },
            Err(reason) => reply.fail(&reason),
        }
    }
}
