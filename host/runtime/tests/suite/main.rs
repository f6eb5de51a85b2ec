//! The runtime's tests, in one program so that they link once.

mod abi;
mod calls;
mod embedding;
mod engine;
mod lifecycle;
mod loading;
mod manual;
mod members;
mod migration;
mod model;
mod penlight;
mod reload;
mod rig;
mod sharing;
mod swaps;
mod threads;
mod watching;
#[cfg(windows)]
mod windows;
