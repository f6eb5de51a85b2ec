//! How one parameter, result, item or field crosses.

use std::rc::Rc;
use std::sync::Arc;

use moonwire_plugin::abi::*;
use moonwire_vm::Native;

use super::buffer::Element;
use super::class::{Class, Mould};
use super::convert::{Bounds, Choices, float_limit};
use super::instance::{TEMPORARY, class_tag};
use crate::model::{Basic, Described, Form, Module, TypeKind, TypeRef, Use};

/// They are numbers so that a bridge can be made for a list of them.
pub type Shape = u8;
pub const INTEGER: Shape = 0;
pub const FLOAT: Shape = 1;
pub const VALUE: Shape = 2;
pub const OBJECT: Shape = 3;
pub const TEXT: Shape = 4;
pub const BYTES: Shape = 5;
pub const BOOL: Shape = 6;
/// An object that the thunk changes.
pub const OBJECT_MUT: Shape = 7;
/// An enum whose numbers have gaps, or flags. Any other enum is an integer with bounds.
pub const CHOICE: Shape = 8;
pub const POINTER: Shape = 9;
/// A function, a table or any value. Only the general bridge knows it as a result, and the shapes below at all.
pub const REFERENCE: Shape = 10;
/// An object that the thunk takes over.
pub const CONSUMED: Shape = 11;
pub const HANDLE: Shape = 12;
pub const EXTERNAL: Shape = 13;
pub const LIST: Shape = 14;
pub const MAP: Shape = 15;
pub const RECORD: Shape = 16;
/// In a bridge's list: look at the record.
pub const ANY: Shape = 17;
/// In a bridge's list: there is none in this position.
pub const NONE: Shape = 18;

/// Each shape uses some of the members. Those that the quick bridges read come first.
#[derive(Clone, Default)]
#[repr(C)]
pub struct Passage {
    pub shape: Shape,
    pub basic: Basic,
    /// An instance fits at once if its tag, under the mask, is this one. A temporary does not where it would be changed.
    pub tag: u32,
    pub tag_mask: u32,
    /// `MW_PARAM_*` bits.
    pub flags: u32,
    pub bounds: Bounds,
    pub float_limit: f64,
    /// A copy of the class's, which saves following a pointer.
    pub mould: Option<Mould>,
    pub class: Option<Rc<Class>>,
    pub choices: Option<Rc<Choices>>,
    /// The type of an enum or a record.
    pub ty: Option<Described>,
    /// That of a list or a map.
    pub item: Option<Rc<Passage>>,
}

impl Passage {
    /// `class_of` gives the class of a value or an object type of `module`, by its index.
    pub fn new<E>(
        module: &Arc<Module>,
        form: Form,
        class_of: &impl Fn(usize) -> Result<Rc<Class>, E>,
    ) -> Result<Self, E> {
        let blank = Self { flags: form.flags, ..Self::default() };
        if let Some(item) = form.item() {
            let shape = if form.has(MW_PARAM_MAP) { MAP } else { LIST };
            return Ok(Self { shape, item: Some(Rc::new(Self::new(module, item, class_of)?)), ..blank });
        }
        let (index, ty) = match form.ty {
            TypeRef::Basic(basic) => return Ok(Self { flags: form.flags, ..Self::basic(basic) }),
            TypeRef::Named(index) => (index, &module.types[index]),
        };
        let shape = match (ty.kind, form.usage()) {
            (TypeKind::Enum, _) => {
                return Ok(Self { flags: form.flags, ..Self::enumeration(Described::new(module, index), form) });
            }
            (TypeKind::Record, _) => {
                return Ok(Self { shape: RECORD, ty: Some(Described::new(module, index)), ..blank });
            }
            (TypeKind::Value, _) => VALUE,
            _ if form.has(MW_PARAM_HANDLE) => HANDLE,
            _ if form.has(MW_PARAM_EXTERNAL) => EXTERNAL,
            (_, Use::Reads) => OBJECT,
            (_, Use::Writes) => OBJECT_MUT,
            (_, Use::Consumes) => CONSUMED,
        };
        let (class, tag_mask) = (class_of(index)?, if form.usage() == Use::Reads { !TEMPORARY } else { !0 });
        Ok(Self { shape, tag: class.tag, tag_mask, mould: Some(class.mould), class: Some(class), ..blank })
    }

    pub fn basic(basic: Basic) -> Self {
        let shape = match basic {
            Basic::Bool => BOOL,
            Basic::Text => TEXT,
            Basic::Bytes => BYTES,
            Basic::Pointer => POINTER,
            _ if basic.is_reference() => REFERENCE,
            _ if basic.is_float() => FLOAT,
            _ => INTEGER,
        };
        Self { shape, basic, bounds: Bounds::of(basic), float_limit: float_limit(basic), ..Self::default() }
    }

    pub fn enumeration(ty: Described, form: Form) -> Self {
        let choices = Choices::new(&ty.members, form.has(MW_PARAM_COMBINED));
        let integer = Self { flags: form.flags, ty: Some(ty), ..Self::basic(Basic::I64) };
        match choices.bounds() {
            Some(bounds) => Self { bounds, ..integer },
            None => Self { shape: CHOICE, choices: Some(Rc::new(choices)), ..integer },
        }
    }

    pub fn value(class: &Rc<Class>) -> Self {
        Self { shape: VALUE, tag: class.tag, tag_mask: !TEMPORARY, class: Some(class.clone()), ..Self::default() }
    }

    #[inline(always)]
    pub fn has(&self, flags: u32) -> bool {
        self.flags & flags != 0
    }

    /// Whether it needs no memory besides its slot.
    #[inline(always)]
    pub fn is_scalar(&self) -> bool {
        matches!(self.shape, INTEGER | FLOAT | BOOL | CHOICE | POINTER)
    }

    #[inline(always)]
    pub fn is_optional(&self) -> bool {
        self.has(MW_PARAM_OPTIONAL)
    }

    #[inline(always)]
    pub fn allows_length(&self, len: usize) -> bool {
        [0, len].contains(&((self.flags / MW_PARAM_LENGTH) as usize))
    }

    #[inline(always)]
    pub fn usage(&self) -> Use {
        Form { ty: TypeRef::Basic(self.basic), flags: self.flags }.usage()
    }

    #[inline(always)]
    pub fn is_class_of(&self, instance: Native) -> bool {
        self.class.is_some() && class_tag(instance) == self.tag
    }

    /// Its type and its size, if a list of it is a C array.
    pub fn element(&self) -> Option<(Element, usize)> {
        match (self.shape, &self.class) {
            (VALUE, Some(class)) => Some((Element::Value(class.tag), class.size)),
            (INTEGER | FLOAT | BOOL | POINTER, _) if self.ty.is_none() => {
                Some((Element::Scalar(self.basic), self.basic.size()?))
            }
            _ => None,
        }
    }

    /// What a buffer must hold to be passed for it.
    pub fn buffer_element(&self) -> Option<Element> {
        match (self.shape, &self.item) {
            (BYTES, _) => Some(Element::Scalar(Basic::U8)),
            (LIST, Some(item)) if !self.has(MW_PARAM_VARIADIC) => item.element().map(|(element, _)| element),
            _ => None,
        }
    }
}
