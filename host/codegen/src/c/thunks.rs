//! The functions that take slots from the host and call the engine.

use moonwire_plugin::abi::*;

use super::Glue;
use super::text::*;
use crate::model::*;

const SLOTS: [&str; 3] = ["mw_context", "mw_args", "mw_results"];

/// `callee` applied to `args`, of which the first is the instance if it needs one.
fn apply(callee: &Callee, args: &[String], has_instance: bool) -> String {
    let member = |name| format!("({}){}{name}", args[0], if args[0].starts_with('*') { "." } else { "->" });
    match callee {
        Callee::Function(name) => format!("{name}({})", args.join(", ")),
        Callee::Method(name) => format!("{}({})", member(name), args[1..].join(", ")),
        Callee::Variable(name) if has_instance => args[1..].iter().fold(member(name), |it, value| it + " = " + value),
        Callee::Variable(name) => name.clone(),
        Callee::Delete => format!("delete {}", args[0]),
        Callee::Construct | Callee::Fields | Callee::Icall => args.join(", "),
    }
}

/// One thunk's body, as it is written.
struct Thunk<'a> {
    glue: &'a Glue<'a>,
    function: &'a Function,
    lines: Vec<String>,
    /// Those that take objects from Lua. They run once every other argument has been accepted.
    takes: Vec<String>,
}

impl Glue<'_> {
    /// Defines a thunk for each of the engine's functions, and gives their names.
    pub(super) fn thunks(&mut self) -> Vec<String> {
        let interface = self.interface;
        let define = |function: &Function| {
            let mut thunk = Thunk { glue: self, function, lines: Vec::new(), takes: Vec::new() };
            thunk.write();
            let (lines, is_setter) = (thunk.lines, matches!(function.role, Role::Setter | Role::StaticSetter));
            self.thunk(&format!("{}_{}", if is_setter { "setter" } else { "thunk" }, interface.path(function)), lines)
        };
        interface.functions.iter().filter(|function| !matches!(function.callee, Callee::Icall)).map(define).collect()
    }

    fn thunk(&mut self, wanted_name: &str, mut lines: Vec<String>) -> String {
        let name = self.name(wanted_name);
        // A name in a line with a string literal may be the text of a user, and a cast too many does no harm.
        let unused = SLOTS.iter().filter(|slot| !lines.iter().any(|line| line.contains(**slot) && !line.contains('"')));
        let unused: Vec<_> = unused.map(|slot| format!("(void){slot};")).collect();
        lines.splice(..0, (!unused.is_empty()).then(|| unused.join(" ")));
        lines.push("return MW_OK;".to_owned());
        let (start, end) = if self.interface.is_cpp { (" MW_GEN_TRY", " MW_GEN_CATCH(mw_context)") } else { ("", "") };
        let params = "const mw_call *mw_context, const mw_slot *mw_args, mw_slot *mw_results";
        self.define(&format!("static mw_status {name}({params}){start}"), &lines, end);
        name
    }

    /// Applies the `retain` or the `release` of a class, if it has one, to `object`.
    pub(super) fn share(&self, class: usize, object: &str, hook: fn(&Type) -> &Option<Callee>) -> Option<String> {
        let keeper = self.interface.keeper(class)?;
        // C++ finds the base itself, and in C that comes first.
        let ty = &self.types[if self.interface.is_cpp { class } else { keeper }];
        Some(apply(hook(&self.interface.types[keeper]).as_ref()?, &[format!("({ty} *){object}")], true) + ";")
    }

    pub(super) fn release_thunk(&mut self, class: usize) -> Option<String> {
        let line = self.share(class, "mw_args[0].p", |ty| &ty.release)?;
        Some(self.thunk(&format!("release_{}", self.interface.types[class].name), vec![line]))
    }
}

