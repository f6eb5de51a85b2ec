//! Turns plugin files into modules. Runs on any thread, and touches no runtime.

pub mod copies;
pub mod library;
#[cfg(unix)]
mod unix;
#[cfg(windows)]
mod windows;
