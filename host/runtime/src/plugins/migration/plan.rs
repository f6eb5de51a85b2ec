//! Decides, from two versions' descriptors alone, where each field of a type gets its value.

use moonwire_plugin::abi::MW_FIELD_READ_ONLY;
use rustc_hash::FxHashMap;

use super::numbers::is_number;
use crate::model::{Basic, Field, Icall, Module, Role, Thunk, Type, TypeKind, TypeRef, layout};

/// How an instance of one type becomes one of another.
pub enum Plan<'a> {
    /// Its size.
    Copy(usize),
    Number(Basic, Basic),
    Struct(Recipe<'a>),
    /// Each item's parts are migrated in turn.
    Container,
    /// By the names of the variants that both have.
    Union(FxHashMap<&'a [u8], Recipe<'a>>),
    /// Why not. That stops a swap only if there is such an instance.
    Impossible(String),
}

/// For a struct, or one variant. Positions count the old one's fields.
pub struct Recipe<'a> {
    pub old: Vec<&'a Field>,
    /// Hooks come first when it is run, so that what they do to a cell is not lost.
    pub new: Vec<(&'a Field, Source<'a>)>,
    /// The old fields that nothing takes over.
    pub dropped: Vec<usize>,
}

pub enum Source<'a> {
    /// An old field, and its size if it is copied as it is.
    Old(usize, Option<usize>),
    Hook(&'a Icall, Vec<usize>),
    Default(Thunk),
    Zero,
    /// Why there is none.
    Missing(String),
}

#[derive(Clone, Copy)]
pub struct Versions<'a> {
    pub old: &'a Module,
    pub new: &'a Module,
}

fn is_struct(ty: &Type) -> bool {
    ty.layout.is_empty()
        && ty.composite.is_none()
        && matches!(ty.kind, TypeKind::Value | TypeKind::Object | TypeKind::Internal)
}

/// Whether the fields that a struct lists leave room for no other, and can each be used where they lie.
fn is_complete(module: &Module, ty: &Type) -> bool {
    let mut spans: Vec<_> =
        ty.fields.iter().map(|field| (field.offset, module.footprint(field.ty), field.ty)).collect();
    spans.sort_by_key(|(offset, (size, align), _)| (*offset, *size > 0, std::cmp::Reverse(*align)));
    let end = spans.iter().try_fold(0, |end: usize, &(offset, (size, align), field)| {
        let is_aligned = module.named(field).is_none() || (offset % align == 0 && align <= ty.align);
        (is_aligned && offset <= end.next_multiple_of(align)).then_some(end.max(offset + size))
    });
    end.is_some_and(|end| ty.size <= end.next_multiple_of(ty.align))
}

/// Whether zero bytes are a value of the type.
fn can_be_zero(module: &Module, ty: TypeRef, depth: usize) -> bool {
    module.named(ty).is_none_or(|ty| {
        let is_c_enum = ty.kind == TypeKind::Enum && ty.layout.is_empty();
        is_c_enum
            || (is_struct(ty)
                && ty.drop.is_none()
                && depth < 64
                && ty.fields.iter().all(|field| can_be_zero(module, field.ty, depth + 1)))
    })
}

impl<'a> Versions<'a> {
    fn compare(self, was: TypeRef, is: TypeRef) -> Result<(), String> {
        layout::compare(self.old, was, self.new, is)
    }

    /// Whether values that differ still do after their migration, as keys must.
    fn keeps_apart(self, was: TypeRef, is: TypeRef, depth: usize) -> bool {
        let is_kept = |was: &Field, after: &Type| {
            after.fields.iter().any(|is| is.name == was.name && depth < 8 && self.keeps_apart(was.ty, is.ty, depth + 1))
        };
        self.compare(was, is).is_ok()
            || match (was, self.old.named(was).zip(self.new.named(is))) {
                (TypeRef::Basic(was), _) => !was.is_float(),
                (_, types) => types.is_some_and(|(before, after)| before.fields.iter().all(|was| is_kept(was, after))),
            }
    }

    /// Why there is no plan at all, whatever the fields are.
    fn obstacle(self, was: TypeRef, is: TypeRef) -> Option<String> {
        let difference = self.compare(was, is).err()?;
        let is_possible = match (was, is, self.old.named(was).zip(self.new.named(is))) {
            (TypeRef::Basic(was), TypeRef::Basic(is), _) => is_number(was) && is_number(is),
            (_, _, Some((before, after))) if is_struct(before) && is_struct(after) => {
                if !(is_complete(self.old, before) && is_complete(self.new, after)) {
                    return Some(format!("{difference}, and it is packed or does not list all of its fields"));
                }
                true
            }
            (_, _, Some((before, after))) if before.composite.and(after.composite).is_some() => {
                let keeps_key =
                    |(was, is): (&Field, &Field)| !was.has(MW_FIELD_READ_ONLY) || self.keeps_apart(was.ty, is.ty, 0);
                let is_alike = before.layout == after.layout && before.fields.len() == after.fields.len();
                match (before.members.is_empty(), after.members.is_empty()) {
                    (true, true) => is_alike && before.fields.iter().zip(&after.fields).all(keeps_key),
                    (was_container, is_container) => was_container == is_container,
                }
            }
            _ => false,
        };
        let (from, to) = (self.old.type_name(was), self.new.type_name(is));
        (!is_possible).then(|| match self.old.kind(was) {
            _ if from != to => format!("it was {from} and is {to}"),
            Some(TypeKind::Opaque) if difference.ends_with("is unknown") => {
                format!("{difference}; give the field a `migrate` hook, or start the program again with `Layout` derived for that type or a `version` on the field")
            }
            Some(TypeKind::Opaque) => {
                format!("its {from} cannot be taken apart, and {difference}; a `migrate` hook can make it anew")
            }
            _ => format!("its {from} cannot be taken apart, and {difference}"),
        })
    }

