//! Describes how a type lies in memory, so that the host can keep or migrate what another version has made.

mod composite;
mod opaque;
mod probe;
mod standard;
mod traits;

pub use composite::{Composite, Parts, composite};
pub use opaque::{prove, versioned};
pub use probe::{Fill, HasDefault, Known, NoDefault, Probe, Unknown, field_type, lend};
pub use traits::{COMPILER, Layout};
