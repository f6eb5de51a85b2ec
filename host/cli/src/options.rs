//! The command line.

use std::ffi::OsString;
use std::path::PathBuf;

/// Lua 5.4 scripting in which scripts and native plugins are replaced while the game runs.
#[derive(clap::Parser)]
#[command(name = "moonwire", version)]
pub enum Command {
    /// Run a Lua file as a module, and call its `update` each frame if it has one
    Run {
        /// The script. `require` looks in its folder
        file: PathBuf,
        #[command(flatten)]
        options: Options,
    },
    /// Run DIR/scripts/main.lua live, and build the plugin sources in DIR/plugins on each save
    Dev {
        /// The project
        #[arg(default_value = ".")]
        dir: PathBuf,
        #[command(flatten)]
        options: Options,
    },
    /// Make a working project, with a script, a Rust plugin and a C plugin
    New {
        /// A folder that is empty or does not exist yet
        dir: PathBuf,
    },
}

#[derive(clap::Args)]
pub struct Options {
    /// Load the plugins in this folder (may be repeated)
    #[arg(long, value_name = "DIR")]
    pub plugins: Vec<PathBuf>,
    /// Reload scripts and plugins when their files change, and wait for a save after an error
    #[arg(long)]
    pub watch: bool,
    /// Watch by reading the files four times a second, for network shares and container mounts
    #[arg(long)]
    pub poll: bool,
    /// Frames a second; 0 runs them as fast as possible
    #[arg(long, value_name = "N", default_value_t = 60)]
    pub fps: u32,
    /// Stop after this many frames
    #[arg(long, value_name = "N")]
    pub frames: Option<u64>,
    /// Passed to the script in `arg`
    #[arg(last = true)]
    pub args: Vec<OsString>,
}

/// How often `--poll` looks.
pub const POLL_INTERVAL: std::time::Duration = std::time::Duration::from_millis(250);
