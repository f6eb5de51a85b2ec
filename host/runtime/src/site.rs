//! Invoke sites: Lua functions that the engine calls with no look-up.

use std::marker::PhantomData;
use std::rc::Rc;

use mlua::Function;
use moonwire_vm::{Callee, Pusher, ScriptError, Slot, Vm};

use crate::bridge::convert::{self, Bounds};
use crate::model::Basic;

/// What a site calls now. The runtime resolves it again at each reload.
pub(crate) struct Target {
    pub module: String,
    pub function: String,
    pub callee: Callee,
}

impl Target {
    pub fn new(module: &str, name: &str, function: Function, vm: &Rc<Vm>) -> Rc<Self> {
        let target = Self { module: module.to_owned(), function: name.to_owned(), callee: Callee::default() };
        target.callee.set(Ok((function, vm.clone())));
        Rc::new(target)
    }
}

/// A function of a Lua module, resolved once. It follows reloads and restarts.
///
/// `A` is a tuple of [`Argument`]s. `R` is `()`, an [`Output`], or a tuple of those.
pub struct Site<A, R> {
    target: Rc<Target>,
    signature: PhantomData<fn(A) -> R>,
}

impl<A: Arguments, R: Results> Site<A, R> {
    pub(crate) fn new(target: Rc<Target>) -> Self {
        Self { target, signature: PhantomData }
    }

    /// Calls the function. An error in it, or a result of the wrong type, is returned.
    #[inline]
    pub fn call(&self, args: A::Lent<'_>) -> Result<R, ScriptError> {
        self.target
            .callee
            .call(
                A::COUNT,
                R::COUNT,
                |pusher| A::push(args, pusher),
                |slots| R::read(slots).map_err(|misfit| self.misfit(slots, misfit)),
            )
            .map_err(|error| *error)
    }

    #[cold]
    fn misfit(&self, slots: &[Slot], (index, expected): (usize, &str)) -> Box<ScriptError> {
        let Target { module, function, .. } = &*self.target;
        Box::new(ScriptError::new(format!(
            "{module}.{function}: result {} must be {expected}, got {}",
            index + 1,
            slots[index].describe()
        )))
    }
}

/// A type that a [`Site`] can pass: a number, `bool`, `&str`, `&[u8]`, or an `Option` of one.
pub trait Argument {
    /// The type with any lifetime, so that one site serves strings that live for one call each.
    type Lent<'a>;
    #[doc(hidden)]
    fn push(value: Self::Lent<'_>, pusher: &mut Pusher);
}

/// A type that a [`Site`] can return: a number, `bool`, `String`, `Vec<u8>`, or an `Option` of one.
pub trait Output: Sized {
    #[doc(hidden)]
    const EXPECTED: &'static str;
    #[doc(hidden)]
    fn read(slot: &Slot) -> Option<Self>;
}

/// A tuple of [`Argument`]s.
pub trait Arguments {
    /// See [`Argument::Lent`].
    type Lent<'a>;
    #[doc(hidden)]
    const COUNT: usize;
    #[doc(hidden)]
    fn push(values: Self::Lent<'_>, pusher: &mut Pusher);
}

/// An [`Output`], or a tuple of them.
pub trait Results: Sized {
    #[doc(hidden)]
    const COUNT: usize;
    /// Fails with the index of a result, and what it should have been.
    #[doc(hidden)]
    fn read(slots: &[Slot]) -> Result<Self, (usize, &'static str)>;
}

macro_rules! scalars {
    ($($type:ty, $expected:expr, $set:ident, |$slot:ident| $read:expr;)*) => {$(
        impl Argument for $type {
            type Lent<'a> = Self;

            #[inline(always)]
            fn push(value: Self, pusher: &mut Pusher) {
                pusher.push().$set(value as _);
            }
        }

        impl Output for $type {
            const EXPECTED: &'static str = $expected;

            #[inline(always)]
            fn read($slot: &Slot) -> Option<Self> {
                $read.map(|value| value as _)
            }
        }
    )*};
}

macro_rules! integers {
    ($($type:ty = $basic:expr),*) => {
        scalars!($($type, concat!("an integer that fits ", stringify!($type)), set_integer, |slot| convert::integer(slot, Bounds::of($basic));)*);
    };
}
integers!(i8 = Basic::I8, i16 = Basic::I16, i32 = Basic::I32, i64 = Basic::I64);
integers!(u8 = Basic::U8, u16 = Basic::U16, u32 = Basic::U32, u64 = Basic::U64);
integers!(isize = if isize::BITS == 64 { Basic::I64 } else { Basic::I32 });
integers!(usize = if usize::BITS == 64 { Basic::U64 } else { Basic::U32 });
scalars! {
    f32, "a number that fits f32", set_float, |slot| convert::float(slot, convert::float_limit(Basic::F32));
    f64, "a number", set_float, |slot| convert::float(slot, f64::INFINITY);
    bool, "a boolean", set_boolean, |slot| slot.boolean();
}

macro_rules! strings {
    ($($borrowed:ty, $owned:ty, $expected:literal, |$bytes:ident| $read:expr;)*) => {$(
        impl Argument for &$borrowed {
            type Lent<'a> = &'a $borrowed;

            #[inline]
            fn push(value: &$borrowed, pusher: &mut Pusher) {
                pusher.push_string(value.as_ref());
            }
        }

        impl Output for $owned {
            const EXPECTED: &'static str = $expected;

            #[inline]
            fn read(slot: &Slot) -> Option<Self> {
                let $bytes = slot.string()?.bytes().to_vec();
                $read
            }
        }
    )*};
}
strings! {
    str, String, "UTF-8 text", |bytes| String::from_utf8(bytes).ok();
    [u8], Vec<u8>, "a string", |bytes| Some(bytes);
}

impl<T: Argument> Argument for Option<T> {
    type Lent<'a> = Option<T::Lent<'a>>;

    #[inline]
    fn push(value: Self::Lent<'_>, pusher: &mut Pusher) {
        match value {
            Some(value) => T::push(value, pusher),
            None => _ = pusher.push(),
        }
    }
}

impl<T: Output> Output for Option<T> {
    const EXPECTED: &'static str = T::EXPECTED;

    #[inline]
    fn read(slot: &Slot) -> Option<Self> {
        if slot.is_nil() { Some(None) } else { T::read(slot).map(Some) }
    }
}

impl<T: Output> Results for T {
    const COUNT: usize = 1;

    #[inline(always)]
    fn read(slots: &[Slot]) -> Result<Self, (usize, &'static str)> {
        <(T,)>::read(slots).map(|(value,)| value)
    }
}

macro_rules! tuples {
    ($($count:literal: $($name:ident $index:tt)*;)*) => {$(
        impl<$($name: Argument),*> Arguments for ($($name,)*) {
            type Lent<'a> = ($($name::Lent<'a>,)*);
            const COUNT: usize = $count;

            #[inline(always)]
            fn push(_values: Self::Lent<'_>, _pusher: &mut Pusher) {
                $($name::push(_values.$index, _pusher);)*
            }
        }

        impl<$($name: Output),*> Results for ($($name,)*) {
            const COUNT: usize = $count;

            #[inline(always)]
            fn read(_slots: &[Slot]) -> Result<Self, (usize, &'static str)> {
                Ok(($(<$name as Output>::read(&_slots[$index]).ok_or(($index, $name::EXPECTED))?,)*))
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
