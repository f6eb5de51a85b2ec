//! What an `mw_ref` points to: a Lua value that is lent for a call, or kept. A kept object outlives its Lua state.

use std::cell::{Cell, RefCell};
use std::mem::ManuallyDrop;
use std::ptr;
use std::rc::Rc;
use std::sync::atomic::{AtomicUsize, Ordering};

use moonwire_plugin::abi::*;
use moonwire_vm::{Native, Slot};
use rustc_hash::FxHashMap;

use super::class::Class;
use super::instance::{Header, Owner};
use super::realm::Realm;
use crate::model::Use;
use crate::plugins::memory::Block;

const STALE: &str = "the Lua value is stale: the scripts have restarted or closed since it was kept";

thread_local! {
    /// The `mw_ref` of a kept reference is an odd number that the process uses once, so a wrong one is noticed.
    /// It has no destructor, since `atexit` and other destructors may still use a reference.
    static KEPT: ManuallyDrop<RefCell<FxHashMap<usize, *const Kept>>> = ManuallyDrop::default();
}

/// Frees the thread's table of kept references if it is empty.
pub fn trim_kept() {
    KEPT.with(|all| {
        if all.borrow().is_empty() {
            all.take();
        }
    });
}

#[repr(C)]
pub struct Reference {
    value: Cell<Slot>,
    /// Null if it is stale.
    realm: Cell<*const Realm>,
    is_kept: bool,
}

#[repr(C)]
struct Kept {
    reference: Reference,
    number: usize,
    count: Cell<usize>,
    /// Whether releasing it destroys its object.
    is_owner: bool,
    orphan: RefCell<Option<Rc<Orphan>>>,
}

/// A kept object while it has no Lua state.
struct Orphan {
    header: Header,
    class: Rc<Class>,
}

impl Reference {
    /// Writes one in `place`. The value is copied member by member: one wide read would wait for its two stores.
    ///
    /// # Safety
    /// `place` can be written, and both it and the value stay there while the result is used.
    #[inline(always)]
    pub unsafe fn lend(place: *mut Self, realm: *const Realm, value: &Slot) -> mw_ref {
        // SAFETY: by the contract.
        unsafe {
            place.write(Self { value: Cell::new(Slot::NIL), realm: Cell::new(realm), is_kept: false });
            (*place).value.get_mut().set_copy(value);
        }
        place.cast()
    }

    /// # Safety
    /// If `raw` was lent, its call is running. If it is kept, the result is not used after its release.
    #[inline(always)]
    pub unsafe fn from_raw<'a>(raw: mw_ref) -> Result<&'a Self, String> {
        let kept = || KEPT.with(|kept| kept.borrow().get(&raw.addr()).copied()).unwrap_or_default().cast();
        // SAFETY: by the contract, and a kept one leaves the map before it is freed.
        let found = unsafe { if raw.addr() % 2 == 1 { kept() } else { raw.cast::<Self>() }.as_ref() };
        found.ok_or_else(|| "the reference is null or released, or belongs to another thread".to_owned())
    }

    fn as_raw(&self) -> mw_ref {
        self.kept().map_or(ptr::from_ref(self).cast(), |kept| ptr::without_provenance(kept.number))
    }

    /// Its realm and a copy of its value, unless it is stale.
    #[inline(always)]
    pub fn open(&self) -> Result<(&Realm, Slot), String> {
        // SAFETY: a realm makes its references stale before it goes, and until then the value is alive.
        unsafe {
            self.realm
                .get()
                .as_ref()
                .map(|realm| (realm, (*self.value.as_ptr()).copy()))
                .ok_or_else(|| STALE.to_owned())
        }
    }

    fn kept(&self) -> Option<&Kept> {
        // SAFETY: only `Kept::new` sets the flag.
        self.is_kept.then(|| unsafe { &*ptr::from_ref(self).cast() })
    }

    /// Keeps a value that is on the stack or in a table, unless memory is out.
    pub fn keep(realm: &Realm, value: &Slot) -> Option<mw_ref> {
        let kept = Kept::new(false);
        if realm.is_closing.get() || kept.attach(realm, value) {
            return Some(kept.reference.as_raw());
        }
        // SAFETY: it is not used again.
        unsafe { Self::release(kept.reference.as_raw()) };
        None
    }

    /// If memory is out, what it gives is stale.
    pub fn retain(&self) -> mw_ref {
        if let Some(kept) = self.kept() {
            kept.count.set(kept.count.get() + 1);
            return self.as_raw();
        }
        let kept = self.open().ok().and_then(|(realm, value)| Self::keep(realm, &value));
        kept.unwrap_or_else(|| Kept::new(false).reference.as_raw())
    }

