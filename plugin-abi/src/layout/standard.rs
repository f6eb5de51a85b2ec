//! The layouts of the standard types, and of the SDK's own.

use std::any::TypeId;
use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::ffi::c_void;
use std::hash::{BuildHasher, Hash};
use std::marker::PhantomData;
use std::mem::offset_of;
use std::num::NonZero;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, RwLock};

use super::composite::{Composite, composite};
use super::traits::{COMPILER, Layout, SDK};
use crate::abi::*;
use crate::describe::{Description, FieldInfo, TypeInfo};
use crate::lua::{Finisher, Function, Host, Owned, Shared, Table, Value};
use crate::marshal::{Enumeration, Flags, Object, Param};

/// Describes a type whose layout follows from its `maker` and its parts. The `_` in `pattern` stands for those.
fn standard<T: 'static>(
    description: &mut Description,
    (pattern, maker): (&str, &str),
    parts: &[String],
    composite: [mw_thunk; 3],
) -> String {
    let name = if parts.is_empty() { pattern.to_owned() } else { pattern.replace('_', &parts.join(", ")) };
    let info =
        TypeInfo { layout: format!("{pattern} of {maker}"), composite, ..TypeInfo::of::<T>(&name, MW_KIND_INTERNAL) };
    let field = |(index, part): (usize, &String)| {
        let key =
            if index == 0 && (pattern.contains("Map<") || pattern.contains("Set<")) { MW_FIELD_READ_ONLY } else { 0 };
        FieldInfo { flags: MW_FIELD_PRIVATE | key, ..FieldInfo::private(index, part.clone(), 0) }
    };
    description.define::<T>(info, |_| parts.iter().enumerate().map(field).collect())
}

macro_rules! layouts {
    ($([$($generics:tt)*] $type:ty: |$description:ident| $describe:expr;)*) => {$(
        // SAFETY: the description has what fixes its layout: the ABI, or its maker and every type that it holds.
        unsafe impl<$($generics)*> Layout for $type {
            fn describe($description: &mut Description) -> String {
                $describe
            }
        }
    )*};
}

macro_rules! scalars {
    ($($type:ty),*) => {
        layouts!($([] $type: |description| <$type as Param>::FORM.name(description);)*);
    };
}
scalars!(bool, i8, i16, i32, i64, isize, u8, u16, u32, u64, usize, f32, f64, *mut c_void, *const c_void);

