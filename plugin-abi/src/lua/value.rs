//! References to Lua values. They belong to their runtime's thread, and keep the value from the collector.

use std::mem::ManuallyDrop;
use std::ops::Deref;
use std::{fmt, ptr};

use super::exchange::{Arguments, Error, Results, exchange};
use super::host::Host;
use crate::abi::*;
use crate::marshal::{FromLua, Return};

/// Any Lua value. After a restart of the scripts, each use of it is an error.
#[repr(C)]
pub struct Value {
    pub(super) host: &'static mw_host,
    pub(super) raw: mw_ref,
}

impl Value {
    /// Makes the Lua value that returning `value` would give.
    pub fn new(host: Host, value: impl Return) -> Result<Self, Error> {
        let mut raw = ptr::null();
        // SAFETY: the host checks the thread and the type, and gives the reference.
        unsafe {
            exchange::<()>(host.table, (value,), |args, _| {
                raw = (host.table.make)(host.runtime, args.as_ptr());
                if raw.is_null() { MW_ERROR } else { MW_OK }
            })?;
        }
        Ok(Self { host: host.table, raw })
    }

    /// Converts it, with the checks of an argument.
    pub fn to<T: FromLua>(&self) -> Result<T, Error> {
        // SAFETY: the reference is live, and there is one result.
        unsafe { exchange(self.host, (), |_, result| (self.host.read)(self.raw, result.as_mut_ptr())) }
    }
}

impl Clone for Value {
    fn clone(&self) -> Self {
        // SAFETY: the reference is live, and this is its thread.
        Self { host: self.host, raw: unsafe { (self.host.retain)(self.raw) } }
    }
}

/// Whether the two are the same Lua value. No metamethod is asked.
impl PartialEq for Value {
    fn eq(&self, other: &Self) -> bool {
        // SAFETY: both are live, and this is their thread.
        unsafe { (self.host.is_same)(self.raw, other.raw) }
    }
}

impl fmt::Debug for Value {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("Lua value")
    }
}

impl Drop for Value {
    fn drop(&mut self) {
        // SAFETY: the reference was given, and this is its thread.
        unsafe { (self.host.release)(self.raw) };
    }
}

/// A Lua function. Take a `&Function` to call it at once, and a `Function` to keep it. It follows reloads.
#[derive(Clone, Debug, PartialEq)]
#[repr(transparent)]
pub struct Function(Value);

impl Function {
    /// Calls it with a tuple of arguments. It cannot yield.
    #[inline]
    pub fn call<R: Results>(&self, args: impl Arguments) -> Result<R, Error> {
        // SAFETY: the reference is live, and the host checks the types.
        unsafe {
            exchange(self.host, args, |args, results| {
                (self.host.call)(self.raw, args.as_ptr(), args.len(), results.as_mut_ptr(), results.len())
            })
        }
    }
}

/// A Lua table, by reference. Its metamethods apply, but for `pairs`.
#[derive(Clone, Debug, PartialEq)]
#[repr(transparent)]
pub struct Table(Value);

impl Table {
    /// An empty one.
    pub fn new(host: Host) -> Result<Self, Error> {
        Value::new(host, Vec::<bool>::new()).map(Self)
    }

    /// `table[key]`. Ask for an `Option` if it may be nil.
    pub fn get<T: FromLua>(&self, key: impl Return) -> Result<T, Error> {
        // SAFETY: the reference is live, and there are as many values as the function takes.
        unsafe { exchange(self.host, (key,), |key, result| (self.host.get)(self.raw, &key[0], &mut result[0])) }
    }

    /// `table[key] = value`.
    pub fn set(&self, key: impl Return, value: impl Return) -> Result<(), Error> {
        // SAFETY: as in `get`.
        unsafe { exchange(self.host, (key, value), |args, _| (self.host.set)(self.raw, &args[0], &args[1])) }
    }

    /// `#table`.
    pub fn length(&self) -> Result<usize, Error> {
        // SAFETY: as in `get`.
        unsafe { exchange(self.host, (), |_, result| (self.host.length)(self.raw, &mut result[0])) }
    }