    /// # Safety
    /// As [`Self::from_raw`], and it is not used again.
    pub unsafe fn release(raw: mw_ref) {
        // SAFETY: by the contract.
        let Some(kept) = unsafe { Self::from_raw(raw) }.ok().and_then(Self::kept) else { return };
        if kept.count.get() > 1 {
            return kept.count.set(kept.count.get() - 1);
        }
        if kept.is_owner && kept.reference.is_alive() && !kept.destroy_or_postpone() {
            return;
        }
        if let Ok((realm, _)) = kept.reference.open() {
            realm.kept.borrow_mut().remove(&ptr::from_ref(kept).cast());
            realm.anchor(kept, &Slot::NIL);
        }
        let boxed = KEPT.with(|all| all.borrow_mut().remove(&raw.addr()));
        // Its runtime may be gone, and then nothing else would.
        if kept.reference.realm.get().is_null() {
            trim_kept();
        }
        // SAFETY: `Kept::new` boxed it, and this was its last count.
        drop(boxed.map(|kept| unsafe { Box::from_raw(kept.cast_mut()) }));
    }

    /// The header stays in place until the scripts restart.
    fn object(&self) -> Result<(&Header, Rc<Class>), String> {
        if let Some(orphan) = self.kept().and_then(|kept| kept.orphan.borrow().clone()) {
            // SAFETY: this reference keeps the orphan until it is adopted.
            return Ok((unsafe { &*ptr::from_ref(&orphan.header) }, orphan.class.clone()));
        }
        let (realm, value) = self.open()?;
        let class =
            |instance| realm.class_of(instance).and_then(|class| Some((class.header_of(instance)?, class.clone())));
        value.native().and_then(class).ok_or_else(|| format!("it must be an object, got {}", value.describe()))
    }

    fn usable(&self, usage: Use) -> Result<(&Header, Rc<Class>), String> {
        let (header, class) = self.object()?;
        if self.open().is_ok_and(|(realm, _)| realm.is_staging.get()) {
            return Err("an object cannot be used while instances migrate".to_owned());
        }
        if header.borrow.allows(usage) {
            Ok((header, class))
        } else {
            Err(format!("the {} is {}", class.ty.short_name(), header.borrow.refusal()))
        }
    }

    /// A stale one is the same only as itself, or as another to the same kept object.
    pub fn is_same(&self, other: &Self) -> bool {
        match self.open().ok().zip(other.open().ok()) {
            Some(((_, value), (_, other))) => value.is_same(&other),
            None => {
                ptr::eq(self, other)
                    || self.object().is_ok_and(|own| other.object().is_ok_and(|other| ptr::eq(own.0, other.0)))
            }
        }
    }

    pub fn is_alive(&self) -> bool {
        self.object().is_ok_and(|(header, _)| !header.borrow.has_ended())
    }

    pub fn borrow(&self, type_id: usize, usage: Use) -> Result<*mut u8, String> {
        let realm = self.open().ok().map(|(realm, _)| realm);
        if let Some(reason) = realm.and_then(|realm| realm.seal.get()) {
            return Err(reason.to_owned());
        }
        let (header, class) = self.usable(usage)?;
        let other =
            || format!("it is a {}, which is not the type, or not the layout, that this code has", class.ty.full_name);
        let offset = class.offset_of(type_id).ok_or_else(other)?;
        header.borrow.acquire(usage);
        realm.inspect(|realm| realm.borrows.set(realm.borrows.get() + 1));
        Ok(header.data.get().wrapping_add(offset))
    }

    pub fn give_back(&self, usage: Use) {
        _ = self.object().inspect(|(header, _)| header.borrow.release(usage));
        _ = self.open().inspect(|(realm, _)| realm.borrows.set(realm.borrows.get().saturating_sub(1)));
    }

    pub fn destroy(&self) -> Result<(), String> {
        let (header, class) = self.usable(Use::Consumes)?;
        // SAFETY: it is live, nothing borrows it, and this reference keeps it in place.
        unsafe {
            match self.open() {
                Ok((realm, _)) => {
                    // No Lua code may be running, and then only a borrow keeps the state open under the thunk.
                    realm.borrows.set(realm.borrows.get() + 1);
                    let outcome = realm.end(&class, header, false);
                    realm.borrows.set(realm.borrows.get().saturating_sub(1));
                    outcome
                }
                Err(_) => class.end(header, false),
            }
        }
    }

    /// A reference whose release destroys the object.
    pub fn own(&self) -> Result<mw_ref, String> {
        let ((realm, value), (header, class)) = (self.open()?, self.object()?);
        if realm.seal.get().is_some() || header.owner.get() != Owner::Lua || header.borrow.has_ended() {
            return Err(format!("the {} is not Lua's to give", class.ty.short_name()));
        }
        let owner = Kept::new(true);
        if !owner.attach(realm, &value) {
            // SAFETY: it is not used again.
            unsafe { Self::release(owner.reference.as_raw()) };
            return Err("not enough memory".to_owned());
        }
        header.owner.set(Owner::Engine);
        Ok(owner.reference.as_raw())
    }
}

