//! The rules by which a Lua value fits a native type. Arguments and fields, fast paths and slow, all use these.

use std::collections::BTreeSet;
use std::ffi::c_void;

use moonwire_vm::Slot;

use crate::model::Basic;

/// The integers that a type takes, in the form that is quickest to test.
#[derive(Clone, Copy, Default)]
pub struct Bounds {
    least: i64,
    span: u64,
}

impl Bounds {
    #[inline(always)]
    pub fn of(basic: Basic) -> Self {
        let (least, greatest) = basic.range().unwrap_or_default();
        Self { least, span: greatest.wrapping_sub(least) as u64 }
    }
}

/// The integers that an enum takes.
pub enum Choices {
    /// In order.
    Members(Box<[i64]>),
    Bits(i64),
}

impl Choices {
    pub fn new(members: &[(String, i64)], is_combined: bool) -> Self {
        let numbers: BTreeSet<_> = members.iter().map(|(_, number)| *number).collect();
        if is_combined {
            Self::Bits(numbers.iter().fold(0, |bits, number| bits | number))
        } else {
            Self::Members(numbers.into_iter().collect())
        }
    }

    /// The same as bounds, if they have no gap.
    pub fn bounds(&self) -> Option<Bounds> {
        let Self::Members(numbers) = self else { return None };
        let (least, greatest) = (*numbers.first()?, *numbers.last()?);
        Some(Bounds { least, span: greatest.abs_diff(least) }).filter(|it| it.span == numbers.len() as u64 - 1)
    }

    #[inline(always)]
    pub fn take(&self, value: &Slot) -> Option<i64> {
        integer(value, Bounds::of(Basic::I64)).filter(|number| match self {
            Self::Members(numbers) => numbers.binary_search(number).is_ok(),
            Self::Bits(bits) => number & !bits == 0,
        })
    }
}

/// The greatest finite magnitude that a float type takes.
#[inline(always)]
pub fn float_limit(basic: Basic) -> f64 {
    if basic == Basic::F32 { f32::MAX.into() } else { f64::MAX }
}

/// The integer that a float is equal to, as in Lua's own conversions.
#[inline(always)]
pub fn whole(float: f64) -> Option<i64> {
    const LIMIT: f64 = -(i64::MIN as f64);
    Some(float as i64).filter(|integer| *integer as f64 == float && float < LIMIT)
}

#[inline(always)]
pub fn integer(value: &Slot, bounds: Bounds) -> Option<i64> {
    let integer = match value.integer() {
        Some(integer) => integer,
        None => {
            cold();
            whole(value.float()?)?
        }
    };
    (integer.wrapping_sub(bounds.least) as u64 <= bounds.span).then_some(integer)
}

#[inline(always)]
pub fn float(value: &Slot, limit: f64) -> Option<f64> {
    let Some(float) = value.float() else {
        cold();
        return Some(value.integer()? as f64);
    };
    if float.abs() > limit {
        cold();
        return float.is_infinite().then_some(float);
    }
    Some(float)
}

/// Null is `nil`.
#[inline(always)]
pub fn pointer(value: &Slot) -> Option<*mut c_void> {
    value.pointer().or(value.is_nil().then(std::ptr::null_mut))
}

/// Marks the branch that calls it as the unusual one.
#[cold]
#[inline]
pub fn cold() {}
