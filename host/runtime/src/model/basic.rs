//! The types that the ABI defines.

use moonwire_plugin::__private::BASIC_NAMES;
use moonwire_plugin::abi::*;

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash, Debug)]
#[repr(u8)]
pub enum Basic {
    #[default]
    Bool = MW_TYPE_BOOL as u8,
    I8,
    I16,
    I32,
    I64,
    U8,
    U16,
    U32,
    U64,
    F32,
    F64,
    Pointer,
    Text,
    Bytes,
    Function,
    Table,
    Any,
}

const _: () = assert!(Basic::Any as mw_basic == MW_TYPE_ANY);

impl Basic {
    /// In the order of their numbers, which start at 1.
    pub const ALL: [Self; 17] = {
        use Basic::*;
        [Bool, I8, I16, I32, I64, U8, U16, U32, U64, F32, F64, Pointer, Text, Bytes, Function, Table, Any]
    };

    pub fn named(name: &str) -> Option<Self> {
        Self::ALL.into_iter().find(|basic| basic.name() == name)
    }

    pub fn name(self) -> &'static str {
        BASIC_NAMES[self as usize]
    }

    pub fn is_reference(self) -> bool {
        matches!(self, Self::Function | Self::Table | Self::Any)
    }

    pub fn is_float(self) -> bool {
        matches!(self, Self::F32 | Self::F64)
    }

    /// Its size, if the host can read and write it in place.
    pub fn size(self) -> Option<usize> {
        match self {
            Self::Bool | Self::I8 | Self::U8 => Some(1),
            Self::I16 | Self::U16 => Some(2),
            Self::I32 | Self::U32 | Self::F32 => Some(4),
            Self::I64 | Self::U64 | Self::F64 => Some(8),
            Self::Pointer => Some(size_of::<usize>()),
            _ => None,
        }
    }

    /// The least and the greatest Lua integer that an integer type takes. A `u64` takes any, bit for bit.
    #[inline(always)]
    pub fn range(self) -> Option<(i64, i64)> {
        Some(match self {
            Self::I8 => (i8::MIN.into(), i8::MAX.into()),
            Self::I16 => (i16::MIN.into(), i16::MAX.into()),
            Self::I32 => (i32::MIN.into(), i32::MAX.into()),
            Self::U8 => (0, u8::MAX.into()),
            Self::U16 => (0, u16::MAX.into()),
            Self::U32 => (0, u32::MAX.into()),
            Self::I64 | Self::U64 => (i64::MIN, i64::MAX),
            _ => return None,
        })
    }
}
