//! Finds the crates of this build that cannot change unnoticed: those from a registry or a git commit, whose own
//! dependencies all are too.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::PathBuf;
use std::{env, fs};

use toml::de::{DeTable, DeValue};

/// The entries of a lock file that share a package's name.
#[derive(Default)]
struct Package {
    has_path: bool,
    releases: Vec<String>,
    dependencies: Vec<String>,
}

fn packages(lock: &str) -> Option<BTreeMap<String, Package>> {
    let mut packages: BTreeMap<_, Package> = BTreeMap::new();
    for entry in DeTable::parse(lock).ok()?.get_ref().get("package")?.get_ref().as_array()? {
        let value = |key: &str| entry.get_ref().get(key).map(|value| value.get_ref());
        let text = |key| value(key).and_then(DeValue::as_str);
        let package = packages.entry(text("name")?.to_owned()).or_default();
        package.has_path |= text("source").is_none();
        package.releases.extend(["version", "source", "checksum"].into_iter().filter_map(text).map(str::to_owned));
        let needed = value("dependencies").and_then(DeValue::as_array).into_iter().flatten();
        package
            .dependencies
            .extend(needed.filter_map(|it| it.get_ref().as_str()?.split(' ').next()).map(str::to_owned));
    }
    Some(packages)
}

/// A hash of the releases of `name` and of all that it needs, unless one of those is a folder that anyone may edit.
fn stamp(name: &String, packages: &BTreeMap<String, Package>) -> Option<u64> {
    let (mut hasher, mut seen, mut pending) = (DefaultHasher::new(), BTreeSet::from([name]), vec![name]);
    while let Some(name) = pending.pop() {
        let package = packages.get(name).filter(|package| !package.has_path)?;
        package.releases.hash(&mut hasher);
        pending.extend(package.dependencies.iter().filter(|name| seen.insert(name)));
    }
    Some(hasher.finish())
}

/// Each by its name in Rust, with its stamp. Cargo does not say which lock file it has used, so all that might be must agree.
pub fn crates() -> BTreeMap<String, String> {
    let (folder, own) =
        (PathBuf::from(env::var_os("CARGO_MANIFEST_DIR").unwrap_or_default()), env::var("CARGO_PKG_NAME"));
    let locks = folder.ancestors().filter_map(|folder| packages(&fs::read_to_string(folder.join("Cargo.lock")).ok()?));
    let locks: Vec<_> = locks.filter(|lock| own.as_ref().is_ok_and(|own| lock.contains_key(own))).collect();
    let stamped = |name: &String| {
        let stamps = locks.iter().map(|lock| stamp(name, lock).map(|stamp| format!("{stamp:x}")));
        Some((name.replace('-', "_"), stamps.collect::<Option<String>>()?))
    };
    let is_own = |name: &String| env::var("CARGO_CRATE_NAME").is_ok_and(|own| own == *name);
    locks.iter().take(1).flat_map(BTreeMap::keys).filter_map(stamped).filter(|(name, _)| !is_own(name)).collect()
}
