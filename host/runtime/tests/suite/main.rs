//! The runtime's tests, in one program so that they link once.

mod calls;
mod embedding;
mod manual;
mod model;
mod penlight;
mod reload;
mod rig;
mod swaps;
mod watching;
