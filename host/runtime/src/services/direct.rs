//! Calls to thread-safe icalls, from any thread and with no Lua.

use std::cell::Cell;
use std::rc::Rc;
use std::sync::Arc;

use moonwire_plugin::abi::*;
use moonwire_vm::Slot;

use super::owners;
use crate::bridge::Passage;
use crate::bridge::scalars::{self, ABSENT, BLANK};
use crate::model::{Basic, Described, Form, Icall, LISTS, Module, TypeKind, TypeRef, Use, ids, layout};
use crate::plugins::catalog::Plugin;
use crate::plugins::context::{Caller, Context, items};
use crate::plugins::memory::Scratch;
use crate::plugins::port;
use crate::plugins::state::{State, Unshared};

thread_local! {
    /// That of the last call, whose results are in its scratch memory.
    static LAST: Cell<Option<Rc<Caller>>> = const { Cell::new(None) };
}

/// A form, and the module whose types it refers to.
type Side<'a> = (&'a Arc<Module>, Form);

/// That of a number, a bool, a pointer or an enum.
fn scalar((module, form): Side) -> Option<Passage> {
    let passage = match form.ty {
        TypeRef::Basic(basic) => Passage::basic(basic),
        TypeRef::Named(index) if module.types[index].kind == TypeKind::Enum => {
            Passage::enumeration(Described::new(module, index), form)
        }
        TypeRef::Named(_) => return None,
    };
    Some(passage).filter(|passage| passage.is_scalar() && form.item().is_none())
}

/// Copies a slot into another form, by Lua's rules, and says whether a number has changed between integer and float.
///
/// # Safety
/// The slot is filled as `from` says, if there is one.
unsafe fn convert(from: Option<(Side, &mw_slot)>, to: Side, scratch: &Scratch) -> Option<(mw_slot, bool)> {
    // SAFETY: by the contract.
    unsafe {
        let Some((from, slot)) =
            from.filter(|((_, form), slot)| !form.has(MW_PARAM_OPTIONAL) || slot.words[1] != MW_ABSENT)
        else {
            return to.1.has(MW_PARAM_OPTIONAL).then_some((ABSENT, false));
        };
        if let Some((given, wanted)) = scalar(from).zip(scalar(to)) {
            let (mut value, mut converted) = (Slot::NIL, BLANK);
            scalars::give(given.shape, slot, &mut value)
                .and_then(|()| scalars::take(wanted.shape, &wanted, &value, &mut converted))?;
            return Some((converted, scalars::converts(wanted.shape, &value)));
        }
        let is_string =
            |(_, form): Side| matches!(form.ty, TypeRef::Basic(Basic::Text | Basic::Bytes)) && form.item().is_none();
        let (len, stride) = if is_string(from) && is_string(to) {
            (to.1.ty == TypeRef::Basic(Basic::Bytes) || str::from_utf8(items(slot.text)).is_ok())
                .then_some((slot.text.len, 1))?
        } else {
            let [given, wanted] = [from, to].map(|(module, form)| {
                (module.named(form.ty).map(|ty| &ty.full_name), form.has(LISTS), form.has(MW_PARAM_MAP))
            });
            let length = (to.1.flags / MW_PARAM_LENGTH) as usize;
            (given == wanted
                && (length == 0 || length == slot.items.len)
                && !given.2
                && layout::compare(from.0, from.1.ty, to.0, to.1.ty).is_ok())
            .then_some(())?;
            (if to.1.has(LISTS) { slot.items.len } else { 1 }, to.0.plain_size(to.1.ty)?)
        };
        let copy = scratch.copy(items(mw_span { ptr: slot.p.cast(), len: len * stride }))?;
        Some((mw_slot { items: mw_span { ptr: copy.cast(), len } }, false))
    }
}

/// The overload that fits best, and its arguments.
///
/// # Safety
/// Each argument is filled as it says.
unsafe fn choose<'a>(
    module: &'a Arc<Module>,
    name: &str,
    args: &[mw_value],
    scratch: &Scratch,
) -> Result<(&'a Icall, Vec<mw_slot>), String> {
    let unknown = "there is no such thread-safe icall, and only those can be called from this thread";
    let overloads = module.thread_safe.get(name).ok_or(unknown)?.iter().map(|index| &module.icalls[*index]);
    let is_nil = |arg: &mw_value| arg.basic == MW_TYPE_NAMED && arg.type_id.is_null();
    let forms = args
        .iter()
        .map(|arg| (!is_nil(arg)).then(|| ids::form_of(arg, true)).transpose())
        .collect::<Result<Vec<_>, _>>()?;
    let fit = |icall: &'a Icall| {
        let converted = icall.params.iter().enumerate().map(|(index, param)| {
            let given =
                forms.get(index).and_then(Option::as_ref).map(|(module, form)| ((module, *form), &args[index].slot));
            // SAFETY: by the contract.
            unsafe { convert(given, (module, param.form), scratch) }
        });
        let (slots, changes): (Vec<_>, Vec<bool>) =
            converted.collect::<Option<_>>().filter(|_| args.len() <= icall.params.len())?;
        Some((changes.into_iter().filter(|changed| *changed).count(), icall, slots))
    };
    let best =
        overloads.clone().filter_map(fit).min_by_key(|(changes, ..)| *changes).map(|(_, icall, slots)| (icall, slots));
    best.ok_or_else(|| {
        format!(
            "the arguments do not fit {}",
            overloads.map(|icall| module.overload_name(icall)).collect::<Vec<_>>().join(" or ")
        )
    })
}