    /// Its keys and values, in no order.
    pub fn pairs<K: FromLua, V: FromLua>(&self) -> Result<Vec<(K, V)>, Error> {
        let (mut pairs, mut last) = (Vec::new(), None);
        let next = |key: &[mw_value], results: &mut [mw_value]| {
            // SAFETY: as in `get`.
            unsafe { (self.host.next)(self.raw, &key[0], results.as_mut_ptr()) }
        };
        // SAFETY: it is the host's function that fills the results.
        while let (Some(key), value) = unsafe { exchange::<(Option<Value>, Value)>(self.host, (last,), next) }? {
            pairs.push((key.to()?, value.to()?));
            last = Some(key);
        }
        Ok(pairs)
    }
}

impl Deref for Function {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Deref for Table {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

impl Value {
    /// # Safety
    /// `slot` holds a reference, which is not released through this.
    #[inline(always)]
    pub(super) unsafe fn in_slot(call: *const mw_call, slot: *const mw_slot) -> ManuallyDrop<Self> {
        // SAFETY: by the contract, and the host's table lives as long as the process.
        ManuallyDrop::new(unsafe { Self { host: &*(*call).host, raw: (*slot).reference } })
    }
}

/// Lets a wrapper of a [`Value`] cross, owned or borrowed.
macro_rules! crossing {
    ([$($generics:tt)*] $type:ty, $form:expr, |$value:ident| $wrap:expr) => {
        const _: () = {
            use std::mem::ManuallyDrop;

            use $crate::form::Form;
            use $crate::marshal::{Item, Param, Reply, Return, Source};

            // SAFETY: the host passes a reference that it has checked, and it is never released through this.
            unsafe impl<$($generics)*> Param for &$type {
                const FORM: Form = $form;
                type Held = ManuallyDrop<$type>;
                type Lent<'a> = &'a $type;

                #[inline]
                unsafe fn hold(source: Source, slot: *const mw_slot) -> Self::Held {
                    // SAFETY: as above.
                    let $value = ManuallyDrop::into_inner(unsafe { Value::in_slot(source.call, slot) });
                    ManuallyDrop::new($wrap)
                }

                #[inline]
                fn lend(held: &mut Self::Held) -> &$type {
                    held
                }
            }

            // SAFETY: the host passes a reference that it has checked, and one that is only lent is retained.
            unsafe impl<$($generics)*> Param for $type {
                const FORM: Form = $form;
                type Held = Option<Self>;
                type Lent<'a> = Self;

                #[inline]
                unsafe fn hold(source: Source, slot: *const mw_slot) -> Self::Held {
                    // SAFETY: as above.
                    let held = unsafe { <&Self>::hold(source, slot) };
                    Some(if source.gives_references { ManuallyDrop::into_inner(held) } else { Self::clone(&held) })
                }

                #[inline]
                fn lend(held: &mut Self::Held) -> Self {
                    held.take().expect("it is lent once")
                }
            }

            // SAFETY: one result is listed and one written.
            unsafe impl<$($generics)*> Return for $type {
                const FORM: Form = $form;

                fn give(self, reply: &mut Reply) -> mw_status {
                    // SAFETY: it is not released here.
                    unsafe { reply.reference(ManuallyDrop::new(self).raw) }
                }
            }

            // SAFETY: as above.
            unsafe impl<$($generics)*> Return for &$type {
                const FORM: Form = $form;

                fn give(self, reply: &mut Reply) -> mw_status {
                    self.clone().give(reply)
                }
            }

            // SAFETY: it is one slot.
            unsafe impl<$($generics)*> Item for $type {}
            // SAFETY: as above.
            unsafe impl<$($generics)*> Item for &$type {}
        };
    };
}
pub(super) use crossing;

crossing!([] Value, Form::basic(MW_TYPE_ANY), |value| value);
crossing!([] Function, Form::basic(MW_TYPE_FUNCTION), |value| Function(value));
crossing!([] Table, Form::basic(MW_TYPE_TABLE), |value| Table(value));