macro_rules! leaves {
    ($maker:expr; $($type:ty),*) => {
        layouts!($([] $type: |description| standard::<Self>(description, (stringify!($type), $maker), &[], [None; 3]);)*);
    };
}
leaves!(COMPILER; (), char, i128, u128, String, Box<str>, &'static str);
leaves!(COMPILER; std::path::PathBuf, std::time::Duration, std::time::Instant, std::time::SystemTime);
leaves!(COMPILER; Rc<str>, Arc<str>, Cow<'static, str>, std::ffi::CString, std::ffi::OsString, std::cmp::Ordering);
leaves!(COMPILER; NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>, NonZero<i32>, NonZero<i64>);
leaves!(COMPILER; AtomicBool, AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize);
leaves!("the ABI"; Host, Value, Function, Table);

macro_rules! holders {
    ($maker:expr, $composite:expr; $($pattern:literal $type:ty: $($part:ident $(($($bound:tt)*))?)*;)*) => {
        layouts!($([$($part: Layout $(+ $($bound)*)?),*] $type: |description| {
            let parts = [$($part::describe(description)),*];
            standard::<Self>(description, ($pattern, $maker), &parts, $composite)
        };)*);
    };
}
holders! {
    COMPILER, composite::<Self>();
    "Vec<_>" Vec<T>: T;
    "VecDeque<_>" VecDeque<T>: T;
    "LinkedList<_>" LinkedList<T>: T;
    "BTreeSet<_>" BTreeSet<T>: T(Ord);
    "BinaryHeap<_>" BinaryHeap<T>: T(Ord);
    "BTreeMap<_>" BTreeMap<K, V>: K(Ord) V;
    "Option<_>" Option<T>: T;
    "Box<_>" Box<T>: T;
    "Box<[_]>" Box<[T]>: T;
    "Cell<_>" Cell<T>: T;
    "RefCell<_>" RefCell<T>: T;
    "Mutex<_>" Mutex<T>: T;
    "RwLock<_>" RwLock<T>: T;
}
// These cannot be migrated. Most share what they hold.
holders! {
    COMPILER, [None; 3];
    "Result<_>" Result<T, E>: T E;
    "Rc<_>" Rc<T>: T;
    "Rc<[_]>" Rc<[T]>: T;
    "rc::Weak<_>" std::rc::Weak<T>: T;
    "Arc<_>" Arc<T>: T;
    "Arc<[_]>" Arc<[T]>: T;
    "sync::Weak<_>" std::sync::Weak<T>: T;
    "&[_]" &'static [T]: T;
    "Reverse<_>" std::cmp::Reverse<T>: T;
    "Wrapping<_>" std::num::Wrapping<T>: T;
    "OnceCell<_>" std::cell::OnceCell<T>: T;
    "OnceLock<_>" std::sync::OnceLock<T>: T;
    "Range<_>" std::ops::Range<T>: T;
    "RangeInclusive<_>" std::ops::RangeInclusive<T>: T;
}
holders!(SDK, [None; 3]; "Finisher<_>" Finisher<T>: T;);

/// A type that is the same whatever the layout of `T` is.
fn marked<S: 'static, T: Layout>(description: &mut Description, wrapper: &str) -> String {
    let name = format!("{wrapper}<{}>", T::describe(description));
    standard::<S>(description, (&name, "the ABI"), &[], [None; 3])
}

/// A hasher is taken to be the same while its `TypeId` is.
fn hashed<C: Composite + 'static, S: 'static>(
    description: &mut Description,
    pattern: &str,
    parts: &[String],
) -> String {
    standard::<C>(description, (pattern, &format!("{:?}, {COMPILER}", TypeId::of::<S>())), parts, composite::<C>())
}

layouts! {
    [K: Layout + Eq + Hash, V: Layout, S: BuildHasher + Default + 'static] HashMap<K, V, S>: |description| {
        let parts = [K::describe(description), V::describe(description)];
        hashed::<Self, S>(description, "HashMap<_>", &parts)
    };
    [T: Layout + Eq + Hash, S: BuildHasher + Default + 'static] HashSet<T, S>: |description| {
        let parts = [T::describe(description)];
        hashed::<Self, S>(description, "HashSet<_>", &parts)
    };
    [T: Object + Layout] Shared<T>: |description| marked::<Self, T>(description, "Shared");
    [T: Object + Layout] Owned<T>: |description| marked::<Self, T>(description, "Owned");
    [E: Enumeration + Layout] Flags<E>: |description| marked::<Self, E>(description, "Flags");
    [T: ?Sized + 'static] PhantomData<T>: |description| {
        standard::<PhantomData<()>>(description, ("PhantomData", "no bytes"), &[], [None; 3])
    };
    [T: Layout, const N: usize] [T; N]: |description| {
        let parts = [T::describe(description)];
        standard::<Self>(description, (&format!("[_; {N}]"), "C"), &parts, composite::<Self>())
    };
}

macro_rules! tuples {
    ($($($part:ident $index:tt)*;)*) => {
        layouts!($([$($part: Layout),*] ($($part,)*): |description| {
            let parts = [$($part::describe(description)),*];
            let info = TypeInfo::of::<Self>(&format!("({})", parts.join(", ")), MW_KIND_INTERNAL);
            description.define::<Self>(info, |_| vec![$(FieldInfo::private($index, parts[$index].clone(), offset_of!(Self, $index))),*])
        };)*);
    };
}
tuples! {
    A 0 B 1;
    A 0 B 1 C 2;
    A 0 B 1 C 2 D 3;
}