impl Kept {
    /// A stale one, which lives until it is released.
    fn new(is_owner: bool) -> &'static Self {
        let reference = Reference { value: Cell::new(Slot::NIL), realm: Cell::new(ptr::null()), is_kept: true };
        static NUMBERS: AtomicUsize = AtomicUsize::new(1);
        let number = NUMBERS.fetch_add(2, Ordering::Relaxed);
        let kept = Box::into_raw(Box::new(Self {
            reference,
            number,
            count: Cell::new(1),
            is_owner,
            orphan: RefCell::new(None),
        }));
        KEPT.with(|all| all.borrow_mut().insert(number, kept));
        // SAFETY: it was just boxed.
        unsafe { &*kept }
    }

    /// Returns false if memory is out.
    fn attach(&self, realm: &Realm, value: &Slot) -> bool {
        let is_anchored = realm.anchor(self, value);
        if is_anchored {
            // SAFETY: it is anchored.
            self.reference.value.set(unsafe { value.copy() });
            self.reference.realm.set(realm);
            realm.kept.borrow_mut().insert(ptr::from_ref(self).cast());
        }
        is_anchored
    }

    /// Returns false if the object is in use. The next pump then releases this reference again.
    fn destroy_or_postpone(&self) -> bool {
        unsafe extern "C" fn again(call: *const mw_call, _: *const mw_slot, _: *mut mw_slot) -> mw_status {
            // SAFETY: the data is the reference, and work that the runtime's thread has posted stays on that thread.
            unsafe { Reference::release((*call).data.cast()) };
            MW_OK
        }
        match (self.reference.usable(Use::Consumes), self.reference.open()) {
            (Ok(_), _) => self.reference.destroy().unwrap_or_else(|error| log::error!("{error}")),
            (Err(_), Ok((realm, _))) if !realm.is_closing.get() => {
                // SAFETY: `again` is called once.
                unsafe {
                    (realm.caller.host.post)(
                        realm.caller.runtime,
                        Some(again),
                        self.reference.as_raw().cast_mut().cast(),
                    )
                };
                return false;
            }
            _ => {}
        }
        true
    }
}

/// The kept objects of a Lua state that has closed, each with a count of every reference to it.
#[derive(Default)]
pub struct Survivors(Vec<(Rc<Orphan>, Vec<&'static Kept>)>);

impl Survivors {
    /// Makes every kept reference of `realm` stale, but moves the objects among them out of Lua.
    pub fn rescue(realm: &Realm) -> Self {
        realm.is_closing.set(true);
        let mut by_object: FxHashMap<*const Header, (Rc<Orphan>, Vec<&'static Kept>)> = FxHashMap::default();
        for kept in realm.kept.take() {
            // SAFETY: a reference leaves the set before it is freed.
            let kept = unsafe { &*kept.cast::<Kept>() };
            if let Ok((header, class)) = kept.reference.object() {
                if !by_object.contains_key(&ptr::from_ref(header)) {
                    by_object
                        .extend(Orphan::new(header, class).map(|orphan| (ptr::from_ref(header), (orphan, Vec::new()))));
                }
                if let Some((orphan, references)) = by_object.get_mut(&ptr::from_ref(header)) {
                    kept.orphan.replace(Some(orphan.clone()));
                    kept.count.set(kept.count.get() + 1);
                    references.push(kept);
                }
            }
            kept.reference.realm.set(ptr::null());
        }
        Self(by_object.into_values().collect())
    }

    /// Gives them Lua values in `realm`. Those that it has no class for, and those that nothing else keeps, are dropped.
    pub fn adopt(self, realm: &Realm) {
        let thread = realm.thread();
        for (orphan, references) in
            self.0.iter().filter(|(_, references)| references.iter().any(|kept| kept.count.get() > 1))
        {
            let Some(class) = realm.class_for(&orphan.class.ty).ok().filter(|_| thread.reserve(1)) else { continue };
            let height = thread.height();
            // SAFETY: the header is written and the object pushed at once. The orphan's header is not used again.
            unsafe {
                let Some(object): Option<Native> = class.new_shell(thread, 0) else { continue };
                object.payload().cast::<Header>().write(orphan.header.clone());
                orphan.header.borrow.end(true);
                thread.push().set_native(object);
                for kept in references {
                    kept.orphan.take();
                    kept.attach(realm, thread.at(height, 0));
                }
                thread.pop_to(height);
            }
        }
    }
}

impl Drop for Survivors {
    fn drop(&mut self) {
        for (orphan, references) in &self.0 {
            // SAFETY: nothing borrows it, and each count is this one's own.
            unsafe {
                if orphan.header.borrow.allows(Use::Consumes) {
                    orphan.class.end(&orphan.header, false).unwrap_or_else(|error| log::error!("{error}"));
                }
                references.iter().for_each(|kept| Reference::release(kept.reference.as_raw()));
            }
        }
    }
}

impl Orphan {
    /// Moves an object out of its userdata, unless it is stale, in use or external, or memory is out.
    fn new(header: &Header, class: Rc<Class>) -> Option<Rc<Self>> {
        let moved = Some(header.clone())
            .filter(|header| header.borrow.allows(Use::Consumes) && header.owner.get() != Owner::External)?;
        if !moved.is_moved.replace(true) {
            moved.data.set(Block::new(class.size, class.align)?.leak());
            // SAFETY: both have the size of the class, and the original is stale from now on.
            unsafe { moved.data.get().copy_from_nonoverlapping(header.data.get(), class.size) };
        }
        header.borrow.end(true);
        Some(Rc::new(Self { header: moved, class }))
    }
}
