//! A module's descriptors, checked and owned. Every provider of icalls ends up as one of these.

mod basic;
mod check;
pub(crate) mod descriptors;
pub(crate) mod ids;
pub(crate) mod layout;
mod module;

pub use basic::Basic;
pub use check::MAX_ANCESTORS;
pub use module::*;
