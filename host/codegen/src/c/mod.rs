//! Glue in C or C++: a header for the engine, and a source file of assertions, thunks, descriptors and sites.
//!
//! Every identifier that it declares starts with the module's name, `mw_`, `in_` or `out_`, so none is a keyword.

mod descriptors;
mod layout;
mod sites;
mod text;
mod thunks;

use std::collections::HashMap;

pub use self::text::is_keyword;
use self::text::*;
use crate::model::*;
use crate::names::{Scope, word};
use crate::output::{File, MARK};

struct Glue<'a> {
    interface: &'a Interface,
    prefix: String,
    names: Scope,
    /// What C calls each type.
    types: Vec<String>,
    /// The array of type descriptors, and each type's place in it.
    table: String,
    places: Vec<Option<usize>>,
    /// The alignment of each of the engine's structs, as a constant expression.
    aligns: HashMap<usize, String>,
    header: String,
    source: String,
}

pub fn generate(interface: &Interface) -> Vec<File> {
    let mut glue = Glue::new(interface);
    let (stem, guard) = (format!("{}_bindings", glue.prefix), glue.name("BINDINGS_H"));
    let [module, register] = ["module", "register"].map(|name| glue.name(name));
    put!(glue.source, "/* {MARK} */\n\n#include \"{stem}.h\"");
    glue.open_header(&guard);
    glue.layouts();
    glue.descriptors(&module);
    glue.entry_points(&module, &register);
    glue.object_functions();
    glue.sites();
    put!(glue.source, "\n#endif");
    put!(glue.header, "\n#endif");
    glue.linkage("}");
    put!(glue.header, "\n#endif");
    vec![
        File { name: format!("{stem}.h"), text: glue.header },
        File { name: format!("{stem}.{}", if interface.is_cpp { "cpp" } else { "c" }), text: glue.source },
        File {
            name: "moonwire_gen.h".to_owned(),
            text: format!("// {MARK}\n{}", include_str!("moonwire_gen.h").replace("\r\n", "\n")),
        },
    ]
}

fn basic_type(basic: Basic) -> String {
    match basic {
        Basic::Bool => "bool".to_owned(),
        Basic::F32 => "float".to_owned(),
        Basic::F64 => "double".to_owned(),
        Basic::Pointer => "void *".to_owned(),
        Basic::Text | Basic::Bytes => "mw_span".to_owned(),
        Basic::Function | Basic::Table | Basic::Any => "mw_ref".to_owned(),
        _ => basic.name().replace('i', "int").replace('u', "uint") + "_t",
    }
}

impl<'a> Glue<'a> {
    fn new(interface: &'a Interface) -> Self {
        let mut glue = Self {
            interface,
            prefix: word(&interface.name),
            names: Scope::new(is_reserved),
            types: Vec::new(),
            table: String::new(),
            places: Vec::new(),
            aligns: HashMap::new(),
            header: String::new(),
            source: String::new(),
        };
        // The engine's names come first.
        let hooks = interface.types.iter().flat_map(|ty| ty.retain.iter().chain(&ty.release));
        for callee in interface.functions.iter().map(|function| &function.callee).chain(hooks) {
            if let Callee::Function(name) | Callee::Variable(name) = callee {
                glue.names.claim(name);
            }
        }
        let reasons = interface.functions.iter().flat_map(|function| &function.reason);
        interface.types.iter().flat_map(|ty| &ty.native).chain(reasons).for_each(|name| _ = glue.names.claim(name));
        let mut count = 0..;
        for ty in &interface.types {
            let name = match &ty.native {
                Some(native) => native.clone(),
                None if ty.layout.is_some() => glue.name(&ty.name),
                None => basic_type(ty.storage),
            };
            glue.types.push(name);
            glue.places.push((!interface.is_plugin || ty.layout.is_some()).then(|| count.next()).flatten());
        }
        glue.table = glue.name("types");
        glue
    }

    /// A new identifier with file scope.
    fn name(&mut self, wanted: &str) -> String {
        self.names.claim(&word(&format!("{}_{wanted}", self.prefix)))
    }

