//! The tables that describe the module to the host. C++17 has no designated initialisers, so all are positional.

use moonwire_plugin::abi::*;

use super::Glue;
use super::text::*;
use crate::model::*;

/// Leaves room in a name of 255 bytes.
const MAX_LABEL: usize = 240;

pub fn param_bits(flags: u32) -> String {
    let names = [
        (MW_PARAM_MUTABLE, "MUTABLE"),
        (MW_PARAM_OPTIONAL, "OPTIONAL"),
        (MW_PARAM_COMBINED, "COMBINED"),
        (MW_PARAM_ARRAY, "ARRAY"),
        (MW_PARAM_OUT, "OUT"),
        (MW_PARAM_HANDLE, "HANDLE"),
        (MW_PARAM_EXTERNAL, "EXTERNAL"),
    ];
    bits(flags, "MW_PARAM_", &names)
}

fn role_name(role: Role) -> &'static str {
    match role {
        Role::Function => "FUNCTION",
        Role::Method => "METHOD",
        Role::Constructor => "CONSTRUCTOR",
        Role::Getter => "GETTER",
        Role::Setter => "SETTER",
        Role::StaticGetter => "STATIC_GETTER",
        Role::StaticSetter => "STATIC_SETTER",
        Role::Operator => "OPERATOR",
        Role::Hook => "HOOK",
        Role::Migrate => "MIGRATE",
    }
}

