//! Namespaces, enums, structs and classes.

use moonwire::model::MAX_ANCESTORS;
use moonwire_plugin::abi::*;

use super::syntax::{self, Document, Text};
use super::{Reader, Result, fault, member_name, name, rule};
use crate::model::*;

/// The most items of an array in a struct.
const MAX_LENGTH: usize = 256;

impl Reader {
    /// Declares every type before it reads any, so that their order in the file does not matter.
    pub(super) fn types(&mut self, document: &Document) -> Result {
        let mut namespaces: Vec<_> = document.namespace.iter().collect();
        namespaces.sort_by_key(|namespace| namespace.name.get_ref().matches('.').count());
        let all = (namespaces.iter().map(|it| (&it.name, TypeKind::Namespace, &it.doc)))
            .chain(document.r#enum.iter().map(|it| (&it.name, TypeKind::Enum, &it.doc)))
            .chain(document.r#struct.iter().map(|it| (&it.name, TypeKind::Value, &it.doc)))
            .chain(document.class.iter().map(|it| (&it.name, TypeKind::Object, &it.doc)));
        for (at, kind, doc) in all {
            self.declare(Type::new(name(at)?, kind, doc), at)?;
        }
        document.r#enum.iter().try_for_each(|it| self.enumeration(it))?;
        document.r#struct.iter().try_for_each(|it| self.structure(it))?;
        document.class.iter().try_for_each(|it| self.class(it))?;
        let mut depths = vec![None; self.interface.types.len()];
        for at in document.r#struct.iter().map(|it| &it.name) {
            let depth = self.depth(self.index(at), 1, &mut depths);
            rule(depth.is_some(), at, &format!("a struct in it holds itself, or they nest over {MAX_NESTING} deep"))?;
        }
        for (class, base) in document.class.iter().filter_map(|it| Some((&it.name, it.base.as_ref()?))) {
            let is_finite = self.interface.lineage(self.index(class)).nth(MAX_ANCESTORS + 1).is_none();
            rule(is_finite, base, &format!("the bases form a cycle, or there are more than {MAX_ANCESTORS}"))?;
        }
        let defined = (0..self.interface.types.len()).filter(|index| self.interface.types[*index].is_defined);
        for ancestor in defined.flat_map(|class| self.interface.lineage(class)).collect::<Vec<_>>() {
            self.interface.types[ancestor].is_defined = true;
        }
        Ok(())
    }

    /// The index of a type that has been declared.
    pub(super) fn index(&self, name: &Text) -> usize {
        self.types[name.get_ref()]
    }

    fn declare(&mut self, ty: Type, at: &Text) -> Result<usize> {
        rule(Basic::named(&ty.name).is_none(), at, "a built-in type has that name")?;
        let (owner, short_name) = self.place(&ty.name, at)?;
        self.claim(owner, short_name, None, at)?;
        self.types.insert(ty.name.clone(), self.interface.types.len());
        self.interface.types.push(ty);
        Ok(self.interface.types.len() - 1)
    }

    /// The namespace in a name, which is declared if it is new, and the rest.
    pub(super) fn place<'a>(&mut self, name: &'a str, at: &Text) -> Result<(Option<usize>, &'a str)> {
        let (Some(namespace), rest) = split_name(name) else { return Ok((None, name)) };
        let index = match self.types.get(namespace) {
            Some(index) => *index,
            None => self.declare(Type::new(namespace, TypeKind::Namespace, ""), at)?,
        };
        rule(self.interface.types[index].kind == TypeKind::Namespace, at, "only a namespace can stand before a dot")?;
        Ok((Some(index), rest))
    }

