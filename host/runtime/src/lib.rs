//! Lua 5.4 scripting for game engines, in which Lua modules and native plugins are replaced while the game runs.
//!
//! ```
//! let runtime = moonwire::Runtime::builder().embed("game", "return { add = function(a, b) return a + b end }").build()?;
//! let add = runtime.site::<(i64, i64), i64>("game", "add")?;
//! runtime.pump(); // once a frame: applies whatever was saved or dropped in
//! assert_eq!(add.call((2, 3))?, 5);
//! # Ok::<(), moonwire::Error>(())
//! ```

mod bridge;
mod core;
mod error;
mod loader;
#[doc(hidden)]
pub mod model;
mod plugins;
#[doc(hidden)]
pub mod raw;
mod report;
mod runtime;
mod scripts;
mod services;
mod session;
mod settings;
mod site;
mod watch;

pub use error::Error;
pub use loader::copies::remove_plugin_copies;
pub use moonwire_plugin::Host;
pub use moonwire_vm::{ScriptError, TORTURE};
pub use plugins::catalog::{Catalog, Plugin};
pub use report::{Event, Note, Report};
pub use runtime::{Builder, Runtime};
pub use settings::Watch;
pub use site::{Argument, Arguments, Output, Results, Site};

#[cfg(doctest)]
#[doc = include_str!("../../../docs/embedding.md")]
struct Manual;
