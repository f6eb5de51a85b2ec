//! Tests that drive the real command.

mod copies;
mod dev;
mod generate;
mod live;
mod new;
mod process;
mod run;
#[cfg(windows)]
mod windows;
