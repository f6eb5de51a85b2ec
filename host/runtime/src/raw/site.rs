//! An invoke site whose signature is known only at run time.

use std::rc::Rc;

use moonwire_plugin::abi::*;
use moonwire_vm::{Height, Number, ScriptError, Slot, Thread};

use crate::bridge::passage::{FLOAT, INTEGER, Passage, Shape};
use crate::bridge::{mismatch, scalars};
use crate::core::no_function;
use crate::model::ids;
use crate::plugins::context::with_traceback;
use crate::runtime::Runtime;
use crate::services::{Arguments, HOST, callback, owners};
use crate::site::Target;

type Outcome = Result<(), Box<ScriptError>>;

const MOST_QUICK: usize = 8;

/// An arity that is read from the site.
const ANY_ARITY: usize = usize::MAX;
/// In place of a result's shape: there is none, it is another scalar, or the signature is not quick.
const NO_RESULT: Shape = Shape::MAX;
const SCALAR: Shape = Shape::MAX - 1;
const SLOW: Shape = Shape::MAX - 2;

/// Code that is compiled for each form of signature, so that a call tests nothing but its values.
pub trait ForSignature {
    /// A function pointer.
    type Code;
    /// The code that passes these constants to [`DynamicSite::call`].
    fn code<const ARITY: usize, const RESULT: Shape>() -> Self::Code;
}

#[cold]
fn rarely() {}

