//! An invoke site whose signature is known only at run time.

use std::rc::Rc;

use moonwire_plugin::abi::*;
use moonwire_vm::{ScriptError, Slot};

use crate::bridge::{Passage, mismatch, scalars};
use crate::core::no_function;
use crate::model::ids;
use crate::plugins::context::with_traceback;
use crate::runtime::Runtime;
use crate::services::{Arguments, HOST, callback, owners};
use crate::site::Target;

type Outcome = Result<(), Box<ScriptError>>;

const MOST_QUICK: usize = 8;

/// A signature of a few numbers and at most one result that needs no memory.
struct Quick {
    are_floats: [bool; MOST_QUICK],
    result: Option<Passage>,
}

/// See the module.
pub struct DynamicSite {
    target: Rc<Target>,
    quick: Option<Quick>,
    params: Box<[mw_value]>,
    results: Box<[mw_value]>,
    runtime: mw_runtime,
}

impl DynamicSite {
    /// Only the types of the parameters and the results count.
    pub fn new(
        runtime: &Runtime,
        [module, function]: [&str; 2],
        [params, results]: [&[mw_value]; 2],
    ) -> Result<Self, ScriptError> {
        let refuse = |fault: String| ScriptError::new(format!("{module}.{function}: {fault}"));
        if params.len() > MW_MAX_PARAMS || results.len() > MW_MAX_RESULTS {
            return Err(refuse(format!("a site has at most {MW_MAX_PARAMS} parameters and {MW_MAX_RESULTS} results")));
        }
        for (list, kind) in [(params, "parameter"), (results, "result")] {
            for (index, value) in list.iter().enumerate() {
                ids::form_of(value, kind == "parameter")
                    .map_err(|fault| refuse(format!("{kind} {}: {fault}", index + 1)))?;
            }
        }
        let target = runtime.core.target(module, function)?.ok_or_else(|| no_function(module, function))?;
        let session = runtime.core.session()?;
        let scalar =
            |result| session.dispatch.realm.simple_passage(result).filter(|passage| passage.is_scalar()).cloned();
        let is_number = |param: &mw_value| matches!((param.basic, param.flags), (MW_TYPE_I8..=MW_TYPE_F64, 0));
        let is_quick = params.len() <= MOST_QUICK
            && params.iter().all(is_number)
            && results.len() <= 1
            && results.iter().all(|it| scalar(it).is_some());
        let are_floats = std::array::from_fn(|index| params.get(index).is_some_and(|param| param.basic >= MW_TYPE_F32));
        let quick = is_quick.then(|| Quick { are_floats, result: results.first().and_then(scalar) });
        Ok(Self { target, quick, params: params.into(), results: results.into(), runtime: runtime.id() })
    }

    #[cold]
    fn refuse(&self, fault: &str) -> Box<ScriptError> {
        Box::new(ScriptError::new(format!("{}.{}: {fault}", self.target.module, self.target.function)))
    }

    #[inline(always)]
    fn expect_slots(&self, args: *const mw_slot, results: *mut mw_slot) -> Outcome {
        let is_missing = (args.is_null() && !self.params.is_empty()) || (results.is_null() && !self.results.is_empty());
        if is_missing { Err(self.refuse("the pointer to its arguments or its results is null")) } else { Ok(()) }
    }

    /// # Safety
    /// `slot` can be written.
    #[inline(always)]
    unsafe fn read(&self, passage: &Passage, value: &Slot, slot: *mut mw_slot) -> Outcome {
        #[cold]
        fn misfit(site: &DynamicSite, passage: &Passage, value: &Slot) -> Box<ScriptError> {
            site.refuse(&format!("result 1 {}", mismatch::wrong_type(None, passage, Some(value))))
        }
        // SAFETY: by the contract.
        unsafe { scalars::take_number_first(passage, value, slot) }.ok_or_else(|| misfit(self, passage, value))
    }

