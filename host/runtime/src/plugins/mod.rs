//! Native modules, apart from any Lua state: their calls' contexts, their state, their versions and their migration.

pub mod catalog;
pub mod context;
pub mod memory;
pub mod migration;
pub mod port;
pub mod registry;
pub mod state;
