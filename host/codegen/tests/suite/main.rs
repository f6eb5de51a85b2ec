//! Generates bindings, compiles them, and runs them.

mod annotations;
mod faults;
mod glue;
mod output;
mod rig;
mod swaps;
