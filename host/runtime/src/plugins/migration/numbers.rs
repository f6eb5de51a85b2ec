//! Converts a field whose number type has changed.

use crate::model::Basic;

pub fn is_number(basic: Basic) -> bool {
    basic.is_float() || basic.range().is_some()
}

#[derive(Clone, Copy)]
enum Number {
    Integer(i128),
    Float(f64),
}

/// Keeps the value exactly, but for rounding from `f64` to `f32`. Fails with the value if it does not fit.
///
/// # Safety
/// Both types are numbers, and are what the pointers point to.
pub unsafe fn convert((was, from): (Basic, *const u8), (is, to): (Basic, *mut u8)) -> Result<(), String> {
    macro_rules! integers {
        ($basic:expr, $each:ident, $f32:expr, $f64:expr) => {
            match $basic {
                Basic::I8 => $each!(i8),
                Basic::I16 => $each!(i16),
                Basic::I32 => $each!(i32),
                Basic::I64 => $each!(i64),
                Basic::U8 => $each!(u8),
                Basic::U16 => $each!(u16),
                Basic::U32 => $each!(u32),
                Basic::U64 => $each!(u64),
                Basic::F32 => $f32,
                _ => $f64,
            }
        };
    }
    // SAFETY: by the contract. A field may be unaligned.
    unsafe {
        macro_rules! read {
            ($type:ty) => {
                Number::Integer(from.cast::<$type>().read_unaligned().into())
            };
        }
        let number = integers!(
            was,
            read,
            Number::Float(from.cast::<f32>().read_unaligned().into()),
            Number::Float(from.cast::<f64>().read_unaligned())
        );
        let (integer, float) = match number {
            Number::Integer(integer) => (Some(integer), integer as f64),
            Number::Float(float) => ((float.fract() == 0.0).then_some(float as i128), float),
        };
        let keeps = |narrow: f64| match number {
            Number::Integer(integer) => narrow as i128 == integer,
            Number::Float(float) => narrow.is_finite() == float.is_finite(),
        };
        macro_rules! write {
            ($type:ty) => {
                integer.and_then(|it| <$type>::try_from(it).ok()).map(|it| to.cast::<$type>().write_unaligned(it))
            };
        }
        let written = integers!(
            is,
            write,
            keeps((float as f32).into()).then(|| to.cast::<f32>().write_unaligned(float as f32)),
            keeps(float).then(|| to.cast::<f64>().write_unaligned(float))
        );
        written.ok_or_else(|| {
            if let Number::Integer(integer) = number { integer.to_string() } else { format!("{float:?}") }
        })
    }
}