    /// # Safety
    /// There is a slot for each parameter, filled as its type says, and one for each result.
    #[inline(always)]
    pub unsafe fn call(&self, args: *const mw_slot, results: *mut mw_slot) -> Outcome {
        self.expect_slots(args, results)?;
        // SAFETY: by the contract.
        unsafe {
            let Some(Quick { are_floats, result }) = &self.quick else { return self.call_any(args, results) };
            self.target.callee.call(
                self.params.len(),
                self.results.len(),
                |pusher| {
                    pusher.fill(|index, slot| slot.set_number((*args.add(index)).i, are_floats[index % MOST_QUICK]))
                },
                |slots| {
                    result
                        .as_ref()
                        .zip(slots.first())
                        .map_or(Ok(()), |(passage, value)| self.read(passage, value, results))
                },
            )
        }
    }

    /// # Safety
    /// As [`Self::call`].
    #[inline(never)]
    unsafe fn call_any(&self, args: *const mw_slot, results: *mut mw_slot) -> Outcome {
        let blank = mw_value { basic: MW_TYPE_NAMED, flags: 0, type_id: std::ptr::null(), slot: scalars::BLANK };
        let (mut given, mut wanted) = ([blank; MW_MAX_PARAMS], [blank; MW_MAX_RESULTS]);
        let (given, wanted) = (&mut given[..self.params.len()], &mut wanted[..self.results.len()]);
        wanted.copy_from_slice(&self.results);
        // SAFETY: by the contract, and the site keeps its function.
        unsafe {
            (0..given.len()).for_each(|index| given[index] = mw_value { slot: *args.add(index), ..self.params[index] });
            let (args, Target { module, function, callee }) = (&mut Arguments::new(&HOST, given), &*self.target);
            let (code, dispatch) = (callee.function()?.into(), owners::find(self.runtime).map_err(ScriptError::new)?);
            callback::call(&dispatch.realm, [&code], &[], args, wanted, &format_args!("{module}.{function}"))
                .map_err(with_traceback)?;
            wanted.iter().enumerate().for_each(|(index, result)| *results.add(index) = result.slot);
        }
        Ok(())
    }

    /// Makes `count` calls under one protected call, and counts those that have succeeded in `done`.
    ///
    /// # Safety
    /// As [`Self::call`], for each call in turn.
    pub unsafe fn batch(&self, count: usize, args: *const mw_slot, results: *mut mw_slot, done: &mut usize) -> Outcome {
        if count == 0 {
            return Ok(());
        }
        self.expect_slots(args, results)?;
        let dispatch = owners::find(self.runtime).map_err(ScriptError::new)?;
        let (realm, (arity, wanted)) = (&dispatch.realm, (self.params.len(), self.results.len()));
        let passages =
            self.results.iter().map(|result| realm.simple_passage(result).filter(|passage| passage.is_scalar()));
        let passages: Vec<_> = passages
            .collect::<Option<_>>()
            .ok_or_else(|| self.refuse("the results of a batch are numbers, bools or pointers"))?;
        // SAFETY: by the contract, and `call_each` has made room.
        unsafe {
            let push = |thread: moonwire_vm::Thread, call: usize| {
                let args = args.wrapping_add(call * arity);
                if let Some(Quick { are_floats, .. }) = &self.quick {
                    (0..arity).for_each(|index| {
                        thread.push().set_number((*args.add(index)).i, are_floats[index % MOST_QUICK])
                    });
                    return Ok(());
                }
                self.params.iter().enumerate().try_for_each(|(index, param)| {
                    let pushed = callback::push(
                        realm,
                        thread,
                        &mut Arguments::new(&HOST, &[mw_value { slot: *args.add(index), ..*param }]),
                    );
                    pushed.map_err(|cause| self.refuse(&format!("argument {} cannot be given: {cause}", index + 1)))
                })
            };
            let read = |slots: &[Slot], call: usize| {
                let mut pairs = passages.iter().zip(slots).enumerate();
                pairs.try_for_each(|(index, (passage, value))| {
                    self.read(passage, value, results.add(call * wanted + index))
                })
            };
            self.target.callee.call_each((count, done), (arity, wanted), push, read)
        }
    }
}
