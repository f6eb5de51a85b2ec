//! Native modules, apart from any Lua state: their descriptors, their files, their state and their versions.

mod check;
mod copies;
pub mod descriptors;
pub mod host;
mod layout;
pub mod library;
pub mod model;
pub mod registry;
pub mod state;
#[cfg(unix)]
mod unix;
