//! The committed C header is the one that `src/abi` generates.

use std::{env, fs, path::Path};

#[test]
fn the_header_is_current() {
    let root = Path::new(env!("CARGO_MANIFEST_DIR"));
    let config = cbindgen::Config::from_file(root.join("cbindgen.toml")).unwrap();
    let mut generated = Vec::new();
    let builder = cbindgen::Builder::new().with_config(config).with_src(root.join("src/abi/mod.rs"));
    builder.generate().unwrap().write(&mut generated);
    let path = root.join("include/moonwire_plugin.h");
    if env::var_os("MOONWIRE_BLESS").is_some() {
        fs::write(&path, &generated).unwrap();
    }
    assert!(fs::read(&path).unwrap() == generated, "the header is stale: run this test with MOONWIRE_BLESS=1");
}