    pub fn plan(self, was: TypeRef, is: TypeRef) -> Plan<'a> {
        if self.compare(was, is).is_ok() {
            return Plan::Copy(self.new.footprint(is).0);
        }
        match (self.obstacle(was, is), was, is, self.old.named(was).zip(self.new.named(is))) {
            (None, TypeRef::Basic(was), TypeRef::Basic(is), _) => Plan::Number(was, is),
            (None, _, _, Some((before, after))) if is_struct(before) => {
                Plan::Struct(self.recipe(is, before, after, ""))
            }
            (None, _, _, Some((before, _))) if before.members.is_empty() => Plan::Container,
            (None, _, _, Some((before, after))) => {
                let kept =
                    before.members.iter().filter(|(name, _)| after.members.iter().any(|(other, _)| other == name));
                Plan::Union(
                    kept.map(|(name, _)| (name.as_bytes(), self.recipe(is, before, after, &format!("{name}."))))
                        .collect(),
                )
            }
            (obstacle, ..) => Plan::Impossible(obstacle.unwrap_or_default()),
        }
    }

    /// For the fields whose names start with `prefix`.
    fn recipe(self, owner: TypeRef, before: &'a Type, after: &'a Type, prefix: &str) -> Recipe<'a> {
        let [old, new] = [before, after]
            .map(|ty| ty.fields.iter().filter(|field| field.name.starts_with(prefix)).collect::<Vec<_>>());
        let positions: FxHashMap<_, _> =
            old.iter().enumerate().map(|(position, field)| (&field.name, position)).collect();
        let hooks = self
            .new
            .hooks
            .iter()
            .filter(|hook| hook.role == Role::Migrate && hook.owner.map(TypeRef::Named) == Some(owner));
        let usable = |hook: &'a Icall| {
            let inputs = hook.params.iter().map(|param| {
                positions
                    .get(&param.name)
                    .copied()
                    .filter(|position| self.compare(old[*position].ty, param.form.ty).is_ok())
            });
            Some((hook, inputs.collect::<Option<Vec<_>>>()?))
        };
        // A hook that names fields which are all there was meant for this version.
        let mistaken = |field: &Field| {
            let mut meant = hooks
                .clone()
                .filter(|it| it.name == field.name && it.params.iter().all(|it| positions.contains_key(&it.name)));
            let mut params = meant.next()?.params.iter().map(|param| (param, old[positions[&param.name]].ty));
            let (param, was) = params.find(|(param, was)| self.compare(*was, param.form.ty).is_err())?;
            let (taken, held) = (self.new.type_name(param.form.ty), self.old.type_name(was));
            Some(Source::Missing(format!("its hook takes `{}` as {taken}, and the old field is {held}", param.name)))
        };
        let hooks: Vec<_> = hooks.clone().filter_map(usable).collect();
        let source = |field: &Field| {
            let position = positions.get(&field.name).copied();
            let hook = |is_wanted: &dyn Fn(&[usize]) -> bool| {
                let found = hooks.iter().find(|(hook, inputs)| hook.name == field.name && is_wanted(inputs));
                found.map(|(hook, inputs)| Source::Hook(hook, inputs.clone()))
            };
            // A hook that is left over from an earlier change must not replace a value that can be kept.
            match position.map(|position| (position, old[position].ty)) {
                Some((position, was)) if self.compare(was, field.ty).is_ok() => {
                    Source::Old(position, Some(self.old.footprint(was).0))
                }
                Some((position, was)) => hook(&|inputs| inputs.contains(&position))
                    .or_else(|| self.obstacle(was, field.ty).and_then(|_| hook(&|_| true)))
                    .unwrap_or(Source::Old(position, None)),
                None => hook(&|_| true).or_else(|| mistaken(field)).or(field.init.map(Source::Default)).unwrap_or(
                    if can_be_zero(self.new, field.ty, 0) {
                        Source::Zero
                    } else {
                        Source::Missing("it is new and has no default; give it a `migrate` hook".to_owned())
                    },
                ),
            }
        };
        let new: Vec<_> = new.into_iter().map(|field| (field, source(field))).collect();
        let mut is_dropped = vec![true; old.len()];
        for (_, source) in &new {
            if let Source::Old(position, _) = source {
                is_dropped[*position] = false;
            }
        }
        Recipe { dropped: (0..old.len()).filter(|position| is_dropped[*position]).collect(), old, new }
    }
}
