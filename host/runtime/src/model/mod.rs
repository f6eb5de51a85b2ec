//! A module's descriptors, checked and owned. Every provider of icalls ends up as one of these.

mod basic;
mod check;
pub mod descriptors;
pub mod ids;
pub mod layout;
mod module;

pub use basic::Basic;
pub use module::*;
