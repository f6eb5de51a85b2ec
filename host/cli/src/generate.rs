//! `moonwire gen`: writes bindings, or finds the stale ones.

use std::path::PathBuf;

use moonwire_codegen::{Interface, Target};

#[derive(Clone, Copy, PartialEq, clap::ValueEnum)]
enum Kind {
    /// The C or C++ header and source
    Glue,
    /// Annotations for lua-language-server
    Lua,
}

#[derive(clap::Args)]
pub struct Request {
    /// A TOML interface file, or a built plugin, which is loaded
    input: PathBuf,
    /// The folder to write to
    #[arg(long, value_name = "DIR", default_value = ".")]
    out: PathBuf,
    /// Write only this kind of file (may be repeated)
    #[arg(long, value_name = "KIND")]
    only: Vec<Kind>,
    /// Write nothing, and fail if a file is stale or missing
    #[arg(long)]
    check: bool,
}

pub fn run(Request { input, out, only, check }: &Request) -> anyhow::Result<u8> {
    let interface = Interface::load(input)?;
    let targets = [(Kind::Glue, Target::Glue), (Kind::Lua, Target::Lua)];
    let wanted = targets.into_iter().filter(|(kind, _)| only.is_empty() || only.contains(kind));
    let mut is_stale = false;
    for file in wanted.flat_map(|(_, target)| interface.generate(target)) {
        let path = out.join(&file.name);
        if *check && !file.is_current(out)? {
            log::error!("{} is stale or missing; run this without --check", path.display());
            is_stale = true;
        } else if !check && file.save(out)? {
            log::info!("wrote {}", path.display());
        }
    }
    Ok(is_stale.into())
}
