//! Writes C and C++ bindings and Lua annotations from an interface file or a built plugin.
//!
//! Both sources become an [`Interface`], and each [`Target`] is a function from that to files.

/// Appends a formatted line to a `String`.
macro_rules! put {
    ($out:expr, $($format:tt)*) => {{
        let line = format!($($format)*);
        $out.push_str(&line);
        $out.push('\n');
    }};
}

mod c;
mod error;
mod file;
mod lua;
mod model;
mod names;
mod output;
mod plugin;

use std::path::Path;

pub use error::Error;
pub use model::Interface;
pub use output::File;

/// A kind of output.
#[derive(Clone, Copy, PartialEq, Debug)]
pub enum Target {
    /// A header and a source file, in C or C++ as the interface says, and the header that they rely on.
    Glue,
    /// Annotations for lua-language-server.
    Lua,
}

impl Interface {
    /// Reads an interface file, or a built plugin if the path ends as a shared library's does. That runs its code.
    pub fn load(path: &Path) -> Result<Self, Error> {
        let is_library = |ending: &&str| path.extension().is_some_and(|it| it.eq_ignore_ascii_case(ending));
        if ["so", "dll", "dylib"].iter().any(is_library) { plugin::read(path) } else { file::read(path) }
    }

    /// The files of a target. They depend on nothing but the interface.
    pub fn generate(&self, target: Target) -> Vec<File> {
        match target {
            Target::Glue => c::generate(self),
            Target::Lua => vec![lua::generate(self)],
        }
    }
}
