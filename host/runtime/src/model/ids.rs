//! Finds a type by the address that stands for it in its library. Libraries are never unloaded, so none goes stale.

use std::collections::BTreeMap;
use std::sync::Arc;

use moonwire_plugin::abi::*;
use parking_lot::RwLock;

use super::basic::Basic;
use super::check::check_form;
use super::module::{Described, Form, Module, TypeKind, TypeRef};

static TYPES: RwLock<BTreeMap<usize, Described>> = RwLock::new(BTreeMap::new());

pub(super) fn note(module: &Arc<Module>) {
    let crossing =
        module.types.iter().enumerate().filter(|(_, ty)| !matches!(ty.kind, TypeKind::Internal | TypeKind::Opaque));
    TYPES.write().extend(crossing.map(|(index, ty)| (ty.id, Described::new(module, index))));
}

pub fn find(id: usize) -> Result<Described, String> {
    let unknown = || "its type is not among those that the plugin describes; name it in a signature".to_owned();
    TYPES.read().get(&id).cloned().ok_or_else(unknown)
}

/// The checked form of an argument or a result of one of the host's functions, with the module that it refers to.
pub fn form_of(value: &mw_value, is_for_lua: bool) -> Result<(Arc<Module>, Form), String> {
    let (module, ty) = match value.basic.checked_sub(1) {
        Some(index) => {
            (Arc::default(), TypeRef::Basic(*Basic::ALL.get(index as usize).ok_or("its type has no valid number")?))
        }
        None => find(value.type_id.addr()).map(|ty| (ty.module, TypeRef::Named(ty.index)))?,
    };
    let form = Form { ty, flags: value.flags };
    check_form(&module, form, is_for_lua, true).map(|()| (module, form))
}
