//! One version of one icall, laid out for its bridge.

use std::convert::Infallible;
use std::ops::Deref;
use std::rc::Rc;
use std::sync::Arc;

use moonwire_plugin::abi::{MW_PARAM_CONSUMED, MW_PARAM_MUTABLE, MW_PARAM_OPTIONAL, MW_PARAM_VARIADIC};
use moonwire_vm::{Bridge, Gate};

use super::class::Class;
use super::passage::Passage;
use super::realm::Realm;
use crate::model::{Form, Icall, Module, Param, Thunk, Use};
use crate::plugins::context::Context;
use crate::plugins::state::State;

/// A record's parameters or results. The first few are also inside the record, where a bridge reaches them sooner.
pub struct Passages<const FIRST: usize> {
    pub first: [Passage; FIRST],
    all: Box<[Passage]>,
}

impl<const FIRST: usize> FromIterator<Passage> for Passages<FIRST> {
    fn from_iter<I: IntoIterator<Item = Passage>>(passages: I) -> Self {
        let all: Box<[_]> = passages.into_iter().collect();
        Self { first: std::array::from_fn(|index| all.get(index).cloned().unwrap_or_default()), all }
    }
}

impl<const FIRST: usize> Passages<FIRST> {
    /// Whether a call may have so many arguments.
    #[inline(always)]
    pub fn allows(&self, count: usize) -> bool {
        match self.all.get(count..) {
            Some(left_out) => left_out.iter().all(|param| param.has(MW_PARAM_OPTIONAL | MW_PARAM_VARIADIC)),
            None => self.all.last().is_some_and(|last| last.has(MW_PARAM_VARIADIC)),
        }
    }
}

impl<const FIRST: usize> Deref for Passages<FIRST> {
    type Target = [Passage];

    fn deref(&self) -> &[Passage] {
        &self.all
    }
}

/// A slot points to a record's gate, and a swap points it to another's.
#[repr(C)]
pub struct Record {
    pub gate: Gate,
    pub thunk: Thunk,
    pub params: Passages<3>,
    pub results: Passages<1>,
    pub context: Context,
    /// The bridge for its signature. The gate's own may check or drop something first.
    pub shaped: Bridge,
    pub state: Option<(Arc<State>, Use)>,
    /// If there are any, the record stands for all of them, and its own icall is the first.
    pub overloads: Box<[Record]>,
    pub module: Arc<Module>,
    pub index: usize,
    pub realm: *const Realm,
}

impl Record {
    /// Its gate and its `shaped` are `bridge`, until `shapes` has chosen.
    pub fn new(binding: &Binding, index: usize, bridge: Bridge) -> Self {
        let (module, icall) = (binding.module, &binding.module.icalls[index]);
        let class_of = |index: usize| Ok::<_, Infallible>(binding.by_type[index].clone().expect("each class is bound"));
        let passage = |Param { form, .. }: &Param, ignored: u32| {
            let Ok(passage) = Passage::new(module, Form { flags: form.flags & !ignored, ..*form }, &class_of);
            passage
        };
        Self {
            gate: Gate { bridge },
            thunk: icall.thunk,
            params: icall.params.iter().map(|param| passage(param, 0)).collect(),
            results: icall.results.iter().map(|result| passage(result, MW_PARAM_MUTABLE | MW_PARAM_CONSUMED)).collect(),
            context: Context::new(&binding.realm.caller, State::address(binding.state), icall.data),
            shaped: bridge,
            state: binding.state.cloned().zip(icall.state),
            overloads: Box::default(),
            module: module.clone(),
            index,
            realm: binding.realm,
        }
    }

    /// A record that only knows which icall this was, for a `bridge` that says it is gone.
    pub fn tombstone(&self, bridge: Bridge) -> Self {
        let (context, module) = (Context::bare(&self.context.caller), self.module.clone());
        let (params, results) = (Passages::from_iter([]), Passages::from_iter([]));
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

    pub fn name(&self) -> String {
        self.module.lua_name(self.icall())
    }

    #[inline(always)]
    pub fn realm(&self) -> &Realm {
        // SAFETY: the realm outlives every record.
        unsafe { &*self.realm }
    }
}

/// What the records of one version share.
pub struct Binding<'a> {
    pub module: &'a Arc<Module>,
    /// For each of the module's types, its class if it has one.
    pub by_type: Vec<Option<Rc<Class>>>,
    pub state: Option<&'a Arc<State>>,
    pub realm: &'a Realm,
}