impl Thunk<'_> {
    fn write(&mut self) {
        let (function, mut args, mut outs) = (self.function, Vec::new(), Vec::new());
        let mut inputs = 0;
        for (place, param) in function.params.iter().enumerate() {
            let (local, result) =
                (format!("mw_local{place}"), format!("mw_results[{}]", function.results.len() + outs.len()));
            if param.direction == Direction::Out {
                args.push(self.output(param, &local, &result));
            } else {
                args.push(self.input(param, &local, &format!("mw_args[{inputs}]")));
                inputs += 1;
            }
            outs.extend(param.is_returned().then_some((param, local, result)));
        }
        self.lines.append(&mut self.takes);
        self.call(args);
        for (param, local, result) in outs {
            match self.glue.interface.shape(param.form) {
                Shape::Value(_) => {}
                Shape::Text => self.give_text(param, &local, &result),
                Shape::Object(class) => self.give_object(param, class, &local, &result),
                _ => self.lines.push(self.store(param, &local, &result)),
            }
        }
    }

    /// The argument, or the two, that the engine gets for a slot.
    fn input(&mut self, param: &Param, local: &str, slot: &str) -> String {
        let (ty, shape) = (self.glue.c_type(param.form.ty), self.glue.interface.shape(param.form));
        let or = |absent: &str, value: String| match param.is_optional() {
            true => format!("mw_gen_is_nil({slot}) ? {absent} : {value}"),
            false => value,
        };
        let address = pointer(&if param.form.has(MW_PARAM_MUTABLE) { ty.clone() } else { constant(&ty) });
        let is_reference = param.passing == Passing::Reference;
        let is_plain = param.passing == Passing::Plain && param.direction == Direction::In;
        let default = param.default.as_ref().map(|default| match default {
            Literal::Integer(value) => format!("({ty}){}", integer(*value)),
            Literal::Number(value) => format!("({ty}){value:?}"),
            Literal::Text(text) => string(text),
        });
        let absent = default.as_deref().unwrap_or("NULL");
        match shape {
            Shape::Scalar(_) | Shape::Enum(_) => {
                let value = self.glue.read_scalar(param.form.ty, slot);
                if is_plain && (!param.is_optional() || default.is_some() || shape == Shape::Scalar(Basic::Pointer)) {
                    return or(absent, value);
                }
                self.lines.push(format!("{} = {};", declare(&ty, local), or(&format!("({ty})0"), value)));
                if is_reference { local.to_owned() } else { or("NULL", format!("&{local}")) }
            }
            Shape::Value(_) if is_reference || (is_plain && !param.is_optional()) => format!("*({address}){slot}.p"),
            Shape::Value(_) => or("NULL", format!("({address}){slot}.p")),
            Shape::Object(class) if param.form.has(MW_PARAM_CONSUMED) => {
                let id = self.glue.type_id(class);
                self.takes.push(format!("void *{local} = NULL;"));
                self.takes.push(format!("if (!mw_gen_take(mw_context, {slot}, {id}, &{local})) return MW_ERROR;"));
                format!("{}({ty} *){local}", if is_reference { "*" } else { "" })
            }
            Shape::Object(_) if is_reference => format!("*({ty} *){slot}.p"),
            Shape::Object(_) => or("NULL", format!("({ty} *){slot}.p")),
            Shape::Text | Shape::Bytes if is_reference => format!("std::string({slot}.text.ptr, {slot}.text.len)"),
            Shape::Text => {
                let reason = string(&format!("`{}` must not contain a NUL", param.name));
                self.lines.push(format!("if (mw_gen_has_nul({slot})) return mw_gen_fail(mw_context, {reason});"));
                or(absent, format!("{slot}.text.ptr"))
            }
            Shape::Bytes | Shape::List => {
                let (first, count) = (or("NULL", format!("{slot}.items.ptr")), or("0", format!("{slot}.items.len")));
                let cast = if shape == Shape::Bytes { "mw_gen_bytes".to_owned() } else { format!("({address})") };
                format!("{cast}({first}), {count}")
            }
            Shape::Reference | Shape::Other => or("NULL", format!("{slot}.reference")),
        }
    }

    /// The place that the engine fills for an `out` parameter.
    fn output(&mut self, param: &Param, local: &str, result: &str) -> String {
        let (ty, is_reference) = (self.glue.c_type(param.form.ty), param.passing == Passing::Reference);
        self.lines.push(match self.glue.interface.shape(param.form) {
            Shape::Value(_) => {
                self.lines.push(format!("memset({result}.p, 0, sizeof({ty}));"));
                return format!("{}({ty} *){result}.p", if is_reference { "*" } else { "" });
            }
            Shape::Text if is_reference => format!("std::string {local};"),
            Shape::Text => format!("const char *{local} = NULL;"),
            Shape::Object(_) => format!("{ty} *{local} = NULL;"),
            _ => format!("{} = ({ty})0;", declare(&ty, local)),
        });
        if is_reference { local.to_owned() } else { format!("&{local}") }
    }

    /// Ends the thunk with the engine's reason, or else with `fallback`.
    fn fail_if(&mut self, condition: &str, fallback: &str) {
        let told = self.function.reason.as_ref().map(|reason| format!("mw_gen_fail(mw_context, {reason}())"));
        self.lines.push(format!("if ({condition}) return {};", told.as_deref().unwrap_or(fallback)));
    }

    fn fail_if_null(&mut self, condition: &str) {
        self.fail_if(condition, "mw_gen_fail(mw_context, \"it gave null\")");
    }

    fn call(&mut self, mut args: Vec<String>) {
        let (interface, function) = (self.glue.interface, self.function);
        let shape = function.results.first().map(|result| interface.shape(result.form));
        if !interface.is_cpp && matches!(shape, Some(Shape::List | Shape::Bytes)) {
            self.lines.push("size_t mw_count = 0;".to_owned());
            args.push("&mw_count".to_owned());
        }
        let mut call = apply(&function.callee, &args, matches!(function.role, Role::Getter | Role::Setter));
        match (&function.callee, shape) {
            (Callee::Fields, Some(Shape::Value(index))) => {
                let ty = &self.glue.types[index];
                self.lines.push(format!("{ty} *mw_result = ({ty} *)memset(mw_results[0].p, 0, sizeof({ty}));"));
                let fields = interface.types[index].fields.iter().zip(args);
                return self.lines.extend(fields.map(|(field, arg)| set_field(interface, field, &arg)));
            }
            (Callee::Construct, Some(Shape::Value(index))) => call = format!("{}({call})", self.glue.types[index]),
            (Callee::Construct, Some(Shape::Object(index))) => call = format!("new {}({call})", self.glue.types[index]),
            _ => {}
        }
        match (function.results.first(), function.failure) {
            (None, None) => self.lines.push(format!("(void)({call});")),
            (Some(result), None) => self.give(result, &call, "mw_results[0]"),
            (_, Some(Failure::False)) => self.fail_if(&format!("!{call}"), "mw_gen_fail(mw_context, \"it failed\")"),
            (result, Some(failure)) => {
                self.lines.push(format!("const int64_t mw_code = (int64_t){call};"));
                let condition = if failure == Failure::Negative { "mw_code < 0" } else { "mw_code != 0" };
                self.fail_if(condition, "mw_gen_fail_code(mw_context, mw_code)");
                self.lines.extend(result.map(|_| "mw_results[0].i = mw_code;".to_owned()));
            }
        }
    }

    fn store(&self, param: &Param, value: &str, slot: &str) -> String {
        match self.glue.interface.shape(param.form) {
            Shape::Value(index) => format!("*({} *){slot}.p = {value};", self.glue.types[index]),
            Shape::Scalar(Basic::Pointer) => format!("{slot}.p = (void *){value};"),
            Shape::Scalar(Basic::F32 | Basic::F64) => format!("{slot}.f = (double){value};"),
            _ => format!("{slot}.i = (int64_t){value};"),
        }
    }

    /// Runs `store` unless `value` is null, which is nil or an error.
    fn unless_null(&mut self, param: &Param, value: &str, slot: &str, store: String) {
        if param.is_optional() {
            self.lines.push(format!("if ({value}) {store}"));
            self.lines.push(format!("else {slot} = mw_gen_nil();"));
        } else {
            self.fail_if_null(&format!("!{value}"));
            self.lines.push(store);
        }
    }

    fn give(&mut self, param: &Param, call: &str, slot: &str) {
        let (interface, ty) = (self.glue.interface, self.glue.c_type(param.form.ty));
        let shape = interface.shape(param.form);
        let may_be_null = param.passing == Passing::Pointer || param.is_optional();
        match shape {
            Shape::Text => self.give_text(param, call, slot),
            Shape::Bytes | Shape::List => self.give_items(param, (shape == Shape::List).then_some(&ty), call, slot),
            Shape::Object(class) => {
                let address = if param.passing == Passing::Reference { "&" } else { "" };
                self.lines.push(format!("const {ty} *mw_result = {address}{call};"));
                self.give_object(param, class, "mw_result", slot);
            }
            Shape::Reference | Shape::Other => {
                self.lines.push(format!("const mw_ref mw_result = {call};"));
                self.unless_null(param, "mw_result", slot, format!("{slot}.reference = mw_result;"));
            }
            Shape::Scalar(Basic::Pointer) => self.lines.push(self.store(param, call, slot)),
            _ if may_be_null => {
                // In C++ it may also be a `std::optional`.
                let holder = if interface.is_cpp { "const auto".to_owned() } else { pointer(&constant(&ty)) };
                self.lines.push(format!("{} = {call};", declare(&holder, "mw_result")));
                self.unless_null(param, "mw_result", slot, self.store(param, "*mw_result", slot));
            }
            _ => {
                self.lines.push(format!("const {ty} mw_result = {call};"));
                self.lines.push(self.store(param, "mw_result", slot));
            }
        }
    }

    /// Copies within the call's own expression, while the temporaries that the result may point into live.
    fn give_copy(&mut self, param: &Param, helper: &str, args: &str, slot: &str) {
        self.lines.push(format!("if (!mw_gen_give_{helper}(mw_context, &{slot}, {args})) return MW_ERROR;"));
        if !param.is_optional() {
            self.fail_if_null(&format!("mw_gen_is_nil({slot})"));
        }
    }

    fn give_text(&mut self, param: &Param, text: &str, slot: &str) {
        self.give_copy(param, "text", text, slot);
    }

    /// Gives a list of `item`, or bytes.
    fn give_items(&mut self, param: &Param, item: Option<&String>, call: &str, slot: &str) {
        if self.glue.interface.is_cpp {
            return self.give_copy(param, &format!("range<{}>", item.map_or("char", |ty| ty)), call, slot);
        }
        let (item, size) = item.map_or(("void", "1"), |ty| (ty, "sizeof *mw_result"));
        self.lines.push(format!("{}mw_result = {call};", pointer(&constant(item))));
        let copy =
            format!("if (!mw_gen_give_items(mw_context, &{slot}, mw_result, mw_count, {size})) return MW_ERROR;");
        if param.is_optional() {
            self.lines.extend([format!("if (!mw_result) {slot} = mw_gen_nil();"), format!("else {copy}")]);
        } else {
            self.fail_if_null("!mw_result && mw_count > 0");
            self.lines.push(copy);
        }
    }

    fn give_object(&mut self, param: &Param, class: usize, object: &str, slot: &str) {
        self.unless_null(param, object, slot, format!("{slot}.p = (void *){object};"));
        let retain = self.glue.share(class, object, |ty| &ty.retain).filter(|_| !param.is_new);
        self.lines
            .extend(retain.map(|retain| if param.is_optional() { format!("if ({object}) {retain}") } else { retain }));
    }
}

/// A pointer or an enum is copied as bytes, because the engine's field may have another type of that size.
fn set_field(interface: &Interface, field: &Field, value: &str) -> String {
    let member = format!("mw_result->{}", field.native);
    match interface.shape(field.form) {
        Shape::Scalar(Basic::Pointer) => format!("memcpy(&{member}, &{value}, sizeof(void *));"),
        Shape::Enum(_) => format!("mw_gen_store_integer(&{member}, (int64_t){value}, sizeof {member});"),
        _ => format!("{member} = {value};"),
    }
}
