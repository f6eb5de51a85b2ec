//! Typed wrappers of the functions that the engine calls.

use moonwire_plugin::abi::*;

use super::Glue;
use super::descriptors::param_bits;
use super::text::*;
use crate::model::*;
use crate::names::{Scope, word};

/// One wrapper, as it is written.
#[derive(Default)]
struct Wrapper {
    params: Vec<String>,
    /// A slot for each argument.
    args: Vec<String>,
    /// The statements that give Lua its shares of objects.
    retains: Vec<String>,
    /// Where each result goes, and the statements that put it there.
    places: Vec<String>,
    stores: Vec<String>,
}

impl Glue<'_> {
    pub(super) fn sites(&mut self) {
        let interface = self.interface;
        if !interface.left_out.is_empty() {
            put!(self.header, "\n/* These have no wrapper: */");
            interface.left_out.iter().for_each(|signature| comment(&mut self.header, "", signature));
        }
        if interface.sites.is_empty() {
            return;
        }
        let [holder, open, close, table] = ["sites", "open_sites", "close_sites", "signatures"].map(|it| self.name(it));
        let rows: Vec<_> = interface.sites.iter().map(|site| self.site_row(site)).collect();
        self.named_array("mw_gen_site", &table, &rows);
        let count = rows.len();
        put!(self.header, "\n/* One runtime's sites. Zero it and set `runtime`: each site opens at its first call. */");
        put!(
            self.header,
            "typedef struct {holder} {{\n  mw_runtime runtime;\n  mw_site handles[{count}];\n}} {holder};"
        );
        let each = format!("for (size_t mw_index = 0; mw_index < {count}; mw_index++) {{");
        let body = [
            &*each,
            &format!(
                "  const mw_status mw_code = mw_gen_open(&{table}[mw_index], in_sites->runtime, &in_sites->handles[mw_index]);"
            ),
            "  if (mw_code != MW_OK) return mw_code;",
            "}",
            "return MW_OK;",
        ];
        let doc = "Opens every site now, to find a missing function early.";
        self.export(doc, &format!("mw_status {open}({holder} *in_sites)"), &body.map(str::to_owned));
        let body = [
            &*each,
            "  mw_site *mw_handle = &in_sites->handles[mw_index];",
            "  if (*mw_handle != 0 && mw_site_close(*mw_handle) != MW_ERROR) *mw_handle = 0;",
            "}",
        ];
        let doc = "Closes those that are open and not running, as destroying the runtime does.";
        self.export(doc, &format!("void {close}({holder} *in_sites)"), &body.map(str::to_owned));
        for (index, site) in interface.sites.iter().enumerate() {
            self.wrapper(site, &holder, &format!("&{table}[{index}]"), &format!("in_sites->handles[{index}]"));
        }
    }

    fn site_row(&mut self, site: &Site) -> String {
        let mut array = |kind, params: &[Param]| {
            let rows: Vec<_> = params.iter().map(|param| self.value_row(param, kind == "results")).collect();
            self.array("mw_value", &format!("site_{kind}_{}", site.name), &rows)
        };
        let (params, results) = (array("params", &site.params), array("results", &site.results));
        format!("{}, {}, {params}, {results}", string(&site.module), string(&site.function))
    }

    /// The type that crosses. A result keeps its own where it can, so that the host checks that it fits.
    fn wire_type(&self, param: &Param, is_result: bool) -> TypeRef {
        TypeRef::Basic(match (param.marshal, self.interface.shape(param.form)) {
            (Marshal::LightUserData, _) => Basic::Pointer,
            (Marshal::Integer | Marshal::Number, Shape::Enum(it)) if is_result => self.interface.types[it].storage,
            (Marshal::Integer, Shape::Scalar(basic)) if is_result && basic.range().is_some() => basic,
            (Marshal::Integer, _) => Basic::I64,
            (Marshal::Number, _) if !is_result => Basic::F64,
            _ => return param.form.ty,
        })
    }

    fn value_row(&self, param: &Param, is_result: bool) -> String {
        let mut flags = param.form.flags;
        if param.marshal == Marshal::CString && !is_result {
            flags |= MW_PARAM_OPTIONAL;
        }
        match self.wire_type(param, is_result) {
            TypeRef::Basic(basic) => {
                let flags = param_bits(flags & !MW_PARAM_COMBINED);
                format!("MW_TYPE_{}, {flags}, NULL, {{0}}", basic.name().to_uppercase())
            }
            TypeRef::Named(index) => {
                if self.interface.types[index].kind == TypeKind::Object {
                    flags |= if is_result { MW_PARAM_HANDLE } else { MW_PARAM_EXTERNAL };
                }
                format!("MW_TYPE_NAMED, {}, {}, {{0}}", param_bits(flags), self.type_id(index))
            }
        }
    }

    fn wrapper(&mut self, site: &Site, holder: &str, signature: &str, handle: &str) {
        let (mut wrapper, mut names) = (Wrapper::default(), Scope::new(is_reserved));
        wrapper.params.push(format!("{holder} *{}", names.claim("in_sites")));
        site.params.iter().for_each(|param| self.argument(param, &mut wrapper, &mut names));
        site.results.iter().for_each(|result| self.result(result, &mut wrapper, &mut names));
        let Wrapper { params, args, retains, places, stores } = wrapper;
        let is_thin = site.params.iter().chain(&site.results).all(|it| it.marshal == Marshal::Default)
            && !site.results.iter().any(Param::is_optional)
            && retains.is_empty();
        let target = format!("{signature}, in_sites->runtime, &{handle}");
        let mut body = Vec::new();
        if is_thin {
            let list = |ty, items: &[String]| match items {
                [] => "NULL".to_owned(),
                _ => format!("MW_GEN_LIST({ty}, {})", items.join(", ")),
            };
            body.push(format!(
                "return mw_gen_call({target}, {}, {});",
                list("mw_slot", &args),
                list("void *", &places)
            ));
        } else {
            let check = || "if (mw_code != MW_OK) return mw_code;".to_owned();
            let slots = |name, count: usize| if count == 0 { "NULL" } else { name };
            body.extend((!args.is_empty()).then(|| format!("const mw_slot mw_args[] = {{{}}};", args.join(", "))));
            body.extend((!places.is_empty()).then(|| format!("mw_slot mw_results[{}];", places.len())));
            body.extend([format!("mw_status mw_code = mw_gen_open({target});"), check()]);
            body.extend(retains);
            let (args, results) = (slots("mw_args", args.len()), slots("mw_results", places.len()));
            body.extend([format!("mw_code = mw_site_call({handle}, {args}, {results});"), check()]);
            body.extend(stores);
            body.push("return MW_OK;".to_owned());
        }
        let name = self.name(&format!("call_{}", site.name));
        let doc = format!("Calls `{}` of `{}`.\n{}", site.function, site.module, site.doc);
        self.export(&doc, &format!("mw_status {name}({})", params.join(", ")), &body);
    }

    fn argument(&self, param: &Param, wrapper: &mut Wrapper, names: &mut Scope) {
        let name = names.claim(&format!("in_{}", word(&param.name)));
        let (ty, shape) = (self.c_type(param.form.ty), self.interface.shape(param.form));
        let or_nil = |is_there: &str, slot: String| match param.is_optional() || param.marshal == Marshal::CString {
            true => format!("{is_there} ? {slot} : mw_gen_nil()"),
            false => slot,
        };
        let (declared, slot) = match shape {
            _ if param.marshal == Marshal::CString => {
                ("const char *".to_owned(), or_nil(&name, format!("mw_gen_text(mw_gen_span({name}))")))
            }
            Shape::Text | Shape::Bytes => (ty, or_nil(&format!("{name}.ptr"), format!("mw_gen_text({name})"))),
            Shape::Reference | Shape::Other => (ty, or_nil(&name, format!("mw_gen_ref({name})"))),
            Shape::List => {
                let count = names.claim(&format!("{name}_count"));
                wrapper.params.extend([declare(&pointer(&constant(&ty)), &name), format!("size_t {count}")]);
                return wrapper.args.push(or_nil(&name, format!("mw_gen_items({name}, {count})")));
            }
            Shape::Object(class) => {
                let is_shared = !param.is_new && param.marshal != Marshal::LightUserData;
                let retain = self.share(class, &name, |ty| &ty.retain).filter(|_| is_shared);
                wrapper.retains.extend(retain.map(|retain| format!("if ({name}) {retain}")));
                (pointer(&ty), format!("mw_gen_pointer({name})"))
            }
            _ => {
                let value = if param.is_optional() { format!("*{name}") } else { name.clone() };
                let slot = match (self.wire_type(param, false), shape) {
                    (_, Shape::Value(_)) => format!("mw_gen_pointer((void *)&{value})"),
                    (TypeRef::Basic(Basic::Pointer), Shape::Scalar(Basic::Pointer)) => {
                        format!("mw_gen_pointer({value})")
                    }
                    (TypeRef::Basic(Basic::Pointer), _) => format!("mw_gen_pointer((void *)(intptr_t){value})"),
                    (TypeRef::Basic(Basic::F32 | Basic::F64), _) => format!("mw_gen_number((double){value})"),
                    (_, Shape::Scalar(Basic::F32 | Basic::F64)) => format!("mw_gen_integer(mw_gen_truncate({value}))"),
                    (_, Shape::Scalar(Basic::Pointer)) => format!("mw_gen_integer((intptr_t){value})"),
                    _ => format!("mw_gen_integer((int64_t){value})"),
                };
                (if param.is_optional() { pointer(&constant(&ty)) } else { ty }, or_nil(&name, slot))
            }
        };
        wrapper.params.push(declare(&declared, &name));
        wrapper.args.push(slot);
    }

    fn result(&self, result: &Param, wrapper: &mut Wrapper, names: &mut Scope) {
        let name = names.claim(&format!("out_{}", word(if result.name.is_empty() { "result" } else { &result.name })));
        let (ty, slot) = (self.c_type(result.form.ty), format!("mw_results[{}]", wrapper.places.len()));
        let member = |ty: &str, member| (ty.to_owned(), format!("{slot}.{member}"));
        let cast = |ty: String, value: &str| (ty.clone(), format!("({ty}){value}"));
        let (declared, value) = match (result.marshal, self.interface.shape(result.form)) {
            (Marshal::CString, _) => member("const char *", "text.ptr"),
            (Marshal::LightUserData, Shape::Object(_)) => cast(pointer(&ty), &format!("{slot}.p")),
            (Marshal::LightUserData, _) => cast(ty, &format!("(intptr_t){slot}.p")),
            (Marshal::Integer, Shape::Scalar(Basic::Pointer)) => cast(ty, &format!("(intptr_t){slot}.i")),
            (Marshal::Integer, Shape::Scalar(Basic::F32 | Basic::F64)) => cast(ty, &format!("{slot}.i")),
            (_, Shape::Scalar(_) | Shape::Enum(_)) => (ty, self.read_scalar(result.form.ty, &slot)),
            (_, Shape::Value(_)) => (ty.clone(), format!("*(const {ty} *){slot}.p")),
            (_, Shape::Text | Shape::Bytes | Shape::List) => member("mw_span", "items"),
            (_, Shape::Object(_) | Shape::Reference | Shape::Other) => member("mw_ref", "reference"),
        };
        wrapper.params.push(declare(&pointer(&declared), &name));
        if result.is_optional() {
            let has = names.claim(&name.replacen("out_", "out_has_", 1));
            wrapper.params.push(format!("bool *{has}"));
            wrapper
                .stores
                .extend([format!("*{has} = !mw_gen_is_nil({slot});"), format!("if (*{has}) *{name} = {value};")]);
        } else {
            wrapper.stores.push(format!("*{name} = {value};"));
        }
        wrapper.places.push(name);
    }
}
