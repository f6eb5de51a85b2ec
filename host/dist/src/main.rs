//! Builds the libraries and the command, and packs them. `docs/c-api.md` describes the archive.

mod archive;
mod cargo;
mod licences;
mod package;
mod symbols;

use std::path::PathBuf;

use anyhow::Result;
use clap::Parser;

use crate::archive::Contents;
use crate::cargo::Cargo;

/// Makes the release archive, and prints its path.
#[derive(Parser)]
struct Options {
    /// A Rust target, such as x86_64-pc-windows-msvc. Cargo must be able to build for it
    #[arg(long, env = "CARGO_BUILD_TARGET")]
    target: Option<String>,
    /// The folder to put it in, instead of target/dist
    #[arg(long)]
    out: Option<PathBuf>,
}

fn main() -> Result<()> {
    let Options { target, out } = Options::parse();
    let (cargo, mut contents) = (Cargo::new(target)?, Contents::default());
    package::fill(&cargo, &mut contents)?;
    contents.add("licenses/THIRD-PARTY.txt", licences::of_dependencies(&cargo)?);
    let folder = out.unwrap_or_else(|| cargo.metadata.target_directory.join("dist").into());
    let name = format!("moonwire-{}-{}", env!("CARGO_PKG_VERSION"), cargo.target);
    println!("{}", contents.write(&folder, &name, cargo.target.contains("windows"))?.display());
    Ok(())
}
