//! Tests that drive the real command.

mod copies;
mod dev;
mod live;
mod new;
mod process;
mod run;
