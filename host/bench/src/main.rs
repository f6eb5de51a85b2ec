//! Times Moonwire beside its baselines. `docs/performance.md` has the method and the figures.

mod calls;
mod contenders;
mod engines;
mod reload;
mod swaps;

use anyhow::{Result, ensure};
use clap::Parser;

/// Times Moonwire beside hand-written C and mlua. With no command, prints every table.
#[derive(Parser)]
struct Options {
    /// How often each figure is taken. The least counts
    #[arg(long, default_value_t = 30)]
    rounds: usize,
    #[command(subcommand)]
    part: Option<Part>,
}

#[derive(clap::Subcommand)]
enum Part {
    /// Calls between Lua and native code
    Calls,
    /// The same calls from engines in C and C++. It needs a C++ compiler
    Engines,
    /// Reloading Lua modules
    Reload,
    /// Swapping plugins
    Swaps,
    /// Is Moonwire's process for `calls`
    #[command(hide = true)]
    Serve,
    /// Runs one workload of Moonwire once, for a profiler
    Once { workload: String, count: i64 },
}

fn main() -> Result<()> {
    let Options { rounds, part } = Options::parse();
    ensure!(!cfg!(debug_assertions), "the figures of a debug build mean nothing: run with --release");
    ensure!(rounds > 0, "there must be at least one round");
    match part {
        Some(Part::Calls) => calls::print(rounds),
        Some(Part::Engines) => engines::print(rounds),
        Some(Part::Reload) => reload::print(rounds),
        Some(Part::Swaps) => swaps::print(rounds),
        Some(Part::Serve) => contenders::Moonwire::start()?.serve(),
        Some(Part::Once { workload, count }) => contenders::Moonwire::start()?.run(&workload, count),
        None => [calls::print, engines::print, reload::print, swaps::print].iter().try_for_each(|print| print(rounds)),
    }
}
