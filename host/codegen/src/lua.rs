//! Annotations for lua-language-server.

use std::collections::{BTreeMap, HashSet};

use moonwire_plugin::abi::*;

use crate::model::*;
use crate::names::{Scope, is_word, lines, word};
use crate::output::{File, MARK};

const KEYWORDS: &str =
    "and break do else elseif end false for function goto if in local nil not or repeat return then true until while";
/// The server's own types.
const BUILT_IN: &str = "any boolean fun integer lightuserdata number self string table thread unknown userdata";
/// The operators that the server can be told of.
const OPERATORS: &str = "add sub mul div mod pow idiv band bor bxor shl shr concat unm bnot len call";

fn is_keyword(name: &str) -> bool {
    KEYWORDS.split(' ').any(|it| it == name)
}

fn is_name(name: &str) -> bool {
    is_word(name) && !is_keyword(name)
}

fn string(text: &str) -> String {
    let escape = |it: char| match it {
        '"' | '\\' => format!("\\{it}"),
        ' '..='~' => it.to_string(),
        _ if it.is_alphanumeric() => it.to_string(),
        _ => format!("\\u{{{:x}}}", u32::from(it)),
    };
    format!("\"{}\"", text.chars().map(escape).collect::<String>())
}

/// A name as the key of a table or of a `@field`, where some words are modifiers.
fn key(name: &str) -> String {
    let is_modifier = matches!(name, "private" | "protected" | "public" | "package");
    if is_name(name) && !is_modifier { name.to_owned() } else { format!("[{}]", string(name)) }
}

fn index(table: &str, name: &str) -> String {
    if is_name(name) { format!("{table}.{name}") } else { format!("{table}[{}]", string(name)) }
}

/// The name of a class, with the dots that it has.
fn dotted(name: &str) -> String {
    name.split('.').map(word).collect::<Vec<_>>().join(".")
}

fn comment(out: &mut String, indent: &str, text: &str) {
    for line in lines(text) {
        // The server would read these as annotations. It shows Markdown, where the backslash disappears.
        let escape = if line.trim_start().starts_with(['@', '|']) { "\\" } else { "" };
        put!(out, "{}", format!("{indent}--- {escape}{line}").trim_end());
    }
}

struct Annotations<'a> {
    interface: &'a Interface,
    /// What the server calls each type.
    names: Vec<String>,
    out: String,
}

pub fn generate(interface: &Interface) -> File {
    let mut scope = Scope::new(|name| is_keyword(name) || BUILT_IN.split(' ').any(|it| it == name));
    let module = scope.claim(&dotted(&interface.name));
    let name = |ty: &Type| match ty.kind {
        TypeKind::Internal | TypeKind::Opaque => "unknown".to_owned(),
        _ if ty.home.is_some() => scope.claim(&dotted(&ty.name)),
        _ => scope.claim(&dotted(&format!("{module}.{}", ty.name))),
    };
    let mut it = Annotations { interface, names: interface.types.iter().map(name).collect(), out: String::new() };
    let mut owned = BTreeMap::<_, Vec<_>>::new();
    interface.functions.iter().for_each(|function| owned.entry(function.owner).or_default().push(function));
    let functions = |owner| owned.get(&owner).map_or(&[][..], |functions| functions);

    let required: String = interface.name.chars().filter(|it| !it.is_whitespace() && !it.is_control()).collect();
    put!(it.out, "---@meta {required}\n-- {MARK}\n");
    comment(&mut it.out, "", &interface.doc);
    put!(it.out, "---@class {module}");
    it.table(&module, "M", "local M", functions(None));
    let mut types: Vec<_> = interface.types.iter().enumerate().collect();
    types.sort_by_key(|(_, ty)| ty.name.matches('.').count());
    for (place, ty) in types {
        it.ty(place, ty, functions(Some(place)));
    }
    if !interface.is_plugin {
        it.sites(&module, &mut scope);
    }
    put!(it.out, "\nreturn M");
    File { name: format!("{}_annotations.lua", word(&interface.name)), text: it.out }
}

