//! Functions, constructors, methods, properties, constants and sites.

use std::collections::HashSet;

use moonwire::model::{BINARY_OPERATORS, UNARY_OPERATORS};
use moonwire_plugin::abi::*;

use super::params::Position;
use super::syntax::{self, Document, Text};
use super::{Reader, Result, member_name, name, rule};
use crate::model::*;

const OTHER_OPERATORS: [&str; 4] = ["__call", "__index", "__newindex", "__pairs"];

fn check_counts(params: usize, results: usize, at: &Text) -> Result {
    let limits = format!("the limits are {MW_MAX_PARAMS} parameters and {MW_MAX_RESULTS} results");
    rule(params <= MW_MAX_PARAMS && results <= MW_MAX_RESULTS, at, &limits)
}

fn form_of(index: usize) -> Form {
    Form { ty: TypeRef::Named(index), flags: 0 }
}

impl Reader {
    pub(super) fn functions(&mut self, document: &Document) -> Result {
        for class in document.r#struct.iter().chain(&document.class) {
            let index = self.index(&class.name);
            self.constructors(class, index)?;
            if self.interface.types[index].kind == TypeKind::Object {
                class.fields.iter().try_for_each(|field| self.accessors(field, index))?;
            }
            self.members(Some(index), &class.method, &class.property, &class.constant)?;
        }
        self.members(None, &document.function, &document.property, &document.constant)
    }

    fn members(
        &mut self,
        class: Option<usize>,
        functions: &[syntax::Function],
        properties: &[syntax::Property],
        constants: &[syntax::Constant],
    ) -> Result {
        functions.iter().try_for_each(|it| self.function(it, class))?;
        properties.iter().try_for_each(|it| self.property(it, class))?;
        constants.iter().try_for_each(|it| self.constant(it, class))
    }

    fn owner<'a>(&mut self, class: Option<usize>, at: &'a Text) -> Result<(Option<usize>, &'a str)> {
        if class.is_some() { Ok((class, member_name(at)?)) } else { self.place(name(at)?, at) }
    }

    /// Code that works on an instance. In C++ that is a member function, unless its name has a `::`.
    pub(super) fn method(&self, given: &Option<Text>, at: &Text, key: &str) -> Result<Callee> {
        let name = self.native(given, at, key)?;
        Ok(if self.interface.is_cpp && !name.contains("::") { Callee::Method(name) } else { Callee::Function(name) })
    }

    /// The name of something that needs no instance. In a C++ class that is a static member, by the same rule.
    pub(super) fn static_name(
        &self,
        class: Option<usize>,
        given: &Option<Text>,
        at: &Text,
        key: &str,
    ) -> Result<String> {
        let name = self.native(given, at, key)?;
        let scope = class.filter(|_| self.interface.is_cpp && !name.contains("::"));
        let scope = scope.and_then(|class| self.interface.types[class].native.as_ref());
        Ok(scope.map(|scope| format!("{scope}::")).unwrap_or_default() + &name)
    }

    fn this(&self, class: usize, mutates: bool) -> Param {
        let mut this = Param { passing: Passing::Pointer, ..Param::new("self", form_of(class)) };
        if mutates && self.interface.types[class].kind == TypeKind::Value {
            (this.direction, this.form.flags) = (Direction::Ref, MW_PARAM_MUTABLE);
        }
        this
    }

    fn params(&self, texts: &[Text], position: Position) -> Result<Vec<Param>> {
        let mut names = HashSet::new();
        let read = |at| {
            let param = self.param(at, position)?;
            let is_distinct = param.name.is_empty() || names.insert(param.name.clone());
            rule(is_distinct, at, "the name is already taken").map(|()| param)
        };
        texts.iter().map(read).collect()
    }

    fn add(&mut self, function: Function, at: &Text) -> Result {
        check_counts(function.lua_params().count(), function.lua_results().count(), at)?;
        match function.role {
            Role::Setter | Role::StaticSetter => {}
            Role::Getter | Role::StaticGetter => self.claim(function.owner, &function.name, None, at)?,
            role => self.claim(function.owner, &function.name, Some(role), at)?,
        }
        let spell = |prefix: &str, Param { form, .. }: &Param| {
            [prefix, self.interface.type_name(form.ty), if form.has(LISTS) { "[]" } else { "" }].concat()
        };
        let outs = function.params.iter().filter(|it| it.is_returned()).map(|it| spell("out ", it));
        let types: Vec<_> = function.lua_params().map(|it| spell("", it)).chain(outs).collect();
        let signature = format!("{}({})", function.name, types.join(","));
        let message = format!("{} is declared twice; overloads differ in their types", signature.escape_debug());
        rule(self.signatures.insert((function.owner, signature)), at, &message)?;
        self.interface.functions.push(function);
        Ok(())
    }

    fn constructors(&mut self, class: &syntax::Class, index: usize) -> Result {
        let ty = &self.interface.types[index];
        let (is_value, is_new) = (ty.kind == TypeKind::Value, self.interface.keeper(index).is_some());
        let start = |callee, doc| Function {
            results: vec![Param { is_new, ..Param::new("", form_of(index)) }],
            ..Function::new("new", Some(index), Role::Constructor, callee, doc)
        };
        let is_open = ty.fields.len() <= MW_MAX_PARAMS && ty.fields.iter().all(|it| it.name != "new" && it.flags == 0);
        if is_value && is_open && class.constructor.is_empty() {
            let params = ty.fields.iter().map(|field| Param::new(&field.name, field.form)).collect();
            return self.add(Function { params, ..start(Callee::Fields, "") }, &class.name);
        }
        for table in &class.constructor {
            let callee = match &table.call {
                Some(at) => Callee::Function(self.static_name(Some(index), &table.call, at, "call")?),
                None => {
                    rule(self.interface.is_cpp, &class.name, "in C a constructor needs a `call`")?;
                    rule(
                        is_value || is_new,
                        &class.name,
                        "to be made with `new` it needs a `release`, such as `delete`",
                    )?;
                    Callee::Construct
                }
            };
            let (params, reason) = (self.params(&table.params, Position::Param)?, self.given(&table.reason, "reason")?);
            let at = table.call.as_ref().or(table.params.first()).unwrap_or(&class.name);
            self.add(Function { params, reason, ..start(callee, &table.doc) }, at)?;
        }
        Ok(())
    }

    fn function(&mut self, table: &syntax::Function, class: Option<usize>) -> Result {
        let at = &table.name;
        let (owner, name) = self.owner(class, at)?;
        let mut params = self.params(&table.params, Position::Param)?;
        let instance = class.filter(|_| !table.r#static);
        rule(instance.is_some() || !table.mutates, at, "only a method can have `mutates`")?;
        let (role, callee) = match instance {
            Some(class) => {
                if params.first().is_none_or(|first| first.name != "self") {
                    params.insert(0, self.this(class, table.mutates));
                } else {
                    rule(!table.mutates, at, "write `ref self` in place of `mutates`")?;
                }
                let Param { form, direction, .. } = params[0];
                let is_one = !form.has(LISTS | MW_PARAM_OPTIONAL) && direction != Direction::Out;
                rule(form.ty == TypeRef::Named(class) && is_one, at, "`self` is an instance of the method's type")?;
                (Role::Method, self.method(&table.call, at, "call")?)
            }
            None => (Role::Function, Callee::Function(self.static_name(class, &table.call, at, "call")?)),
        };
        let mut function = Function {
            params,
            results: self.params(table.returns.as_slice(), Position::Result)?,
            failure: table.fails,
            reason: self.given(&table.reason, "reason")?,
            ..Function::new(name, owner, role, callee, &table.doc)
        };
        let is_signed = |result: &Param| {
            matches!(result.form.ty, TypeRef::Basic(Basic::I8 | Basic::I16 | Basic::I32 | Basic::I64))
                && result.form.flags == 0
                && result.passing == Passing::Plain
        };
        match table.fails {
            Some(Failure::Negative) => {
                rule(function.results.iter().all(is_signed), at, "only a signed integer result can be negative")?;
            }
            Some(_) => rule(function.results.is_empty(), at, "it returns its status, so results are `out` parameters")?,
            None => {}
        }
        if let Some(class) = class.filter(|_| name.starts_with("__")) {
            function.role = Role::Operator;
            check_operator(&function, class, at)?;
        }
        self.add(function, at)
    }

    fn getter(&self, mut getter: Function, this: Option<usize>, ty: &Text) -> Result<Function> {
        getter.params.extend(this.map(|class| self.this(class, false)));
        getter.results.push(self.param(ty, Position::Result)?);
        Ok(getter)
    }

    /// Adds a getter, and a setter of the same type if there is code for one.
    fn add_pair(&mut self, getter: Function, set: Option<Callee>, at: &Text) -> Result {
        let setter = set.map(|callee| {
            let this = getter.owner.filter(|_| getter.role == Role::Getter).map(|class| self.this(class, true));
            let value = Param { passing: getter.results[0].passing, ..Param::new("value", getter.results[0].form) };
            let role = if this.is_some() { Role::Setter } else { Role::StaticSetter };
            let params = this.into_iter().chain([value]).collect();
            Function { params, ..Function::new(&getter.name, getter.owner, role, callee, "") }
        });
        [getter].into_iter().chain(setter).try_for_each(|function| self.add(function, at))
    }

    fn property(&mut self, table: &syntax::Property, class: Option<usize>) -> Result {
        let at = &table.name;
        let ((owner, name), this) = (self.owner(class, at)?, class.filter(|_| !table.r#static));
        let callee = |given, key| match this {
            Some(_) => self.method(given, at, key),
            None => self.static_name(class, given, at, key).map(Callee::Function),
        };
        let set = table.set.as_ref().map(|_| callee(&table.set, "set")).transpose()?;
        let role = if this.is_some() { Role::Getter } else { Role::StaticGetter };
        let getter = Function::new(name, owner, role, callee(&table.get, "get")?, &table.doc);
        self.add_pair(self.getter(getter, this, &table.r#type)?, set, at)
    }

    /// A class's field is reached by name and not by offset, so the class may have any layout.
    fn accessors(&mut self, field: &syntax::Field, class: usize) -> Result {
        let (at, ty) = (&field.name, &field.r#type);
        rule(!field.private, at, "a class lists only the fields that Lua sees")?;
        rule(field.length.is_none(), at, "only a struct's field has a `length`")?;
        let native = self.native(&field.native, at, "native")?;
        let getter =
            Function::new(member_name(at)?, Some(class), Role::Getter, Callee::Variable(native.clone()), &field.doc);
        let getter = self.getter(getter, Some(class), ty)?;
        let value = &getter.results[0];
        let is_copied = match self.variable_shape(value, ty)? {
            Shape::Scalar(_) | Shape::Enum(_) | Shape::Value(_) => {
                value.passing != Passing::Pointer && !value.is_optional()
            }
            Shape::Text | Shape::Bytes => value.passing == Passing::Reference,
            _ => false,
        };
        rule(is_copied || field.readonly, ty, "the field would point into Lua's memory; make it `readonly`")?;
        if field.placed != Some(false) {
            let is_inline = value.passing != Passing::Pointer && !value.is_optional();
            let inner = match self.interface.shape(value.form) {
                Shape::Value(index) if is_inline => Some(index),
                _ => None,
            };
            let label = format!("{}: {}", at.get_ref(), self.interface.type_name(value.form.ty));
            self.interface.types[class].placed.push(Placed { label, native: native.clone(), inner });
        }
        self.add_pair(getter, (!field.readonly).then_some(Callee::Variable(native)), at)
    }

    fn constant(&mut self, table: &syntax::Constant, class: Option<usize>) -> Result {
        let (owner, name) = self.owner(class, &table.name)?;
        let callee = Callee::Variable(self.static_name(class, &table.native, &table.name, "native")?);
        let getter = Function::new(name, owner, Role::StaticGetter, callee, &table.doc);
        let getter = self.getter(getter, None, &table.r#type)?;
        self.variable_shape(&getter.results[0], &table.r#type)?;
        self.add(getter, &table.name)
    }

    fn variable_shape(&self, value: &Param, at: &Text) -> Result<Shape> {
        let shape = self.interface.shape(value.form);
        rule(shape != Shape::Reference && !value.is_new, at, "each read would give it away; use a property")?;
        let has_length = self.interface.is_cpp || !matches!(shape, Shape::List | Shape::Bytes);
        rule(has_length, at, "in C its length is unknown; use a property").map(|()| shape)
    }

    pub(super) fn sites(&mut self, tables: &[syntax::Site]) -> Result {
        let mut names = HashSet::new();
        for table in tables {
            let at = table.name.as_ref().unwrap_or(&table.function);
            rule(names.insert(name(at)?), at, "another site has that name; give one a different `name`")?;
            check_counts(table.params.len(), table.results.len(), at)?;
            let site = Site {
                name: at.get_ref().clone(),
                doc: table.doc.clone(),
                module: name(&table.module)?.to_owned(),
                function: name(&table.function)?.to_owned(),
                params: self.params(&table.params, Position::SiteParam)?,
                results: self.params(&table.results, Position::SiteResult)?,
            };
            self.interface.sites.push(site);
        }
        Ok(())
    }
}

fn check_operator(function: &Function, class: usize, at: &Text) -> Result {
    let name = &*function.name;
    let is_binary = BINARY_OPERATORS.contains(&name);
    let is_known = is_binary || UNARY_OPERATORS.contains(&name) || OTHER_OPERATORS.contains(&name);
    rule(is_known, at, "there is no such operator")?;
    let mut operands = function.lua_params().take(if is_binary { 2 } else { 1 });
    let has_owner = operands.any(|it| it.form.ty == TypeRef::Named(class) && !it.form.has(LISTS));
    rule(has_owner, at, "an operator takes an instance of its type")?;
    let counts = (function.lua_params().count(), function.lua_results().count());
    let wanted = match name {
        "__call" => counts,
        "__newindex" => (3, 0),
        "__pairs" if counts.0 > 1 => (2, 2),
        _ if is_binary || name == "__index" => (2, 1),
        _ => (1, 1),
    };
    rule(counts == wanted, at, &format!("with `self` it takes {} and gives {}", wanted.0, wanted.1))
}
