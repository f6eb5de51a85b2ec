//! The arguments of one of the host's functions. The objects among those that never reach Lua are dropped.

use std::sync::Arc;

use moonwire_plugin::abi::*;

use crate::model::{Form, Module, TypeKind, ids};
use crate::plugins::context::{Caller, Context, items};
use crate::plugins::memory::Block;

pub struct Arguments<'a> {
    /// Those that nothing has taken yet.
    pub rest: &'a [mw_value],
    host: &'static mw_host,
}

impl<'a> Arguments<'a> {
    /// # Safety
    /// Each is filled as it says.
    #[inline(always)]
    pub unsafe fn new(host: &'static mw_host, rest: &'a [mw_value]) -> Self {
        Self { rest, host }
    }

    #[cold]
    fn discard(&self) {
        for value in self.rest.iter().filter(|value| value.basic == MW_TYPE_NAMED) {
            if let Ok((module, form)) = ids::form_of(value, true) {
                // SAFETY: by the contract of `new`.
                unsafe { drop_objects(&Context::bare(&Caller::new(self.host, 0)), &module, form, &value.slot) };
            }
        }
    }
}

impl Drop for Arguments<'_> {
    #[inline(always)]
    fn drop(&mut self) {
        if !self.rest.is_empty() {
            self.discard();
        }
    }
}

/// # Safety
/// The slot is filled as the form says, and its objects are not used again.
unsafe fn drop_objects(context: &Context, module: &Arc<Module>, form: Form, slot: &mw_slot) {
    let Some(ty) = module.named(form.ty).filter(|ty| matches!(ty.kind, TypeKind::Object | TypeKind::Record)) else {
        return;
    };
    // SAFETY: by the contract. An object may be unaligned, so it is dropped in a copy.
    unsafe {
        match (form.item(), ty.drop.zip(Block::new(ty.size, ty.align))) {
            _ if form.has(MW_PARAM_HANDLE | MW_PARAM_EXTERNAL)
                || (form.has(MW_PARAM_OPTIONAL) && slot.words[1] == MW_ABSENT) => {}
            (Some(item), _) if form.has(MW_PARAM_MAP) => {
                items::<[mw_slot; 2]>(slot.items)
                    .iter()
                    .for_each(|[_, value]| drop_objects(context, module, item, value));
            }
            (Some(item), _) => items(slot.items).iter().for_each(|value| drop_objects(context, module, item, value)),
            _ if ty.kind == TypeKind::Record => {
                let slots = items(mw_span { ptr: slot.p.cast(), len: ty.fields.len() });
                ty.fields
                    .iter()
                    .zip(slots)
                    .for_each(|(field, value)| drop_objects(context, module, field.form(), value));
            }
            (None, Some((drop, copy))) => {
                copy.start().copy_from_nonoverlapping(slot.p.cast(), ty.size);
                context
                    .call_on(drop, copy.start())
                    .unwrap_or_else(|error| log::error!("dropping a {} failed: {error}", ty.full_name));
            }
            (None, None) => {}
        }
    }
}
