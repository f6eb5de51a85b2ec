//! The C ABI between a host and its plugins. `include/moonwire_plugin.h` is generated from these files.
#![allow(non_camel_case_types)]

mod host;
mod module;
mod value;

pub use host::*;
pub use module::*;
pub use value::*;

/// A plugin loads only in a host with the same major version.
pub const MW_ABI_MAJOR: u16 = 1;
/// Rises when something is appended. A plugin loads in a host whose minor version is the same or higher.
pub const MW_ABI_MINOR: u16 = 0;
