//! One version of one icall, laid out for its bridge.

use std::ops::Deref;
use std::ptr;
use std::rc::Rc;
use std::sync::Arc;

use moonwire_vm::{Bridge, Gate, Native};

use super::class::{Class, Mould, TEMPORARY};
use super::convert::{Bounds, Choices, float_limit};
use super::table::Classes;
use crate::plugins::host::{Context, Outbox};
use crate::plugins::model::{Basic, Icall, Module, Param, Thunk, TypeRef, Use};
use crate::plugins::state::State;

/// How a parameter or result crosses. They are numbers so that a bridge can be made for a list of them.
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
/// An object that the thunk takes over.
pub const CONSUMED: Shape = 8;
/// An enum whose numbers have gaps, or flags. Any other enum is an integer with bounds.
pub const CHOICE: Shape = 9;
/// Only the thorough bridge knows this one.
pub const ARRAY: Shape = 10;
/// In a bridge's list: look at the record.
pub const ANY: Shape = 11;
/// In a bridge's list: there is none in this position.
pub const NONE: Shape = 12;

/// A parameter or a result. Each shape uses some of the members.
#[derive(Clone, Default)]
pub struct Passage {
    pub shape: Shape,
    pub is_optional: bool,
    /// The type of an array's items, unless they have a class.
    pub basic: Basic,
    /// An instance fits if its tag, under the mask, is this one. A temporary does not fit where it would be changed.
    pub tag: u32,
    pub tag_mask: u32,
    pub bounds: Bounds,
    pub float_limit: f64,
    pub choices: Option<Rc<Choices>>,
    pub class: Option<Rc<Class>>,
    /// A copy of the class's, which saves following a pointer.
    pub mould: Option<Mould>,
}

/// A record's parameters or results. The first few are also inside the record, where a bridge reaches them sooner.
pub struct Passages {
    pub first: [Passage; 3],
    all: Box<[Passage]>,
}

impl FromIterator<Passage> for Passages {
    fn from_iter<I: IntoIterator<Item = Passage>>(passages: I) -> Self {
        let all: Box<[_]> = passages.into_iter().collect();
        Self { first: [0, 1, 2].map(|index| all.get(index).cloned().unwrap_or_default()), all }
    }
}

impl Passages {
    /// Whether a call may have so many arguments.
    #[inline(always)]
    pub fn allows(&self, count: usize) -> bool {
        self.all.get(count..).is_some_and(|left_out| left_out.iter().all(|param| param.is_optional))
    }
}

impl Deref for Passages {
    type Target = [Passage];

    fn deref(&self) -> &[Passage] {
        &self.all
    }
}

impl Passage {
    #[inline(always)]
    pub fn is_class_of(&self, instance: Native) -> bool {
        self.class.is_some() && instance.tag() & !TEMPORARY == self.tag
    }

    fn param(param: &Param, module: &Module, binding: &Binding) -> Self {
        let passage = Self::new(param, param.usage, &binding.by_type);
        let Some(ty) = module.enumeration(param.ty) else { return passage };
        let choices = Choices::new(&ty.members, param.is_combined);
        match choices.bounds() {
            Some(bounds) => Self { bounds, ..passage },
            None => Self { shape: CHOICE, choices: Some(Rc::new(choices)), ..passage },
        }
    }

    /// `classes` has an entry for each type of the module. A named type with none is an enum.
    fn new(&Param { ty, is_optional, is_array, .. }: &Param, usage: Use, classes: &[Option<Rc<Class>>]) -> Self {
        let (basic, class) = match ty {
            TypeRef::Basic(basic) => (basic, None),
            TypeRef::Named(index) => (Basic::I64, classes[index].clone()),
        };
        let shape = match (&class, basic) {
            _ if is_array => ARRAY,
            (Some(class), _) if class.is_object && usage == Use::Consumes => CONSUMED,
            (Some(class), _) if class.is_object && usage == Use::Writes => OBJECT_MUT,
            (Some(class), _) if class.is_object => OBJECT,
            (Some(_), _) => VALUE,
            (None, Basic::Bool) => BOOL,
            (None, Basic::Text) => TEXT,
            (None, Basic::Bytes) => BYTES,
            (None, Basic::F32 | Basic::F64) => FLOAT,
            (None, _) => INTEGER,
        };
        let (tag, tag_mask) =
            (class.as_ref().map_or(0, |class| class.tag), if usage == Use::Writes { !0 } else { !TEMPORARY });
        Self {
            shape,
            is_optional,
            tag,
            tag_mask,
            bounds: Bounds::of(basic),
            float_limit: float_limit(basic),
            basic,
            choices: None,
            mould: class.as_ref().map(|class| class.mould),
            class,
        }
    }
}

/// A slot points to a record's gate, and a swap points it to another's.
#[repr(C)]
pub struct Record {
    pub gate: Gate,
    pub thunk: Thunk,
    pub params: Passages,
    pub results: Passages,
    pub context: Context,
    /// The bridge for its signature. The gate's own may check or drop something first.
    pub shaped: Bridge,
    pub state: Option<(Rc<State>, Use)>,
    /// If there are any, the record stands for all of them, and its own icall is the first.
    pub overloads: Box<[Record]>,
    pub module: Arc<Module>,
    pub index: usize,
    /// For error messages. The table outlives every record.
    pub classes: *const Classes,
}

impl Record {
    /// Its gate and its `shaped` are `bridge`, until `shapes` has chosen.
    pub fn new(module: &Arc<Module>, index: usize, binding: &Binding, bridge: Bridge) -> Self {
        let icall = &module.icalls[index];
        Self {
            gate: Gate { bridge },
            thunk: icall.thunk,
            params: icall.params.iter().map(|param| Passage::param(param, module, binding)).collect(),
            results: icall.results.iter().map(|it| Passage::new(it, Use::Reads, &binding.by_type)).collect(),
            context: Context::new(binding.outbox, State::address(binding.state), icall.data),
            shaped: bridge,
            state: binding.state.cloned().zip(icall.state),
            overloads: Box::default(),
            module: module.clone(),
            index,
            classes: binding.classes,
        }
    }

    /// A record that only knows which icall this was, for a `bridge` that says it is gone.
    pub fn tombstone(&self, bridge: Bridge) -> Self {
        let context = Context::new(&self.context.outbox, ptr::null_mut(), ptr::null_mut());
        let (params, results, module) = (Passages::from_iter([]), Passages::from_iter([]), self.module.clone());
        Self {
            gate: Gate { bridge },
            params,
            results,
            context,
            state: None,
            overloads: Box::default(),
            module,
            ..*self
        }
    }

    pub fn icall(&self) -> &Icall {
        &self.module.icalls[self.index]
    }
}

/// What the records of one version share.
pub struct Binding<'a> {
    pub by_type: Vec<Option<Rc<Class>>>,
    pub state: Option<&'a Rc<State>>,
    pub outbox: &'a Rc<Outbox>,
    pub classes: &'a Classes,
}
