//! Describes how a type lies in memory, so that the host can tell whether a new version may read old objects.

use std::borrow::Cow;
use std::cell::{Cell, RefCell};
use std::collections::{BTreeMap, BTreeSet, BinaryHeap, HashMap, HashSet, LinkedList, VecDeque};
use std::marker::PhantomData;
use std::num::NonZero;
use std::rc::Rc;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize};
use std::sync::{Arc, Mutex, RwLock};

use crate::abi::{MW_KIND_INTERNAL, MW_KIND_OPAQUE};
use crate::describe::{Description, FieldInfo};

/// The compiler that built this plugin.
pub const COMPILER: &str = env!("MOONWIRE_RUSTC");

/// A type whose layout the host can compare between two versions of a plugin.
///
/// Scalars, standard containers and the structs and enums inside a [`module`](crate::module) have it. Derive it
/// for your types elsewhere. A field without it is opaque: while one is live, the plugin is not swapped.
///
/// # Safety
/// Two builds that give the same description must be able to use each other's values.
pub unsafe trait Layout: Sized + 'static {
    /// Lists the type and all that it contains, and returns its name.
    #[doc(hidden)]
    fn describe(description: &mut Description) -> String;
}

/// Describes a standard type, whose layout follows from the compiler and from the types it holds.
pub(crate) fn standard<T: 'static>(description: &mut Description, name: &str, parts: Vec<String>) -> String {
    let fields = parts.into_iter().enumerate().map(|(index, part)| FieldInfo::private(index, part, 0)).collect();
    description.define::<T>(name, MW_KIND_INTERNAL, COMPILER, "", None, |_| fields)
}

macro_rules! scalars {
    ($($type:ty)*) => {$(
        // SAFETY: the ABI fixes the layout that goes with this name.
        unsafe impl Layout for $type {
            fn describe(_: &mut Description) -> String {
                <$type as crate::marshal::Param>::TYPE_NAME.to_owned()
            }
        }
    )*};
}
scalars!(bool i8 i16 i32 i64 isize u8 u16 u32 u64 usize f32 f64);

macro_rules! leaves {
    ($($type:ty),*) => {$(
        // SAFETY: it holds no type of the author's, and the compiler is part of the description.
        unsafe impl Layout for $type {
            fn describe(description: &mut Description) -> String {
                standard::<Self>(description, stringify!($type), Vec::new())
            }
        }
    )*};
}
leaves!((), char, i128, u128, String, Box<str>, &'static str);
leaves!(std::path::PathBuf, std::time::Duration, std::time::Instant, std::time::SystemTime);
leaves!(Rc<str>, Arc<str>, Cow<'static, str>, std::ffi::CString, std::ffi::OsString, std::cmp::Ordering);
leaves!(NonZero<u8>, NonZero<u16>, NonZero<u32>, NonZero<u64>, NonZero<usize>, NonZero<i32>, NonZero<i64>);
leaves!(AtomicBool, AtomicI32, AtomicI64, AtomicU32, AtomicU64, AtomicUsize);

macro_rules! containers {
    ($($pattern:literal $type:ty: $($part:ident)*;)*) => {$(
        // SAFETY: the description has the compiler and every type that the container holds.
        unsafe impl<$($part: Layout),*> Layout for $type {
            fn describe(description: &mut Description) -> String {
                let parts = vec![$($part::describe(description)),*];
                standard::<Self>(description, &$pattern.replace('_', &parts.join(", ")), parts)
            }
        }
    )*};
}
containers! {
    "Vec<_>" Vec<T>: T;
    "VecDeque<_>" VecDeque<T>: T;
    "LinkedList<_>" LinkedList<T>: T;
    "BinaryHeap<_>" BinaryHeap<T>: T;
    "HashSet<_>" HashSet<T>: T;
    "BTreeSet<_>" BTreeSet<T>: T;
    "HashMap<_>" HashMap<K, V>: K V;
    "BTreeMap<_>" BTreeMap<K, V>: K V;
    "Option<_>" Option<T>: T;
    "Result<_>" Result<T, E>: T E;
    "Box<_>" Box<T>: T;
    "Box<[_]>" Box<[T]>: T;
    "Rc<_>" Rc<T>: T;
    "Rc<[_]>" Rc<[T]>: T;
    "Arc<[_]>" Arc<[T]>: T;
    "sync::Weak<_>" std::sync::Weak<T>: T;
    "&[_]" &'static [T]: T;
    "Reverse<_>" std::cmp::Reverse<T>: T;
    "Wrapping<_>" std::num::Wrapping<T>: T;
    "OnceCell<_>" std::cell::OnceCell<T>: T;
    "OnceLock<_>" std::sync::OnceLock<T>: T;
    "RangeInclusive<_>" std::ops::RangeInclusive<T>: T;
    "rc::Weak<_>" std::rc::Weak<T>: T;
    "Arc<_>" Arc<T>: T;
    "Cell<_>" Cell<T>: T;
    "RefCell<_>" RefCell<T>: T;
    "Mutex<_>" Mutex<T>: T;
    "RwLock<_>" RwLock<T>: T;
    "Range<_>" std::ops::Range<T>: T;
    "(_)" (A, B): A B;
    "(_)" (A, B, C): A B C;
    "(_)" (A, B, C, D): A B C D;
}

// SAFETY: it has no bytes.
unsafe impl<T: ?Sized + 'static> Layout for PhantomData<T> {
    fn describe(description: &mut Description) -> String {
        standard::<PhantomData<()>>(description, "PhantomData", Vec::new())
    }
}

// SAFETY: the description has the length and the element.
unsafe impl<T: Layout, const N: usize> Layout for [T; N] {
    fn describe(description: &mut Description) -> String {
        let element = T::describe(description);
        standard::<Self>(description, &format!("[{element}; {N}]"), vec![element])
    }
}

/// `(&Probe::<T>::NEW).describe(..)` finds [`Known`] if `T` has a [`Layout`], and [`Unknown`] if not.
pub struct Probe<T>(PhantomData<T>);

impl<T> Probe<T> {
    /// The one value.
    pub const NEW: Self = Self(PhantomData);
}

/// See [`Probe`].
pub trait Known {
    /// Describes the type by its [`Layout`].
    fn describe(&self, description: &mut Description) -> String;
}

impl<T: Layout> Known for Probe<T> {
    fn describe(&self, description: &mut Description) -> String {
        T::describe(description)
    }
}

/// See [`Probe`].
pub trait Unknown {
    /// Describes the type as opaque.
    fn describe(&self, description: &mut Description) -> String;
}

impl<T: 'static> Unknown for &Probe<T> {
    fn describe(&self, description: &mut Description) -> String {
        description.define::<T>(std::any::type_name::<T>(), MW_KIND_OPAQUE, "", "", None, |_| Vec::new())
    }
}
