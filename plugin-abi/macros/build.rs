//! Tells `moonwire-plugin` where this crate is: once they are packaged, it is no longer inside that one.

fn main() {
    let folder = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets CARGO_MANIFEST_DIR");
    println!("cargo::metadata=folder={folder}");
    // By its full path, so that this runs again in a checkout that has moved.
    println!("cargo::rerun-if-changed={folder}/build.rs");
}
