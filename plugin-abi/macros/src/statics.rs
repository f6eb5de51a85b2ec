//! Rejects statics that hold state, which each reload would silently reset.

use syn::visit::{self, Visit};
use syn::{Ident, ItemMod, ItemStatic, Macro, StaticMutability};

use crate::attributes;

const ADVICE: &str = "a mutable static starts afresh at each reload: \
                      keep this in a `#[moonwire(state)]` struct, and take that as a `&mut` parameter";

pub fn check(module: &ItemMod) -> syn::Result<()> {
    let mut finder = Finder(Ok(()));
    finder.visit_item_mod(module);
    finder.0
}

struct Finder(syn::Result<()>);

impl Visit<'_> for Finder {
    fn visit_item_mod(&mut self, item: &ItemMod) {
        if !attributes::lists(&item.attrs, "cfg", "test") {
            visit::visit_item_mod(self, item);
        }
    }

    fn visit_item_static(&mut self, item: &ItemStatic) {
        let mut interior = InteriorMutability(false);
        interior.visit_type(&item.ty);
        if interior.0 || matches!(item.mutability, StaticMutability::Mut(_)) {
            self.0 = Err(syn::Error::new(item.ident.span(), ADVICE));
        }
        visit::visit_item_static(self, item);
    }

    fn visit_macro(&mut self, call: &Macro) {
        if call.path.segments.last().is_some_and(|name| name.ident == "thread_local") {
            self.0 = Err(syn::Error::new_spanned(&call.path, ADVICE));
        }
    }
}

struct InteriorMutability(bool);

impl Visit<'_> for InteriorMutability {
    fn visit_ident(&mut self, ident: &Ident) {
        let name = ident.to_string();
        self.0 |= name.starts_with("Atomic") || name == "Mutex" || name == "RwLock";
    }
}
