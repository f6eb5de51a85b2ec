//! Describes icalls and fields by their Rust types.

use crate::abi::*;
use crate::describe::{Description, FieldInfo, Icall};
use crate::form::Form;
use crate::marshal::{Object, Param, Return};

impl Icall {
    /// Adds the results of a function that returns a `T`.
    pub fn give<T: Return>(&mut self, description: &mut Description) {
        let mut forms = Vec::new();
        T::describe(&mut forms);
        self.results.extend(forms.iter().map(|form| form.describe(description, "")));
        self.flags |= if T::WAITS { MW_ICALL_WAITS } else { 0 };
    }

    /// Adds what a parameter of type `T` means for the descriptor, after the results.
    pub fn take<T: Param>(&mut self, description: &mut Description, name: &'static str) {
        self.params.extend((T::SLOTS > 0).then(|| T::FORM.describe(description, name)));
        self.results.extend(T::IS_OUT.then(|| T::FORM.with(MW_PARAM_OUT).describe(description, name)));
        if let Some((state, usage)) = T::STATE {
            (self.state, self.flags) = (Some(state.0(description)), self.flags | usage);
        }
    }
}

impl FieldInfo {
    /// The field that an object inherits from.
    pub fn base<T: Object>(description: &mut Description, name: &str, offset: usize) -> Self {
        Self { flags: MW_FIELD_PRIVATE | MW_FIELD_BASE, ..Self::private(name, T::NAMED.0(description), offset) }
    }

    /// A field of a record.
    pub fn entry(description: &mut Description, name: &str, form: Form, doc: &'static str) -> Self {
        Self { name: name.to_owned(), type_name: form.name(description), flags: form.flags, doc, ..Self::default() }
    }
}