/// # Safety
/// The arguments are those of the icall, and nothing writes its state meanwhile.
unsafe fn run(
    plugin: &Plugin,
    icall: &Icall,
    caller: &Rc<Caller>,
    args: &[mw_slot],
    results: &mut [mw_value],
) -> Result<(), String> {
    let (module, mut slots) = (&plugin.module, [BLANK; MW_MAX_RESULTS]);
    for (result, slot) in icall.results.iter().zip(&mut slots) {
        if let Some(value) =
            module.named(result.form.ty).filter(|ty| ty.kind == TypeKind::Value && result.form.item().is_none())
        {
            slot.p = caller.scratch.take(value.size).ok_or("not enough memory")?.cast();
        }
    }
    // SAFETY: by the contract, and a thunk that succeeds has written its results.
    unsafe {
        Context::new(caller, State::address(plugin.state.as_ref()), icall.data).call(icall.thunk, args, &mut slots)?;
        for (index, wanted) in results.iter_mut().enumerate() {
            let ((types, form), given) = (ids::form_of(wanted, false)?, icall.results.get(index));
            let converted =
                convert(given.map(|given| ((module, given.form), &slots[index])), (&types, form), &caller.scratch);
            wanted.slot =
                converted.ok_or_else(|| format!("result {} does not fit {}", index + 1, types.type_name(form.ty)))?.0;
        }
    }
    Ok(())
}

/// The runtime's own thread borrows the state too, so that a call beneath this one fails instead of waiting for it.
fn share<R>(state: &State, runtime: mw_runtime, body: impl FnOnce() -> R) -> Result<R, Unshared> {
    if !owners::has_had(runtime) {
        return state.share(body);
    }
    state.lend(Use::Reads, || state.share(body)).unwrap_or(Err(if state.borrow.has_ended() {
        Unshared::Closed
    } else {
        Unshared::Busy
    }))
}

/// Calls an icall of this very version. `Ok(false)` if its state has been migrated or dropped, and nothing was called.
///
/// # Safety
/// Each argument is filled as it says, and `host` is the host's table.
pub unsafe fn call(
    host: &'static mw_host,
    plugin: &Plugin,
    name: &str,
    args: &[mw_value],
    results: &mut [mw_value],
) -> Result<bool, String> {
    let reused = LAST.try_with(Cell::take).ok().flatten().filter(|last| last.runtime == plugin.runtime);
    let caller = reused.unwrap_or_else(|| Caller::new(host, plugin.runtime));
    caller.scratch.release(0);
    // SAFETY: by the contract, and the state is shared for the call.
    let outcome = unsafe {
        choose(&plugin.module, name, args, &caller.scratch).and_then(|(icall, args)| {
            let mut run = || run(plugin, icall, &caller, &args, results).map(|()| true);
            match plugin.state.as_ref().filter(|_| icall.state.is_some()) {
                _ if plugin.is_disabled() => Err("the plugin's file was deleted".to_owned()),
                Some(state) => share(state, plugin.runtime, run).unwrap_or_else(|unshared| match unshared {
                    Unshared::Closed => Ok(false),
                    Unshared::Busy => {
                        Err("the runtime's thread keeps the plugin's state, and may be waiting for this one".to_owned())
                    }
                }),
                None => run(),
            }
        })
    };
    _ = LAST.try_with(|last| last.set(Some(caller)));
    outcome.map_err(|cause| format!("{}.{name}: {cause}", plugin.name()))
}

/// Calls the running version, or the one that takes its place meanwhile.
///
/// # Safety
/// As [`call`].
pub unsafe fn call_running(
    host: &'static mw_host,
    runtime: mw_runtime,
    (module, name): (&str, &str),
    args: &[mw_value],
    results: &mut [mw_value],
) -> Result<(), String> {
    loop {
        let catalog = port::catalog(runtime).ok_or("the runtime has closed")?;
        let plugins = Some(catalog.snapshot()).filter(|plugins| plugins.contains_key(module)).unwrap_or_else(|| {
            drop(catalog.swapping.try_lock_for(State::PATIENCE));
            catalog.snapshot()
        });
        let missing =
            || format!("there is no plugin {module}, and only its thread-safe icalls can be called from this thread");
        // SAFETY: by the contract.
        if unsafe { call(host, plugins.get(module).ok_or_else(missing)?, name, args, results) }? {
            return Ok(());
        }
    }
}
