//! Objects that native code holds too: shared with Lua, or owned by the engine.

use std::fmt;
use std::marker::PhantomData;
use std::ops::{Deref, DerefMut};
use std::ptr::NonNull;

use super::exchange::Error;
use super::host::Host;
use super::value::{Value, crossing};
use crate::abi::*;
use crate::form::Form;
use crate::marshal::{Object, Reply, Return};

/// A share of an object, which lives while Lua or any share holds it, unless it is destroyed. However often it is
/// returned, it is the same Lua value. It follows migrations, and outlives a restart of the scripts.
#[repr(transparent)]
pub struct Shared<T>(Value, PhantomData<T>);

impl<T: Object> Shared<T> {
    /// Moves `object` to the host.
    pub fn new(host: Host, object: T) -> Result<Self, Error>
    where
        T: Return,
    {
        Value::new(host, object).map(|value| Self(value, PhantomData))
    }

    fn memory(&self, is_mutable: bool) -> Result<NonNull<T>, Error> {
        // SAFETY: the reference is live, and the host checks the type and the other borrows.
        let memory = unsafe { (self.host.borrow)(self.raw, T::NAMED.id(), is_mutable) };
        NonNull::new(memory.cast()).ok_or_else(|| Error::last(self.host))
    }

    /// Reads it, unless it is destroyed or something is changing it.
    pub fn borrow(&self) -> Result<Ref<'_, T>, Error> {
        Ok(Ref { memory: self.memory(false)?, of: self, is_mutable: false })
    }

    /// Changes it, unless it is destroyed or in use.
    pub fn borrow_mut(&self) -> Result<RefMut<'_, T>, Error> {
        Ok(RefMut(Ref { memory: self.memory(true)?, of: self, is_mutable: true }, PhantomData))
    }

    /// Whether it has been neither destroyed nor taken over.
    pub fn is_alive(&self) -> bool {
        // SAFETY: the reference is live.
        unsafe { (self.host.is_alive)(self.raw) }
    }

    /// Drops it now, unless it is in use. Any later use, from Lua too, is an error.
    pub fn destroy(&self) -> Result<(), Error> {
        // SAFETY: the reference is live, and the host checks the borrows.
        Error::check(self.host, unsafe { (self.host.destroy)(self.raw) })
    }

    /// Takes it from Lua, unless something else has.
    pub fn own(self) -> Result<Owned<T>, Error> {
        // SAFETY: the reference is live.
        let (host, raw) = (self.host, unsafe { (self.host.own)(self.raw) });
        if raw.is_null() { Err(Error::last(host)) } else { Ok(Owned { _owner: Value { host, raw }, shared: self }) }
    }
}

impl<T> Clone for Shared<T> {
    fn clone(&self) -> Self {
        Self(self.0.clone(), PhantomData)
    }
}

impl<T> PartialEq for Shared<T> {
    fn eq(&self, other: &Self) -> bool {
        self.0 == other.0
    }
}

impl<T> fmt::Debug for Shared<T> {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "Shared<{}>", std::any::type_name::<T>())
    }
}

impl<T> Deref for Shared<T> {
    type Target = Value;

    fn deref(&self) -> &Value {
        &self.0
    }
}

crossing!([T: Object] Shared<T>, Form::named(T::NAMED).with(MW_PARAM_HANDLE), |value| Shared(value, PhantomData));

/// An object that the engine owns. Return a `&Owned` to show it to Lua, which cannot destroy it. Dropping this does.
#[derive(Debug)]
#[repr(C)]
pub struct Owned<T> {
    _owner: Value,
    shared: Shared<T>,
}

impl<T: Object + Return> Owned<T> {
    /// Moves `object` to the host.
    pub fn new(host: Host, object: T) -> Result<Self, Error> {
        Shared::new(host, object)?.own()
    }
}

impl<T> Deref for Owned<T> {
    type Target = Shared<T>;

    fn deref(&self) -> &Shared<T> {
        &self.shared
    }
}

// SAFETY: one result is listed and one written.
unsafe impl<T: Object> Return for &Owned<T> {
    const FORM: Form = <Shared<T> as Return>::FORM;

    fn give(self, reply: &mut Reply) -> mw_status {
        self.shared.clone().give(reply)
    }
}

// SAFETY: it is one slot.
unsafe impl<T: Object> crate::marshal::Item for &Owned<T> {}

/// A borrow of a [`Shared`] object.
pub struct Ref<'a, T> {
    memory: NonNull<T>,
    of: &'a Value,
    is_mutable: bool,
}

impl<T> Deref for Ref<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        // SAFETY: the host neither moves, drops nor lends for writing what is borrowed.
        unsafe { self.memory.as_ref() }
    }
}

impl<T> Drop for Ref<'_, T> {
    fn drop(&mut self) {
        // SAFETY: it was borrowed so, through this reference.
        unsafe { (self.of.host.give_back)(self.of.raw, self.is_mutable) };
    }
}

/// An exclusive borrow of a [`Shared`] object.
pub struct RefMut<'a, T>(Ref<'a, T>, PhantomData<&'a mut T>);

impl<T> Deref for RefMut<'_, T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T> DerefMut for RefMut<'_, T> {
    fn deref_mut(&mut self) -> &mut T {
        // SAFETY: the host lends it to nothing else.
        unsafe { self.0.memory.as_mut() }
    }
}
