//! Lua modules: finding them, loading them so that they can be edited, and reloading them.

pub mod edit;
mod finder;
mod loading;
mod module;
mod reload;
mod support;

pub use loading::{Observer, Scripts};
pub use support::run_embedded;
