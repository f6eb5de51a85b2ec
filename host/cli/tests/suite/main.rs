//! Tests that drive the real command.

mod dev;
mod live;
mod process;
mod run;
