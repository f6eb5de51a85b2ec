//! Asserts that the engine's types are as the interface says, and declares a plugin's.

use super::text::*;
use super::{Glue, basic_type};
use crate::model::*;
use crate::names::{Scope, word};

impl Glue<'_> {
    pub(super) fn layouts(&mut self) {
        let mut types: Vec<_> = self.interface.types.iter().enumerate().collect();
        types.sort_by_key(|(_, ty)| ty.layout.as_ref().map(|layout| layout.depth));
        for (index, ty) in types {
            match (ty.kind, &ty.layout, &ty.native) {
                (TypeKind::Enum, Some(_), _) => self.declare_enum(index, ty),
                (TypeKind::Value, Some(layout), _) => self.declare_struct(index, ty, layout),
                (TypeKind::Enum, ..) => self.assert_enum(ty),
                (TypeKind::Value, _, Some(native)) => self.assert_struct(index, ty, native),
                (TypeKind::Object, ..) if ty.is_defined && !self.interface.is_cpp => self.assert_base(index, ty),
                _ => {}
            }
        }
    }

    /// `complaint` becomes the name that the compiler shows.
    fn assert(&mut self, holds: &str, complaint: &str) {
        let name = self.name(complaint);
        put!(self.source, "MW_GEN_ASSERT({holds}, {name});");
    }

    fn assert_enum(&mut self, ty: &Type) {
        self.source.push('\n');
        if let Some(native) = &ty.native {
            let holds = format!("sizeof({native}) == sizeof({})", basic_type(ty.storage));
            self.assert(&holds, &format!("{} is not the size of {}", ty.name, ty.storage.name()));
        }
        for member in &ty.members {
            if let Some(native) = &member.native {
                let holds = format!("(int64_t){native} == {}", integer(member.value));
                self.assert(&holds, &format!("{}.{} has another value", ty.name, member.name));
            }
        }
    }

    fn assert_base(&mut self, index: usize, ty: &Type) {
        if let Some(base) = ty.base {
            let name = self.name(&format!("{} does not start with its base", ty.name));
            put!(self.source, "\nMW_GEN_STARTS_WITH({}, {}, {name})", self.types[index], self.types[base]);
        }
    }

    /// Compares with a struct made from the listed fields, so that the offsets are right for any target.
    fn assert_struct(&mut self, index: usize, ty: &Type, native: &str) {
        let [listed, aligned] =
            ["listed", "aligned"].map(|it| format!("struct {}", self.name(&format!("{it}_{}", ty.name))));
        put!(self.source, "\n{listed} {{");
        for (place, field) in ty.fields.iter().enumerate() {
            put!(self.source, "  {};", declare(&self.c_type(field.form.ty), &format!("mw_field{place}")));
        }
        put!(self.source, "}};\n{aligned} {{\n  char mw_before;\n  {native} mw_it;\n}};");
        let align = format!("offsetof({aligned}, mw_it)");
        for (place, Field { name, native: member, form, .. }) in ty.fields.iter().enumerate() {
            let holds = format!("offsetof({native}, {member}) == offsetof({listed}, mw_field{place})");
            self.assert(&holds, &format!("{}.{name} has another offset", ty.name));
            let test = match self.interface.shape(*form) {
                Shape::Scalar(Basic::F32 | Basic::F64) | Shape::Value(_) => "IS",
                Shape::Scalar(Basic::Pointer) => "HAS_SIZE",
                _ => "IS_INTEGER",
            };
            let holds = format!("MW_GEN_{test}({native}, {member}, {})", self.c_type(form.ty));
            self.assert(&holds, &format!("{}.{name} has another type", ty.name));
        }
        self.assert(&format!("MW_GEN_FILLS({native}, {listed}, {align})"), &format!("{} has more fields", ty.name));
        self.assert(&format!("{align} <= 16"), &format!("{} is aligned to over 16", ty.name));
        if self.interface.is_cpp {
            let holds = format!("std::is_trivially_copyable_v<{native}>");
            self.assert(&holds, &format!("{} cannot be copied as bytes", ty.name));
        }
        self.aligns.insert(index, align);
    }

    fn declare_enum(&mut self, index: usize, ty: &Type) {
        self.header.push('\n');
        comment(&mut self.header, "", &ty.doc);
        put!(self.header, "typedef {} {};", basic_type(ty.storage), self.types[index]);
        for member in &ty.members {
            let (name, value) = (self.name(&format!("{}_{}", ty.name, member.name)), integer(member.value));
            comment(&mut self.header, "", &member.doc);
            match i32::try_from(member.value) {
                Ok(_) => put!(self.header, "enum {{ {name} = {value} }};"),
                Err(_) => put!(self.header, "static const {0} {name} = ({0}){value};", self.types[index]),
            }
        }
    }

    fn declare_struct(&mut self, index: usize, ty: &Type, layout: &Layout) {
        let (name, mut members, mut end) = (self.types[index].clone(), Scope::new(is_reserved), 0);
        let mut fields: Vec<_> = ty.fields.iter().zip(&layout.places).collect();
        fields.sort_by_key(|(_, place)| place.start);
        let pad = |out: &mut String, from: usize, to: usize| {
            if from < to {
                put!(out, "  uint8_t mw_padding{from}[{}];", to - from);
            }
        };
        self.header.push('\n');
        self.source.push('\n');
        comment(&mut self.header, "", &ty.doc);
        put!(self.header, "typedef struct {name} {{");
        for (field, place) in fields {
            let member = members.claim(&word(&field.name));
            pad(&mut self.header, std::mem::replace(&mut end, place.end), place.start);
            comment(&mut self.header, "  ", &field.doc);
            put!(self.header, "  {};", declare(&self.c_type(field.form.ty), &member));
            let holds = format!("offsetof({name}, {member}) == {}", place.start);
            self.assert(&holds, &format!("{}.{member} has another offset", ty.name));
        }
        pad(&mut self.header, end, layout.size);
        put!(self.header, "}} {name};");
        self.assert(&format!("sizeof({name}) == {}", layout.size), &format!("{} has another size", ty.name));
    }
}
