//! C programs that use the built library.

mod exports;
mod header;
mod programs;
mod rig;
