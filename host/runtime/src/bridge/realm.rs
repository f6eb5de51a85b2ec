//! What the bridges of one Lua state share.

use std::cell::{Cell, OnceCell, RefCell};
use std::collections::VecDeque;
use std::rc::Rc;
use std::sync::Arc;

use moonwire_plugin::abi::*;
use moonwire_vm::{Anchored, Entrance, Native, Slot, Thread};
use rustc_hash::{FxHashMap, FxHashSet};

use super::class::Class;
use super::instance::{Header, Owner};
use super::passage::Passage;
use super::table::Classes;
use super::upcasts::Upcasts;
use crate::model::{Basic, Described, Form, Module, ids, layout};
use crate::plugins::context::Caller;
use crate::plugins::memory::{Block, Scratch};
use crate::plugins::port::Work;

/// What `native.lua` has made, and keeps alive.
pub struct Helpers {
    /// Keeps alive what native code refers to, under addresses.
    pub anchors: Anchored,
    pub buffer_metatable: Anchored,
    pub wait: Anchored,
    pub get: Anchored,
    pub set: Anchored,
    pub length: Anchored,
    pub next: Anchored,
    pub describe: Anchored,
    pub call_script: Anchored,
}

/// A call whose thunk has returned `MW_PENDING`, or is about to.
pub struct Waiting {
    pub name: String,
    pub results: Box<[Passage]>,
    pub has_started: bool,
    /// What writes its results, once that has come.
    pub work: Option<Work>,
}

/// An `mw_value`'s type and flags, and whether it goes to Lua.
type FormKey = (usize, mw_basic, u32, bool);

/// An error of a callback. Its value is anchored.
pub struct Raised {
    /// That of the native call that the callback ran under.
    pub frame: usize,
    pub message: String,
    pub value: Slot,
}

/// It lives until its Lua state has closed.
pub struct Realm {
    pub classes: Classes,
    pub upcasts: Upcasts,
    /// The classes' tags, by full name.
    pub tags: RefCell<FxHashMap<String, u32>>,
    /// The same by the address of each class's table.
    pub tags_by_table: RefCell<FxHashMap<usize, u32>>,
    pub caller: Rc<Caller>,
    pub helpers: OnceCell<Helpers>,
    entrance: Entrance,
    /// For the results of the host's functions.
    pub answers: Scratch,
    /// The addresses of the references that native code has retained.
    pub kept: RefCell<FxHashSet<*const ()>>,
    /// How many borrows native code has taken through references.
    pub borrows: Cell<usize>,
    /// By [`external_key`]. Each leaves when it ends, which at the latest its finalizer does.
    pub externals: RefCell<FxHashMap<(usize, u64), Native>>,
    pub waiting: RefCell<FxHashMap<u64, Waiting>>,
    /// Where the values and buffers are that outgrew their userdata, by their class's tag.
    pub annexes: RefCell<FxHashMap<u32, Vec<Block>>>,
    /// Why native code may not use Lua now, if it may not.
    pub seal: Cell<Option<&'static str>>,
    /// Whether a migration is reading objects, so that none may end.
    pub is_staging: Cell<bool>,
    pub is_closing: Cell<bool>,
    /// Where on the native stack the first of the running callbacks is.
    pub outermost_callback: Cell<Option<usize>>,
    /// Those that callbacks have raised, oldest first.
    pub errors: RefCell<VecDeque<Box<Raised>>>,
    basics: [Passage; Basic::ALL.len()],
    /// These two are filled as they are needed, and emptied by a swap.
    passages: RefCell<FxHashMap<FormKey, Rc<Passage>>>,
    records: RefCell<FxHashMap<usize, Rc<[Passage]>>>,
}

/// The same for an external object whichever of its ancestors it is returned as.
pub fn external_key(class: &Class, data: *mut u8) -> (usize, u64) {
    let (root, offset) = class.lineage().last().unwrap_or_else(|| (class.ty.clone(), 0));
    (data.addr() + offset, xxhash_rust::xxh3::xxh3_64(root.full_name.as_bytes()))
}

fn address_key<T>(address: *const T) -> Slot {
    let mut key = Slot::NIL;
    key.set_pointer(address.cast_mut().cast());
    key
}

impl Realm {
    pub fn new(entrance: Entrance, caller: &Rc<Caller>) -> Self {
        let (classes, upcasts, tags, tags_by_table, helpers, answers, kept, borrows, externals) = Default::default();
        let (waiting, annexes, seal, is_staging, is_closing, outermost_callback, errors, passages, records) =
            Default::default();
        let (caller, basics) = (caller.clone(), Basic::ALL.map(Passage::basic));
        Self {
            classes,
            upcasts,
            tags,
            tags_by_table,
            caller,
            helpers,
            entrance,
            answers,
            kept,
            borrows,
            externals,
            waiting,
            annexes,
            seal,
            is_staging,
            is_closing,
            outermost_callback,
            errors,
            basics,
            passages,
            records,
        }
    }

