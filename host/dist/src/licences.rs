//! The licences of all that is compiled into the archive's files.

use std::collections::{BTreeMap, BTreeSet};
use std::fs;

use anyhow::Result;

use crate::cargo::Cargo;

/// Each different text once, after the crates that come with it.
pub fn of_dependencies(cargo: &Cargo) -> Result<String> {
    let linked = cargo.linked_crates(&["moonwire-capi", "moonwire-cli"])?;
    let mut texts = BTreeMap::<String, BTreeSet<String>>::new();
    for package in cargo.metadata.packages.iter().filter(|package| package.source.is_some()) {
        let name = format!("{} v{}", package.name, package.version);
        if !linked.lines().any(|line| line.split(" (").next() == Some(&name)) {
            continue;
        }
        let terms = package.license.as_deref().unwrap_or("the terms below");
        let mut own = Vec::new();
        for entry in package.manifest_path.with_file_name("").read_dir_utf8()? {
            let (entry, starts) = (entry?, ["LICENSE", "LICENCE", "COPYING", "NOTICE", "UNLICENSE"]);
            if entry.path().is_file() && starts.iter().any(|start| entry.file_name().to_uppercase().starts_with(start))
            {
                own.push(fs::read_to_string(entry.path())?);
            }
        }
        if own.is_empty() {
            let home = package.repository.as_deref().unwrap_or("its repository");
            own.push(format!("This crate has no licence file. The text is at {home}.\n"));
        }
        own.into_iter().for_each(|text| _ = texts.entry(text).or_default().insert(format!("{name}: {terms}\n")));
    }
    let sections =
        texts.into_iter().map(|(text, crates)| format!("{:=<80}\n{}\n{text}\n", "", String::from_iter(crates)));
    Ok("Rust's standard library: MIT OR Apache-2.0\n\n".to_owned() + &String::from_iter(sections))
}
