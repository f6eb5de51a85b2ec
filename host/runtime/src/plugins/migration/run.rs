//! Follows the plans over real instances.

use std::collections::BTreeSet;
use std::rc::Rc;

use moonwire_plugin::abi::mw_slot;
use rustc_hash::FxHashMap;

use super::numbers;
use super::plan::{Plan, Recipe, Source, Versions};
use crate::model::{Described, Field, Thunk, Type, TypeRef};
use crate::plugins::context::{Caller, Context, items, span};
use crate::plugins::memory::{Block, Scratch};

const NO_MEMORY: &str = "there is not enough memory";

/// A container or a tagged union that is still to be made from its parts.
struct Assembly {
    thunk: Thunk,
    variant: Vec<u8>,
    parts: Vec<*mut u8>,
    to: *mut u8,
}

/// Thunks to call on memory, last first: those that drop values, and those that free the containers around them.
pub struct Remains(Context, Vec<(Thunk, *mut u8)>);

impl Drop for Remains {
    fn drop(&mut self) {
        for (thunk, memory) in self.1.iter().rev() {
            // SAFETY: each is listed once, with the thunk of its own type and version, and nothing else owns it.
            if let Err(error) = unsafe { self.0.call_on(*thunk, *memory) } {
                log::error!("dropping a field failed: {error}");
            }
        }
    }
}

/// New instances that are not yet in use. Dropping it undoes them.
pub struct Migration {
    /// What hooks and defaults have made. Declared before the memory that it is in.
    fresh: Remains,
    /// Outer ones first.
    assemblies: Vec<Assembly>,
    old: Vec<(Thunk, *mut u8)>,
    parts: Scratch,
    /// Whether it calls no hook and makes no default. It must then not be committed.
    is_trial: bool,
    /// Such as `added Body.speed`.
    pub changes: BTreeSet<String>,
}

/// One value to migrate, and the field that it is in.
#[derive(Clone, Copy)]
struct Step<'a> {
    was: (TypeRef, *mut u8),
    is: (TypeRef, *mut u8),
    field: Option<(&'a Type, &'a Field)>,
}

impl Migration {
    pub fn new(caller: &Rc<Caller>, is_trial: bool) -> Self {
        let (assemblies, old, parts, changes) = Default::default();
        Self { fresh: Remains(Context::bare(caller), Vec::new()), assemblies, old, parts, is_trial, changes }
    }

    /// Fills the second of each pair from the first.
    ///
    /// # Safety
    /// The first is an `old` that nothing is using, and the second is zeroed memory for a `new`. Both stay so, and in
    /// place, until this is dropped or its remains are.
    pub unsafe fn stage(
        &mut self,
        old: &Described,
        new: &Described,
        pairs: impl Iterator<Item = (*mut u8, *mut u8)>,
    ) -> Result<(), String> {
        let versions = Versions { old: &old.module, new: &new.module };
        let mut walk = Walk { migration: self, versions, plans: FxHashMap::default(), steps: Vec::new() };
        for (from, to) in pairs {
            walk.steps.push(Step {
                was: (TypeRef::Named(old.index), from),
                is: (TypeRef::Named(new.index), to),
                field: None,
            });
            while let Some(step) = walk.steps.pop() {
                // SAFETY: by the contract, which each step passes on to those that it adds.
                unsafe { walk.take(step) }.map_err(|fault| format!("{} cannot be migrated: {fault}", old.name))?;
            }
        }
        Ok(())
    }

    /// Completes the new instances. What is left of the old ones goes with the remains.
    pub fn commit(mut self) -> Remains {
        let context = &self.fresh.0;
        for Assembly { thunk, variant, parts, to } in self.assemblies.iter().rev() {
            let args = [mw_slot { text: span(variant) }, mw_slot { items: span(parts) }];
            // SAFETY: its parts are whole by now, and are not used again.
            if let Err(error) = unsafe { context.call(*thunk, &args, &mut [mw_slot { p: to.cast() }]) } {
                log::error!("a migrated container has lost items: {error}");
            }
        }
        self.fresh.1 = self.old;
        self.fresh
    }
}

struct Walk<'a, 'm> {
    migration: &'m mut Migration,
    versions: Versions<'a>,
    plans: FxHashMap<(TypeRef, TypeRef), Rc<Plan<'a>>>,
    /// A list, so that a long chain of boxes needs no deep stack.
    steps: Vec<Step<'a>>,
}

