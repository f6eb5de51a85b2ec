//! Passes Rust values to one of the host's functions, and reads its results.

use std::{fmt, ptr, slice};

use crate::abi::*;
use crate::marshal::{FromLua, Luggage, Reply, Return, Source};

/// Why the host, or Lua code, failed. Return it as it is, and a Lua error reaches the calling script as the same value.
#[derive(Clone, Debug, PartialEq)]
pub struct Error(Box<str>);

impl Error {
    /// The reason for this thread's last failure.
    #[cold]
    pub(crate) fn last(host: &mw_host) -> Self {
        // SAFETY: the host gives a span that is valid until it is next called.
        let message = unsafe {
            let span = (host.error)();
            slice::from_raw_parts(span.ptr.cast(), span.len)
        };
        Self(String::from_utf8_lossy(message).into())
    }

    #[inline(always)]
    pub(crate) fn check(host: &mw_host, status: mw_status) -> Result<(), Self> {
        if status == MW_OK { Ok(()) } else { Err(Self::last(host)) }
    }
}

impl From<String> for Error {
    fn from(message: String) -> Self {
        Self(message.into())
    }
}

impl From<&str> for Error {
    fn from(message: &str) -> Self {
        Self(message.into())
    }
}

impl From<std::io::Error> for Error {
    fn from(error: std::io::Error) -> Self {
        error.to_string().into()
    }
}

impl fmt::Display for Error {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&self.0)
    }
}

impl std::error::Error for Error {}

/// A tuple of up to eight values that an exported function could return: `()`, `(x,)`, `(x, y)`.
#[diagnostic::on_unimplemented(message = "`{Self}` is no tuple of arguments", note = "write one argument as `(x,)`")]
pub trait Arguments {
    /// # Safety
    /// As [`Reply::argument`].
    #[doc(hidden)]
    unsafe fn pass(self, call: *const mw_call, luggage: *mut Luggage) -> Option<impl AsRef<[mw_value]>>;
}

/// `()`, a type that Lua can give, or a tuple of those.
#[diagnostic::on_unimplemented(
    message = "`{Self}` cannot be the results of a call",
    note = "name their type, as in `call::<()>(..)` for none"
)]
pub trait Results: Sized {
    #[doc(hidden)]
    fn blanks() -> impl AsMut<[mw_value]>;
    /// # Safety
    /// The host has filled the blanks.
    #[doc(hidden)]
    unsafe fn read(source: Source, values: &[mw_value]) -> Self;
}

impl<T: FromLua> Results for T {
    #[inline(always)]
    fn blanks() -> impl AsMut<[mw_value]> {
        <(T,)>::blanks()
    }

    #[inline(always)]
    unsafe fn read(source: Source, values: &[mw_value]) -> Self {
        // SAFETY: by the contract.
        unsafe { <(T,)>::read(source, values) }.0
    }
}

macro_rules! tuples {
    ($($count:literal: $($name:ident $index:tt)*;)*) => {$(
        impl<$($name: Return),*> Arguments for ($($name,)*) {
            #[inline(always)]
            #[allow(unused)]
            unsafe fn pass(self, call: *const mw_call, luggage: *mut Luggage) -> Option<impl AsRef<[mw_value]>> {
                const { assert!(true $(&& $name::COUNT == 1 && !$name::WAITS)*, "each argument is one value") };
                let mut values: [mw_value; $count] = [$($name::FORM.blank()),*];
                // SAFETY: by the contract, and the slot is zeroed.
                $((self.$index.give(&mut unsafe { Reply::argument(call, &mut values[$index].slot, luggage) }) == MW_OK).then_some(())?;)*
                Some(values)
            }
        }

        impl<$($name: FromLua),*> Results for ($($name,)*) {
            #[inline(always)]
            fn blanks() -> impl AsMut<[mw_value]> {
                [$($name::FORM.blank()),*] as [mw_value; $count]
            }

            #[inline(always)]
            #[allow(unused, clippy::unused_unit)]
            unsafe fn read(source: Source, values: &[mw_value]) -> Self {
                // SAFETY: by the contract.
                unsafe { ($($name::take(source, &values[$index].slot),)*) }
            }
        }
    )*};
}
tuples! {
    0: ;
    1: A 0;
    2: A 0 B 1;
    3: A 0 B 1 C 2;
    4: A 0 B 1 C 2 D 3;
    5: A 0 B 1 C 2 D 3 E 4;
    6: A 0 B 1 C 2 D 3 E 4 F 5;
    7: A 0 B 1 C 2 D 3 E 4 F 5 G 6;
    8: A 0 B 1 C 2 D 3 E 4 F 5 G 6 H 7;
}

/// Has `function` turn arguments into results.
///
/// # Safety
/// If it returns `MW_OK`, it has filled the results as one of the host's functions does.
#[inline(always)]
pub unsafe fn exchange<R: Results>(
    host: &mw_host,
    args: impl Arguments,
    function: impl FnOnce(&[mw_value], &mut [mw_value]) -> mw_status,
) -> Result<R, Error> {
    let call = mw_call { host, state: ptr::null_mut(), data: ptr::null_mut(), runtime: 0 };
    let (mut luggage, mut results) = (Luggage::new(host), R::blanks());
    // SAFETY: the luggage stays here, and is dropped, which may call the host, only once the results are read.
    unsafe {
        let args = args.pass(&call, &raw mut luggage).ok_or_else(|| Error::last(host))?;
        Error::check(host, function(args.as_ref(), results.as_mut()))?;
        Ok(R::read(Source { call: &call, gives_references: true }, results.as_mut()))
    }
}