impl Glue<'_> {
    /// Defines an array, and gives its pointer and its count. C has no empty arrays.
    pub(super) fn named_array(&mut self, ty: &str, name: &str, rows: &[String]) -> String {
        if rows.is_empty() {
            return "NULL, 0".to_owned();
        }
        put!(self.source, "\nstatic const {ty} {name}[] = {{");
        rows.iter().for_each(|row| put!(self.source, "    {{{row}}},"));
        put!(self.source, "}};");
        format!("{name}, {}", rows.len())
    }

    pub(super) fn array(&mut self, ty: &str, wanted_name: &str, rows: &[String]) -> String {
        let name = self.name(wanted_name);
        self.named_array(ty, &name, rows)
    }

    pub(super) fn descriptors(&mut self, module: &str) {
        let interface = self.interface;
        let described: Vec<_> = (0..interface.types.len()).filter(|index| self.places[*index].is_some()).collect();
        put!(self.source, "\nMW_GEN_BEGIN_OFFSETS");
        let types: Vec<_> = described.into_iter().map(|index| self.type_row(index)).collect();
        put!(self.source, "\nMW_GEN_END_OFFSETS");
        let types = self.named_array("mw_type", &self.table.clone(), &types);
        let thunks = self.thunks();
        let icalls: Vec<_> =
            interface.functions.iter().zip(thunks).map(|(it, thunk)| self.icall_row(it, &thunk)).collect();
        let icalls = self.array("mw_icall", "icalls", &icalls);
        let name = string(&[&*interface.name, if interface.is_plugin { "_client" } else { "" }].concat());
        let doc = string_or_null(&interface.doc);
        put!(
            self.source,
            "\nstatic const mw_module {module} = {{MW_ABI, {name}, {types}, {icalls}, NULL, NULL, {doc}}};"
        );
    }

    /// What other descriptors call a type.
    fn described_name(&self, ty: TypeRef) -> String {
        let name = self.interface.type_name(ty);
        match ty {
            TypeRef::Named(index) if self.interface.is_plugin && self.interface.types[index].home.is_none() => {
                string(&format!("{}.{name}", self.interface.name))
            }
            _ => string(name),
        }
    }

    fn field_rows(&self, index: usize) -> Vec<String> {
        let (ty, native) = (&self.interface.types[index], &self.types[index]);
        let row = |name: &str, ty: &str, offset: &str, flags, value, doc: &str| {
            let names = [(MW_FIELD_PRIVATE, "PRIVATE"), (MW_FIELD_READ_ONLY, "READ_ONLY"), (MW_FIELD_BASE, "BASE")];
            let (flags, doc) = (bits(flags, "MW_FIELD_", &names), string_or_null(doc));
            format!("{}, {ty}, {offset}, {flags}, {}, NULL, {doc}", string(name), integer(value))
        };
        let base = ty.base.map(|base| {
            let offset = match self.interface.is_cpp {
                true => format!("mw_gen_base_offset<{native}, {}>()", self.types[base]),
                false => "0".to_owned(),
            };
            row("(base)", &self.described_name(TypeRef::Named(base)), &offset, MW_FIELD_BASE, 0, "")
        });
        let fields = ty.fields.iter().enumerate().map(|(place, field)| {
            let offset = match &ty.layout {
                Some(layout) => layout.places[place].start.to_string(),
                None => format!("offsetof({native}, {})", field.native),
            };
            // The host lets an enum's field hold only one member.
            let described = match self.interface.shape(field.form) {
                Shape::Enum(it) if field.form.has(MW_PARAM_COMBINED) => {
                    TypeRef::Basic(self.interface.types[it].storage)
                }
                _ => field.form.ty,
            };
            row(&field.name, &self.described_name(described), &offset, field.flags, 0, &field.doc)
        });
        let members = ty.members.iter().map(|member| row(&member.name, "NULL", "0", 0, member.value, &member.doc));
        // The engine's type for a class's field may be any, so private bytes mark where it starts and ends.
        let marks = ty.placed.iter().enumerate().flat_map(|(place, Placed { label, native: member, inner })| {
            let label = if label.len() <= MAX_LABEL { label.clone() } else { format!("field {}", place + 1) };
            let (start, size) =
                (format!("offsetof({native}, {member})"), format!("sizeof(MW_GEN_MEMBER({native}, {member}))"));
            let byte = string("u8");
            let first = inner.map_or_else(
                || byte.clone(),
                |inner| {
                    format!(
                        "{size} < sizeof({}) ? {byte} : {}",
                        self.types[inner],
                        self.described_name(TypeRef::Named(inner))
                    )
                },
            );
            [
                row(&format!("({label})"), &first, &start, MW_FIELD_PRIVATE, 0, ""),
                row(&format!("(end of {label})"), &byte, &format!("{start} + {size} - 1"), MW_FIELD_PRIVATE, 0, ""),
            ]
        });
        base.into_iter().chain(fields).chain(marks).chain(members).collect()
    }

    fn type_row(&mut self, index: usize) -> String {
        let interface = self.interface;
        let (ty, native) = (&interface.types[index], &self.types[index]);
        let (kind, footprint) = match ty.kind {
            TypeKind::Enum => ("ENUM", format!("sizeof({native}), sizeof({native})")),
            TypeKind::Value => ("VALUE", format!("sizeof({native}), {}", self.aligns.get(&index).map_or("1", |it| it))),
            TypeKind::Object if interface.is_cpp => {
                ("OBJECT", format!("mw_gen_size<{native}>, mw_gen_align<{native}>"))
            }
            TypeKind::Object => {
                // One that is only declared is still as large as its base.
                let known =
                    interface.lineage(index).find(|it| interface.types[*it].is_defined).map(|it| &self.types[it]);
                ("OBJECT", known.map_or_else(|| "0, 1".to_owned(), |it| format!("sizeof({it}), MW_GEN_ALIGN({it})")))
            }
            _ => ("NAMESPACE", "0, 0".to_owned()),
        };
        let footprint = ty.layout.as_ref().map_or(footprint, |layout| format!("{}, {}", layout.size, layout.align));
        let (name, home) = match &ty.home {
            Some(home) => (split_name(&ty.name).1, &**home),
            None => (&*ty.name, if interface.is_plugin { &*interface.name } else { "" }),
        };
        let fields = self.array("mw_field", &format!("fields_{}", ty.name), &self.field_rows(index));
        let release = self.release_thunk(index).unwrap_or_else(|| "NULL".to_owned());
        let layout = ty.layout.as_ref().map_or("", |layout| &layout.text);
        let [name, home, layout, doc] = [name, home, layout, &ty.doc].map(string_or_null);
        format!(
            "{name}, {home}, NULL, MW_KIND_{kind}, {footprint}, {fields}, {layout}, NULL, NULL, NULL, {release}, {doc}"
        )
    }

    fn icall_row(&mut self, function: &Function, thunk: &str) -> String {
        let row = |param: &Param, flags| {
            let (name, ty) = (string_or_null(&param.name), self.described_name(param.form.ty));
            // The host lets no thunk consume an external object, so the thunk has it forgotten through a handle.
            let handle = u32::from(param.form.has(MW_PARAM_CONSUMED)) * MW_PARAM_HANDLE;
            format!("{name}, {ty}, {}", param_bits(param.form.flags | flags | handle))
        };
        let result_row = |result: &Param| {
            let is_object = matches!(self.interface.shape(result.form), Shape::Object(_));
            row(result, u32::from(is_object) * MW_PARAM_EXTERNAL + u32::from(result.is_returned()) * MW_PARAM_OUT)
        };
        let params: Vec<_> = function.lua_params().map(|param| row(param, 0)).collect();
        let results: Vec<_> = function.lua_results().map(result_row).collect();
        let path = self.interface.path(function);
        let params = self.array("mw_param", &format!("params_{path}"), &params);
        let results = self.array("mw_param", &format!("results_{path}"), &results);
        let owner = function.owner.map_or("", |owner| &self.interface.types[owner].name);
        let [name, owner, doc] = [&function.name, owner, &function.doc].map(string_or_null);
        format!("{name}, {owner}, MW_ROLE_{}, 0, {params}, {results}, {thunk}, NULL, {doc}", role_name(function.role))
    }
}