    fn c_type(&self, ty: TypeRef) -> String {
        match ty {
            TypeRef::Basic(basic) => basic_type(basic),
            TypeRef::Named(index) => self.types[index].clone(),
        }
    }

    /// The address that stands for a type.
    fn type_id(&self, index: usize) -> String {
        self.places[index].map_or_else(|| "NULL".to_owned(), |place| format!("&{}[{place}]", self.table))
    }

    /// A number, a bool, a pointer or an enum, read from a slot as its C type.
    fn read_scalar(&self, ty: TypeRef, slot: &str) -> String {
        match ty {
            TypeRef::Basic(Basic::Bool) => format!("{slot}.i != 0"),
            TypeRef::Basic(Basic::Pointer) => format!("{slot}.p"),
            TypeRef::Basic(Basic::F32 | Basic::F64) => format!("({}){slot}.f", self.c_type(ty)),
            _ => format!("({}){slot}.i", self.c_type(ty)),
        }
    }

    fn linkage(&mut self, line: &str) {
        if !self.interface.is_cpp {
            put!(self.header, "\n#ifdef __cplusplus\n{line}\n#endif");
        }
    }

    fn open_header(&mut self, guard: &str) {
        put!(self.header, "/* {MARK} */");
        comment(&mut self.header, "", &self.interface.doc);
        put!(self.header, "\n#ifndef {guard}\n#define {guard}\n\n#include \"moonwire_gen.h\"");
        self.interface.includes.iter().for_each(|include| put!(self.header, "#include {include}"));
        self.linkage("extern \"C\" {");
    }

    /// Declares a function in the header, and defines it in the source.
    fn export(&mut self, doc: &str, signature: &str, body: &[String]) {
        self.header.push('\n');
        comment(&mut self.header, "", doc);
        put!(self.header, "{signature};");
        self.define(signature, body, "");
    }

    fn define(&mut self, signature: &str, body: &[String], ending: &str) {
        put!(self.source, "\n{signature} {{");
        body.iter().for_each(|line| put!(self.source, "  {line}"));
        put!(self.source, "}}{ending}");
    }

    /// Leaves both files in the part that only an engine compiles.
    fn entry_points(&mut self, module: &str, register: &str) {
        put!(self.header, "\n#ifndef MW_GEN_PLUGIN");
        put!(self.source, "\n#ifdef MW_GEN_PLUGIN");
        let body = ["(void)mw_functions;".to_owned(), format!("return &{module};")];
        self.define("MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *mw_functions)", &body, "");
        put!(self.source, "\n#else");
        let doc = match self.interface.is_plugin {
            true => "Tells a runtime of the types above. Call it before any site. It fails if the plugin's differ.",
            false => "Adds the module to a runtime. Call it before any site.",
        };
        let body = [format!("return mw_register(in_runtime, &{module});")];
        self.export(doc, &format!("mw_status {register}(mw_runtime in_runtime)"), &body);
    }

    fn object_functions(&mut self) {
        let types = self.interface.types.iter().enumerate();
        for (index, ty) in types.filter(|(_, ty)| ty.kind == TypeKind::Object && ty.native.is_some()) {
            let (object, id) = (pointer(&self.types[index]), self.type_id(index));
            let name = self.name(&format!("get_{}", ty.name));
            let doc = format!("The {} that a reference holds, or null if it is gone or of another type.", ty.name);
            let body = [format!("return ({object})mw_gen_object(in_object, {id});")];
            self.export(&doc, &format!("{object}{name}(mw_ref in_object)"), &body);
            if self.interface.keeper(index).is_none() {
                let name = self.name(&format!("forget_{}", ty.name));
                let doc = format!("Makes Lua's value of a {} stale. Call it before you free one.", ty.name);
                let body = [format!("return mw_get_host()->forget(in_runtime, {id}, in_object);")];
                self.export(&doc, &format!("mw_status {name}(mw_runtime in_runtime, {object}in_object)"), &body);
            }
        }
    }
}