// Every unsafe operation below is sound for one reason: a step's pointers are to an old value and to zeroed memory for
// a new one, of the step's types, and the descriptors say where their parts lie and what their thunks expect.
#[allow(unsafe_op_in_unsafe_fn)]
impl<'a> Walk<'a, '_> {
    unsafe fn take(&mut self, step: Step<'a>) -> Result<(), String> {
        let (Step { was: (was, from), is: (is, to), field }, Versions { old, new }) = (step, self.versions);
        let place = || field.map_or(String::new(), |(owner, field)| format!("{}.{}: ", owner.name, field.name));
        let (versions, changes) = (self.versions, &mut self.migration.changes);
        let plan = self
            .plans
            .entry((was, is))
            .or_insert_with(|| Rc::new(note(versions.plan(was, is), new.type_name(is), changes)))
            .clone();
        match (&*plan, old.named(was).zip(new.named(is))) {
            (Plan::Copy(size), _) => to.copy_from_nonoverlapping(from, *size),
            (Plan::Number(was, is), _) => numbers::convert((*was, from), (*is, to))
                .map_err(|value| format!("{}one is {value}, which does not fit {}", place(), is.name()))?,
            (Plan::Struct(recipe), Some((_, after))) => {
                self.follow(
                    recipe,
                    after,
                    |position| from.add(recipe.old[position].offset),
                    |index| to.add(recipe.new[index].0.offset),
                )?;
            }
            (Plan::Impossible(obstacle), _) => return Err(format!("{}{obstacle}", place())),
            (plan, Some((before, after))) => {
                self.rebuild(plan, before, after, step).map_err(|fault| format!("{}{fault}", place()))?
            }
            (_, None) => unreachable!("only named types have parts"),
        }
        Ok(())
    }

    /// Migrates a container or a tagged union.
    unsafe fn rebuild(
        &mut self,
        plan: &Plan<'a>,
        before: &'a Type,
        after: &'a Type,
        step: Step<'a>,
    ) -> Result<(), String> {
        let ((open, _), (_, thunk)) = before.composite.zip(after.composite).expect("the plan has seen them");
        let (context, mut opened) = (&self.migration.fresh.0, [mw_slot { words: [0; 2] }; 2]);
        let mark = context.caller.scratch.mark();
        let outcome = context.call(open, &[mw_slot { p: step.was.1.cast() }], &mut opened);
        let read = |()| (items::<u8>(opened[0].text).to_vec(), items::<*mut u8>(opened[1].items).to_vec());
        let outcome = outcome.map(read);
        context.caller.scratch.release(mark);
        let (variant, old_parts) = outcome?;
        let old_part = |position: usize| old_parts[position];
        self.migration.old.extend(before.release.map(|release| (release, step.was.1)));
        let parts: Vec<_> = if let Plan::Union(recipes) = plan {
            let gone = || format!("one is {}.{}, which was removed", before.name, String::from_utf8_lossy(&variant));
            let recipe =
                recipes.get(&*variant).filter(|recipe| recipe.old.len() == old_parts.len()).ok_or_else(gone)?;
            let parts = recipe.new.iter().map(|(field, _)| self.room(field.ty)).collect::<Result<Vec<_>, _>>()?;
            self.follow(recipe, after, old_part, |index| parts[index])?;
            parts
        } else {
            let types = before.fields.iter().zip(&after.fields).cycle();
            let part = |(position, (was, is)): (usize, (&Field, &Field))| {
                let to = self.room(is.ty)?;
                self.steps.push(Step { was: (was.ty, old_part(position)), is: (is.ty, to), ..step });
                Ok(to)
            };
            (0..old_parts.len()).zip(types).map(part).collect::<Result<_, String>>()?
        };
        self.migration.assemblies.push(Assembly { thunk, variant, parts, to: step.is.1 });
        Ok(())
    }

    /// Zeroed memory for a part, until it is assembled.
    unsafe fn room(&self, ty: TypeRef) -> Result<*mut u8, String> {
        let (size, align) = self.versions.new.footprint(ty);
        let room = self.migration.parts.take(size + align.saturating_sub(Block::ALIGN)).ok_or(NO_MEMORY)?;
        Ok(room.add(room.addr().wrapping_neg() % align))
    }

    unsafe fn follow(
        &mut self,
        recipe: &Recipe<'a>,
        owner: &'a Type,
        old_place: impl Fn(usize) -> *mut u8,
        new_place: impl Fn(usize) -> *mut u8,
    ) -> Result<(), String> {
        let (Versions { old, new }, is_trial) = (self.versions, self.migration.is_trial);
        for (index, (field, source)) in recipe.new.iter().enumerate() {
            let (Remains(context, fresh), to) = (&mut self.migration.fresh, new_place(index));
            let result = &mut [mw_slot { p: to.cast() }];
            let made = match source {
                Source::Hook(..) | Source::Default(_) if is_trial => continue,
                Source::Hook(hook, inputs) => {
                    let args: Vec<_> =
                        inputs.iter().map(|position| mw_slot { p: old_place(*position).cast() }).collect();
                    context
                        .with_data(hook.data)
                        .call(hook.thunk, &args, result)
                        .map_err(|cause| format!("its hook failed: {cause}"))
                }
                Source::Default(init) => {
                    let name = mw_slot { text: span(field.name.as_bytes()) };
                    context.call(*init, &[name], result).map_err(|cause| format!("its default failed: {cause}"))
                }
                Source::Missing(reason) => Err(reason.clone()),
                Source::Old(..) | Source::Zero => continue,
            };
            made.map_err(|fault| format!("{}.{}: {fault}", owner.name, field.name))?;
            fresh.extend(new.named(field.ty).and_then(|ty| ty.drop).map(|drop| (drop, to)));
        }
        for (index, (field, source)) in recipe.new.iter().enumerate() {
            match *source {
                Source::Old(position, Some(size)) => {
                    new_place(index).copy_from_nonoverlapping(old_place(position), size)
                }
                Source::Old(position, None) => self.steps.push(Step {
                    was: (recipe.old[position].ty, old_place(position)),
                    is: (field.ty, new_place(index)),
                    field: Some((owner, field)),
                }),
                _ => {}
            }
        }
        let drop = |position: &usize| Some((old.named(recipe.old[*position].ty)?.drop?, old_place(*position)));
        self.migration.old.extend(recipe.dropped.iter().filter_map(drop));
        Ok(())
    }
}

/// Says which fields of a struct start afresh, and which are lost.
fn note<'a>(plan: Plan<'a>, name: &str, changes: &mut BTreeSet<String>) -> Plan<'a> {
    if let Plan::Struct(Recipe { old, new, dropped }) = &plan {
        changes.extend(dropped.iter().map(|position| format!("dropped {name}.{}", old[*position].name)));
        let made = new.iter().filter(|(_, source)| !matches!(source, Source::Old(..)));
        changes.extend(made.map(|(field, _)| format!("made {name}.{}", field.name)));
    }
    plan
}
