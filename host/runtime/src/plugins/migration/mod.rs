//! Moves instances from one layout to another, by the names of their fields.
//!
//! What has not changed is copied bit for bit, and the old instance is only read. So until the commit, which cannot
//! fail, a refusal has nothing to undo but the values that hooks and defaults have made.

mod numbers;
mod plan;
mod run;

pub use run::Migration;