    #[inline(always)]
    pub fn thread(&self) -> Thread {
        // SAFETY: only code that its Lua state calls, or that holds it, has a realm. No member hook asks for the thread.
        unsafe { self.entrance.thread() }
    }

    #[inline(always)]
    pub fn helpers(&self) -> &Helpers {
        self.helpers.get().expect("they are made with the realm")
    }

    /// Keeps `value` alive under `address`, or with `nil` lets go. Returns false if memory is out.
    pub fn anchor<T>(&self, address: *const T, value: &Slot) -> bool {
        // SAFETY: the caller has the value on the stack or in a table.
        unsafe { self.thread().raw_set(self.helpers().anchors, &address_key(address), value) }
    }

    /// The newest version of an instance's class.
    #[inline]
    pub fn class_of(&self, instance: Native) -> Option<&Rc<Class>> {
        self.classes.of(instance).map(|members| &members.class)
    }

    /// The header of a value that is an instance of `class` or of an heir, and where that class lies in it.
    #[inline]
    pub fn as_object<'a>(&self, class: &Class, value: &Slot) -> Option<(&'a Header, usize)> {
        let instance = value.native()?;
        if let Some(header) = class.header_of(instance) {
            return Some((header, 0));
        }
        let heir = self.class_of(instance)?;
        heir.header_of(instance)
            .zip(heir.offset_of(class.ty.id))
            .inspect(|(_, offset)| self.upcasts.note(heir.tag, class.tag, *offset))
    }

    /// As [`Class::end`], for an object that is in Lua.
    ///
    /// # Safety
    /// As there.
    pub unsafe fn end(&self, class: &Class, header: &Header, consumed: bool) -> Result<(), String> {
        if header.owner.get() == Owner::External {
            self.externals.borrow_mut().remove(&external_key(class, header.data.get()));
        }
        // SAFETY: by the contract.
        unsafe { class.end(header, consumed) }
    }

    /// The class of a type, if that has the running layout.
    pub fn class_for(&self, ty: &Described) -> Result<Rc<Class>, String> {
        let members = self.tags.borrow().get(&ty.full_name).and_then(|tag| self.classes.by_tag(*tag));
        let class = members.ok_or_else(|| format!("no running plugin has {}", ty.full_name))?.class.clone();
        let outdated =
            |change| format!("this code has another layout of {} than the running version ({change})", ty.full_name);
        layout::compare_described(ty, &class.ty).map(|()| class).map_err(outdated)
    }

    fn passage(&self, module: &Arc<Module>, form: Form) -> Result<Passage, String> {
        Passage::new(module, form, &|index| self.class_for(&Described::new(module, index)))
    }

    /// That of a value with no flags and a basic type.
    #[inline(always)]
    pub fn simple_passage(&self, value: &mw_value) -> Option<&Passage> {
        self.basics.get((value.basic as usize).wrapping_sub(1)).filter(|_| value.flags == 0)
    }

    /// That of an argument or a result of one of the host's functions.
    pub fn passage_of(&self, value: &mw_value, is_for_lua: bool) -> Result<Rc<Passage>, String> {
        let id = if value.basic == MW_TYPE_NAMED { value.type_id.addr() } else { 0 };
        let key = (id, value.basic, value.flags, is_for_lua);
        if let Some(known) = self.passages.borrow().get(&key) {
            return Ok(known.clone());
        }
        let passage =
            ids::form_of(value, is_for_lua).and_then(|(module, form)| self.passage(&module, form)).map(Rc::new)?;
        self.passages.borrow_mut().insert(key, passage.clone());
        Ok(passage)
    }

    /// Those of a record's fields. They are not part of its own, because a record may hold itself.
    pub fn fields_of(&self, record: &Described) -> Result<Rc<[Passage]>, String> {
        if let Some(known) = self.records.borrow().get(&record.id) {
            return Ok(known.clone());
        }
        let fields: Rc<[_]> =
            record.fields.iter().map(|field| self.passage(&record.module, field.form())).collect::<Result<_, _>>()?;
        self.records.borrow_mut().insert(record.id, fields.clone());
        Ok(fields)
    }

    /// Forgets all that a swap may outdate.
    pub fn forget_layouts(&self) {
        self.upcasts.clear();
        drop((self.passages.take(), self.records.take()));
    }
}