impl Annotations<'_> {
    fn type_of(&self, form: Form, is_param: bool) -> String {
        let item = match form.ty {
            TypeRef::Basic(Basic::Bool) => "boolean",
            TypeRef::Basic(Basic::F32 | Basic::F64) => "number",
            TypeRef::Basic(Basic::Pointer) => "lightuserdata",
            TypeRef::Basic(Basic::Text | Basic::Bytes) => "string",
            TypeRef::Basic(basic) if basic.is_reference() => basic.name(),
            TypeRef::Named(place) if !form.has(MW_PARAM_COMBINED) => &self.names[place],
            _ => "integer",
        };
        let may_be_buffer = is_param && self.interface.shape(form) == Shape::List;
        let ty = match () {
            () if form.has(MW_PARAM_MAP) => format!("table<string, {item}>"),
            () if may_be_buffer => format!("{item}[]|userdata"),
            () if form.has(MW_PARAM_ARRAY | MW_PARAM_BUFFER) => format!("{item}[]"),
            () => item.to_owned(),
        };
        let is_nullable = form.ty == TypeRef::Basic(Basic::Pointer) && form.item().is_none();
        if form.has(MW_PARAM_OPTIONAL) || is_nullable { ty + "?" } else { ty }
    }

    fn param_type(&self, param: &Param, is_param: bool) -> String {
        let ty = TypeRef::Basic(match param.marshal {
            Marshal::Integer => Basic::I64,
            Marshal::Number => Basic::F64,
            Marshal::LightUserData => Basic::Pointer,
            _ => return self.type_of(param.form, is_param),
        });
        self.type_of(Form { ty, ..param.form }, is_param)
    }

    /// The name and the type of each parameter.
    fn params<'p>(&self, params: impl Iterator<Item = &'p Param>, are_lua_s: bool) -> Vec<(String, String)> {
        let mut scope = Scope::new(|name| is_keyword(name) || name == "self");
        let name = |param: &Param| match () {
            () if param.form.has(MW_PARAM_VARIADIC) => "...".to_owned(),
            () if param.name.is_empty() => scope.claim("value"),
            () => scope.claim(&word(&param.name)),
        };
        let params: Vec<_> = params.collect();
        params.iter().copied().map(name).zip(params.iter().map(|it| self.param_type(it, are_lua_s))).collect()
    }

    fn function_type<'p>(&self, params: &[(String, String)], results: impl Iterator<Item = &'p Param>) -> String {
        let params: Vec<_> = params.iter().map(|(name, ty)| format!("{name}: {ty}")).collect();
        let results: Vec<_> = results.map(|result| self.param_type(result, false)).collect();
        format!("fun({}){}{}", params.join(", "), if results.is_empty() { "" } else { ": " }, results.join(", "))
    }

    fn field(&mut self, name: &str, ty: &str, doc: &str) {
        comment(&mut self.out, "", doc);
        put!(self.out, "---@field {} {ty}", key(name));
    }

    fn ty(&mut self, place: usize, ty: &Type, functions: &[&Function]) {
        if matches!(ty.kind, TypeKind::Internal | TypeKind::Opaque) {
            return;
        }
        let (name, path) =
            (self.names[place].clone(), ty.name.split('.').fold("M".to_owned(), |it, part| index(&it, part)));
        self.out.push('\n');
        // Its own module's annotations have the rest.
        if ty.home.is_some() && ty.kind != TypeKind::Record {
            return put!(self.out, "---@{} {name}", if ty.kind == TypeKind::Enum { "enum" } else { "class" });
        }
        comment(&mut self.out, "", &ty.doc);
        if ty.kind == TypeKind::Enum {
            put!(self.out, "---@enum {name}\n{path} = {{");
            for member in &ty.members {
                comment(&mut self.out, "  ", &member.doc);
                put!(self.out, "  {} = {},", key(&member.name), member.value);
            }
            return put!(self.out, "}}");
        }
        put!(self.out, "---@class {name}{}", ty.base.map(|base| format!(": {}", self.names[base])).unwrap_or_default());
        for field in ty.fields.iter().filter(|field| field.flags & (MW_FIELD_PRIVATE | MW_FIELD_BASE) == 0) {
            self.field(&field.name, &self.type_of(field.form, false), &field.doc);
        }
        if ty.kind != TypeKind::Record {
            self.table(&name, &path, &path, functions);
        }
    }

    /// Ends a `@class` with its properties, operators and constructors, and lists its functions after it.
    fn table(&mut self, class: &str, path: &str, declared: &str, functions: &[&Function]) {
        let mut properties = HashSet::new();
        for function in functions {
            let value = function.results.first().or(function.params.last()).map(|it| self.param_type(it, false));
            match (function.role, value) {
                (Role::Getter | Role::StaticGetter | Role::Setter | Role::StaticSetter, Some(ty))
                    if properties.insert(&function.name) =>
                {
                    self.field(&function.name, &ty, &function.doc);
                }
                (Role::Operator, _) => self.operator(function),
                (Role::Constructor, _) => {
                    let ty = self.function_type(&self.params(function.lua_params(), true), function.lua_results());
                    put!(self.out, "---@overload {ty}");
                }
                _ => {}
            }
        }
        put!(self.out, "{declared} = {{}}");
        let is_called = |it: &&&Function| matches!(it.role, Role::Function | Role::Method | Role::Constructor);
        functions.iter().filter(is_called).for_each(|function| self.function(class, path, function));
    }

    /// The server knows only of operators whose first operand is the class.
    fn operator(&mut self, function: &Function) {
        let is_first = function.lua_params().next().map(|it| it.form.ty) == function.owner.map(TypeRef::Named);
        let Some(result) = function.lua_results().next().filter(|_| is_first) else { return };
        let (name, result) = (function.name.trim_start_matches('_'), self.param_type(result, false));
        match function.lua_params().nth(1).map(|operand| self.param_type(operand, false)) {
            Some(operand) if name == "index" => put!(self.out, "---@field [{operand}] {result}"),
            _ if !OPERATORS.split(' ').any(|it| it == name) => {}
            Some(operand) => put!(self.out, "---@operator {name}({operand}): {result}"),
            None => put!(self.out, "---@operator {name}: {result}"),
        }
    }

    fn function(&mut self, class: &str, path: &str, function: &Function) {
        let (is_method, name) = (function.role == Role::Method, &function.name);
        let is_statement = is_name(name) && !path.contains('[');
        let mut params = self.params(function.lua_params().skip(is_method.into()), true);
        if is_method && !is_statement {
            params.insert(0, ("self".to_owned(), class.to_owned()));
        }
        self.out.push('\n');
        comment(&mut self.out, "", &function.doc);
        params.iter().for_each(|(name, ty)| put!(self.out, "---@param {name} {ty}"));
        for (result, (name, ty)) in function.lua_results().zip(self.params(function.lua_results(), false)) {
            put!(
                self.out,
                "---@return {ty}{}",
                if result.name.is_empty() { String::new() } else { format!(" {name}") }
            );
        }
        let params = params.iter().map(|(name, _)| &**name).collect::<Vec<_>>().join(", ");
        match is_statement {
            true => put!(self.out, "function {path}{}{name}({params}) end", if is_method { ':' } else { '.' }),
            false => put!(self.out, "{} = function({params}) end", index(path, name)),
        }
    }

    /// A class for each table that the engine calls into, which a script can name with `---@type`.
    fn sites(&mut self, module: &str, scope: &mut Scope) {
        let mut tables = BTreeMap::<_, Vec<_>>::new();
        for site in &self.interface.sites {
            let (table, name) = split_name(&site.function);
            tables.entry((&site.module, table)).or_default().push((name, site));
        }
        for ((script, table), sites) in tables {
            let path: Vec<_> = [module, "sites", script].into_iter().chain(table).collect();
            put!(self.out, "\n---@class {}", scope.claim(&dotted(&path.join("."))));
            let mut listed = HashSet::new();
            for (name, site) in sites.into_iter().filter(|(name, _)| listed.insert(*name)) {
                let ty = self.function_type(&self.params(site.params.iter(), false), site.results.iter());
                self.field(name, &format!("({ty})?"), &site.doc);
            }
        }
    }
}