    fn enumeration(&mut self, table: &syntax::Enum) -> Result {
        let index = self.index(&table.name);
        let storage = table.r#type.as_ref().map_or(Some(Basic::I32), |it| Basic::named(it.get_ref()));
        let (storage, (least, greatest)) = storage.zip(storage.and_then(Basic::range)).ok_or_else(|| {
            fault(table.r#type.as_ref().unwrap_or(&table.name), "an enum's type is an integer type, such as `u8`")
        })?;
        rule(!table.members.is_empty(), &table.name, "an enum has at least one member")?;
        self.interface.types[index].native = self.given(&table.native, "native")?;
        let mut members = Vec::<Member>::new();
        for member in &table.members {
            let next = match members.last() {
                None => Some(table.flags.into()),
                Some(last) if table.flags => last
                    .value
                    .checked_add(1)
                    .and_then(|it| it.cast_unsigned().checked_next_power_of_two().map(u64::cast_signed)),
                Some(last) => last.value.checked_add(1),
            };
            let value = member.value.or(next).filter(|value| (least..=greatest).contains(value));
            let value = value.ok_or_else(|| fault(&member.name, format!("its value must fit {}", storage.name())))?;
            let (name, doc) = (member_name(&member.name)?.to_owned(), member.doc.clone());
            let native = match &table.native {
                Some(_) if self.interface.is_cpp => {
                    Some(self.static_name(Some(index), &member.native, &member.name, "native")?)
                }
                _ => self.given(&member.native, "native")?,
            };
            members.push(Member { name, doc, value, native });
        }
        for (member, at) in members.iter().zip(&table.members) {
            let is_new = self.numbers.insert((index, member.name.clone()), member.value).is_none();
            rule(is_new, &at.name, "the name is already taken")?;
        }
        let ty = &mut self.interface.types[index];
        (ty.members, ty.storage, ty.is_flags) = (members, storage, table.flags);
        Ok(())
    }

    fn structure(&mut self, table: &syntax::Class) -> Result {
        let index = self.index(&table.name);
        if let Some(at) = [&table.base, &table.retain, &table.release].into_iter().flatten().next() {
            return Err(fault(at, "a struct is copied, so it has no `base`, `retain` or `release`; make it a class"));
        }
        rule(!table.fields.is_empty(), &table.name, "a struct lists all its fields, and has at least one")?;
        self.interface.types[index].native = Some(self.native(&table.native, &table.name, "native")?);
        for field in &table.fields {
            let form = self.form(field.r#type.get_ref(), &field.r#type)?;
            let is_plain = matches!(self.interface.shape(form), Shape::Scalar(_) | Shape::Enum(_) | Shape::Value(_));
            rule(is_plain, &field.r#type, "a struct's field is a number, a bool, a pointer, an enum or a struct")?;
            rule(field.placed.is_none(), &field.name, "only a class's field has `placed`")?;
            let flags = u32::from(field.private) * MW_FIELD_PRIVATE + u32::from(field.readonly) * MW_FIELD_READ_ONLY;
            let native = self.native(&field.native, &field.name, "native")?;
            let name = member_name(&field.name)?;
            rule(
                field.length.is_none_or(|it| (1..=MAX_LENGTH).contains(&it)),
                &field.name,
                &format!("`length` is from 1 to {MAX_LENGTH}"),
            )?;
            // The host has no arrays in values, so each item is a field.
            let items = match field.length {
                Some(length) => {
                    (0..length).map(|it| (format!("{name}{}", it + 1), format!("{native}[{it}]"))).collect()
                }
                None => vec![(name.to_owned(), native)],
            };
            for (name, native) in items {
                self.claim(Some(index), &name, None, &field.name)?;
                self.interface.types[index].fields.push(Field { name, doc: field.doc.clone(), native, form, flags });
            }
        }
        Ok(())
    }

    fn class(&mut self, table: &syntax::Class) -> Result {
        let base = |at: &Text| match self.interface.shape(self.form(at.get_ref(), at)?) {
            Shape::Object(index) => Ok(index),
            _ => Err(fault(at, "a base is a class")),
        };
        let callee = |given: &Option<Text>, key| match given {
            Some(at) if key == "release" && self.interface.is_cpp && at.get_ref() == "delete" => {
                Ok(Some(Callee::Delete))
            }
            Some(at) => self.method(given, at, key).map(Some),
            None => Ok(None),
        };
        rule(table.retain.is_none() || table.release.is_some(), &table.name, "with `retain` it needs `release`")?;
        let (retain, release) = (callee(&table.retain, "retain")?, callee(&table.release, "release")?);
        let (base, index) = (table.base.as_ref().map(base).transpose()?, self.index(&table.name));
        let native = self.native(&table.native, &table.name, "native")?;
        let ty = &mut self.interface.types[index];
        (ty.native, ty.base, ty.retain, ty.release) = (Some(native), base, retain, release);
        ty.is_defined = table.defined || !table.fields.is_empty();
        Ok(())
    }

    /// How many structs deep a type is, unless that and the `level` that it stands at pass the limit.
    fn depth(&self, index: usize, level: usize, known: &mut [Option<usize>]) -> Option<usize> {
        if known[index].is_none() && level <= MAX_NESTING {
            let mut deepest = 0;
            for field in &self.interface.types[index].fields {
                if let Shape::Value(part) = self.interface.shape(field.form) {
                    deepest = deepest.max(self.depth(part, level + 1, known)?);
                }
            }
            known[index] = Some(deepest + 1);
        }
        known[index].filter(|depth| *depth <= MAX_NESTING)
    }
}