/// See the module.
pub struct DynamicSite {
    target: Rc<Target>,
    /// A few numbers, and at most one result that needs no memory.
    is_quick: bool,
    numbers: [Number; MOST_QUICK],
    /// Of the first results, for as long as they need no memory.
    scalars: Box<[Passage]>,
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
        let scalars: Box<[_]> = results.iter().map_while(scalar).collect();
        let is_quick =
            params.len() <= MOST_QUICK && params.iter().all(is_number) && results.len() <= scalars.len().min(1);
        let is_float = |index: usize| params.get(index).is_some_and(|param| param.basic >= MW_TYPE_F32);
        let numbers = std::array::from_fn(|index| if is_float(index) { Number::Float } else { Number::Integer });
        Ok(Self {
            target,
            is_quick,
            numbers,
            scalars,
            params: params.into(),
            results: results.into(),
            runtime: runtime.id(),
        })
    }

    /// Chooses the code for this site's signature.
    pub fn choose<F: ForSignature>(&self) -> F::Code {
        fn by_result<F: ForSignature, const ARITY: usize>(result: Option<&Passage>) -> F::Code {
            match result.map(|passage| passage.shape) {
                None => F::code::<ARITY, NO_RESULT>(),
                Some(INTEGER) => F::code::<ARITY, INTEGER>(),
                Some(FLOAT) => F::code::<ARITY, FLOAT>(),
                Some(_) => F::code::<ARITY, SCALAR>(),
            }
        }
        let by_result = match self.params.len() {
            _ if !self.is_quick => return F::code::<ANY_ARITY, SLOW>(),
            0 => by_result::<F, 0>,
            1 => by_result::<F, 1>,
            2 => by_result::<F, 2>,
            3 => by_result::<F, 3>,
            _ => by_result::<F, ANY_ARITY>,
        };
        by_result(self.scalars.first())
    }

    #[cold]
    fn refuse(&self, fault: &str) -> Box<ScriptError> {
        Box::new(ScriptError::new(format!("{}.{}: {fault}", self.target.module, self.target.function)))
    }

    /// The realm remembers the error's value, for a thunk that passes it on.
    ///
    /// # Safety
    /// A call from `base` has just failed.
    #[cold]
    #[inline(never)]
    unsafe fn failed(&self, thread: Thread, base: Height) -> Box<ScriptError> {
        // SAFETY: by the contract.
        let message =
            owners::find(self.runtime).map(|dispatch| unsafe { callback::note_error(&dispatch.realm, thread, base) });
        Box::new(message.map_or_else(ScriptError::new, with_traceback))
    }

    /// How many parameters and results there are.
    #[inline(always)]
    fn counts<const ARITY: usize, const RESULT: Shape>(&self) -> (usize, usize) {
        let arity = if ARITY == ANY_ARITY { self.params.len() } else { ARITY };
        (arity, if RESULT == SLOW { self.results.len() } else { (RESULT != NO_RESULT).into() })
    }

    #[inline(always)]
    fn has_slots((arity, wanted): (usize, usize), args: *const mw_slot, results: *mut mw_slot) -> bool {
        (!args.is_null() || arity == 0) && (!results.is_null() || wanted == 0)
    }

    fn expect_slots(&self, args: *const mw_slot, results: *mut mw_slot) -> Outcome {
        let has_slots = Self::has_slots((self.params.len(), self.results.len()), args, results);
        has_slots.then_some(()).ok_or_else(|| self.refuse("the pointer to its arguments or its results is null"))
    }

    /// # Safety
    /// There is one of `scalars`, and a slot of `results` to write, for each value.
    #[inline(always)]
    unsafe fn read<const RESULT: Shape>(&self, values: &[Slot], results: *mut mw_slot) -> Outcome {
        #[cold]
        fn misfit(site: &DynamicSite, index: usize, value: &Slot) -> Box<ScriptError> {
            site.refuse(&format!(
                "result {} {}",
                index + 1,
                mismatch::wrong_type(None, &site.scalars[index], Some(value))
            ))
        }
        values.iter().enumerate().try_for_each(|(index, value)| {
            // SAFETY: by the contract.
            let taken = unsafe {
                let passage = self.scalars.get_unchecked(index);
                let shape = if matches!(RESULT, INTEGER | FLOAT) { RESULT } else { passage.shape };
                scalars::take(shape, passage, value, results.add(index))
            };
            taken.ok_or_else(|| misfit(self, index, value))
        })
    }

    /// # Safety
    /// The constants are those of [`Self::choose`]. There is a slot for each parameter, filled as its type says, and one
    /// for each result.
    #[inline(always)]
    pub unsafe fn call<const ARITY: usize, const RESULT: Shape>(
        &self,
        args: *const mw_slot,
        results: *mut mw_slot,
    ) -> Outcome {
        let (arity, wanted) = self.counts::<ARITY, RESULT>();
        // SAFETY: by the contract.
        unsafe {
            if RESULT == SLOW {
                return self.call_any(args, results);
            }
            if !Self::has_slots((arity, wanted), args, results) || !self.target.callee.is_ready_for(arity.max(wanted)) {
                rarely();
                return self.call_any(args, results);
            }
            let push = |slots: &mut [Slot]| self.write_numbers(slots, args);
            self.target.callee.call_with_room(
                arity,
                wanted,
                push,
                |values| self.read::<RESULT>(values, results),
                |thread, base| self.failed(thread, base),
            )
        }
    }

    /// # Safety
    /// The signature is quick, and there is a slot of `args` for each of `slots`.
    #[inline(always)]
    unsafe fn write_numbers(&self, slots: &mut [Slot], args: *const mw_slot) {
        for (index, slot) in slots.iter_mut().enumerate() {
            // SAFETY: by the contract.
            slot.set_number(unsafe { (*args.add(index)).i }, self.numbers[index % MOST_QUICK]);
        }
    }

    /// # Safety
    /// The slots are as for [`Self::call`].
    #[inline(never)]
    unsafe fn call_any(&self, args: *const mw_slot, results: *mut mw_slot) -> Outcome {
        self.expect_slots(args, results)?;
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
    /// The constants are those of [`Self::choose`]. The slots are as for [`Self::call`], for each call in turn.
    #[inline(always)]
    pub unsafe fn batch<const ARITY: usize, const RESULT: Shape>(
        &self,
        count: usize,
        mut args: *const mw_slot,
        mut results: *mut mw_slot,
        done: &mut usize,
    ) -> Outcome {
        if count == 0 {
            return Ok(());
        }
        self.expect_slots(args, results)?;
        if self.scalars.len() < self.results.len() {
            return Err(self.refuse("the results of a batch are numbers, bools or pointers"));
        }
        let dispatch = owners::find(self.runtime).map_err(ScriptError::new)?;
        let realm = &dispatch.realm;
        // SAFETY: by the contract, and `call_each` has made room.
        unsafe {
            let push = move |thread: Thread| {
                let (own, arity) = (args, self.counts::<ARITY, RESULT>().0);
                args = args.wrapping_add(arity);
                if RESULT != SLOW {
                    self.write_numbers(thread.push_many(arity), own);
                    return Ok(());
                }
                self.params.iter().enumerate().try_for_each(|(index, param)| {
                    let value = [mw_value { slot: *own.add(index), ..*param }];
                    let pushed = callback::push(realm, thread, &mut Arguments::new(&HOST, &value));
                    pushed.map_err(|cause| self.refuse(&format!("argument {} cannot be given: {cause}", index + 1)))
                })
            };
            let read = move |first| {
                let (own, wanted) = (results, self.counts::<ARITY, RESULT>().1);
                results = results.wrapping_add(wanted);
                self.read::<RESULT>(std::slice::from_raw_parts(first, wanted), own)
            };
            let (succeeded, outcome) =
                self.target.callee.call_each(count, self.counts::<ARITY, RESULT>(), push, read, |thread, base| {
                    self.failed(thread, base)
                });
            *done = succeeded;
            outcome
        }
    }
}
