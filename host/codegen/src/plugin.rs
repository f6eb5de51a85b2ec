//! Makes an interface from a built plugin's descriptors.

use std::collections::HashMap;
use std::path::Path;

use moonwire::model::{self as described, Module};
use moonwire_plugin::abi::*;

use crate::Error;
use crate::model::*;

pub fn read(path: &Path) -> Result<Interface, Error> {
    let module = moonwire::raw::read_plugin(path).map_err(|fault| Error::new(path, fault))?;
    let mut interface = Interface {
        name: module.name.clone(),
        doc: module.doc.clone(),
        is_plugin: true,
        types: module.types.iter().map(convert_type).collect(),
        functions: module.icalls.iter().map(convert_icall).collect(),
        ..Interface::default()
    };
    // Each round lays out the types whose fields have been, so one that holds itself never is.
    for depth in 0..=MAX_NESTING {
        let pending = (0..module.types.len()).filter(|index| interface.types[*index].layout.is_none());
        let ready: Vec<_> = pending.filter_map(|it| Some((it, layout(&module, &interface, it, depth)?))).collect();
        ready.into_iter().for_each(|(index, layout)| interface.types[index].layout = Some(layout));
    }
    add_sites(&module, &mut interface);
    Ok(interface)
}

fn convert_type(ty: &described::Type) -> Type {
    let field = |field: &described::Field| {
        let (flags, form_flags) = if ty.kind == TypeKind::Record { (0, field.flags) } else { (field.flags, 0) };
        let form = Form { ty: field.ty, flags: form_flags };
        Field { name: field.name.clone(), doc: field.doc.clone(), native: String::new(), form, flags }
    };
    let member = |((name, value), doc): (&(String, i64), &String)| Member {
        name: name.clone(),
        doc: doc.clone(),
        value: *value,
        native: None,
    };
    Type {
        home: split_name(&ty.full_name).0.filter(|_| !ty.is_own).map(str::to_owned),
        fields: ty.fields.iter().map(field).collect(),
        members: ty.members.iter().zip(&ty.member_docs).map(member).collect(),
        storage: ty.storage().unwrap_or(Basic::I64),
        base: ty.base().and_then(|base| if let TypeRef::Named(index) = base.ty { Some(index) } else { None }),
        ..Type::new(&ty.name, ty.kind, &ty.doc)
    }
}

fn convert_icall(icall: &described::Icall) -> Function {
    let convert = |params: &[described::Param]| params.iter().map(|it| Param::new(&it.name, it.form)).collect();
    Function {
        params: convert(&icall.params),
        results: convert(&icall.results),
        ..Function::new(&icall.name, icall.owner, icall.role, Callee::Icall, &icall.doc)
    }
}

/// The layout of an enum, or of a value whose fields do not overlap and have types that C has declared.
fn layout(module: &Module, interface: &Interface, index: usize, depth: usize) -> Option<Layout> {
    let ty = &module.types[index];
    let is_declared = |field: &described::Field| match field.ty {
        TypeRef::Basic(basic) => basic.size().is_some(),
        TypeRef::Named(part) => interface.types[part].layout.as_ref().is_some_and(|layout| layout.size > 0),
    };
    let is_plain = ty.kind == TypeKind::Value && ty.size > 0 && ty.fields.iter().all(is_declared);
    if ty.kind != TypeKind::Enum && !is_plain {
        return None;
    }
    let places: Vec<_> = ty.fields.iter().map(|it| it.offset..it.offset + module.footprint(it.ty).0).collect();
    let mut sorted = places.clone();
    sorted.sort_by_key(|place| place.start);
    let is_regular = sorted.windows(2).all(|pair| pair[0].end <= pair[1].start)
        && ty.fields.iter().all(|field| field.offset.is_multiple_of(module.footprint(field.ty).1));
    is_regular.then(|| Layout { size: ty.size, align: ty.align, text: ty.layout.clone(), places, depth })
}

/// How a site passes a parameter or a result of an icall, if it can.
fn site_param(interface: &Interface, param: &Param) -> Option<Param> {
    let is_declared = |ty| if let TypeRef::Named(index) = ty { interface.types[index].layout.is_some() } else { true };
    let list = if param.form.has(LISTS) { MW_PARAM_ARRAY } else { 0 };
    let flags = param.form.flags & (MW_PARAM_OPTIONAL | MW_PARAM_COMBINED) | list;
    let ty = match interface.shape(param.form) {
        Shape::Object(_) | Shape::Other if !param.form.has(MW_PARAM_VARIADIC) => {
            let form = Form { ty: TypeRef::Basic(Basic::Any), flags: flags & MW_PARAM_OPTIONAL };
            return Some(Param::new(&param.name, form));
        }
        // A site passes a copy, so a change would be lost.
        _ if param.form.has(MW_PARAM_MUTABLE | MW_PARAM_VARIADIC) => return None,
        _ => Some(param.form.ty).filter(|ty| is_declared(*ty))?,
    };
    Some(Param::new(&param.name, Form { ty, flags }))
}

fn add_sites(module: &Module, interface: &mut Interface) {
    let mut overloads = HashMap::new();
    module.icalls.iter().for_each(|icall| *overloads.entry((icall.owner, &icall.name)).or_insert(0) += 1);
    for (index, icall) in module.icalls.iter().enumerate() {
        let function = &interface.functions[index];
        let convert = |params: &[Param]| params.iter().map(|it| site_param(interface, it)).collect::<Option<Vec<_>>>();
        let is_called = matches!(icall.role, Role::Function | Role::Method | Role::Constructor) && !icall.waits;
        let Some((params, results)) = convert(&function.params).zip(convert(&function.results)).filter(|_| is_called)
        else {
            interface.left_out.push(module.signature(icall));
            continue;
        };
        let (path, is_overloaded) = (interface.path(function), overloads[&(icall.owner, &icall.name)] > 1);
        let types = icall.params.iter().filter(|_| is_overloaded).map(|it| module.type_name(it.form.ty));
        let name = [&*path].into_iter().chain(types).collect::<Vec<_>>().join("_");
        // A signature names one overload. A site's path cannot hold one with a dot, so there the arguments choose.
        let signature = module.overload_name(icall);
        let path = match is_overloaded && !signature.contains('.') {
            true => path + &signature[icall.name.len()..],
            false => path,
        };
        let (doc, module) = (icall.doc.clone(), module.name.clone());
        interface.sites.push(Site { name, doc, module, function: path, params, results });
    }
}
