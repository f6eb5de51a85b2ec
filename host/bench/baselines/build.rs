//! Compiles the hand-written binding against the headers of the Lua that mlua-sys builds.

fn main() {
    let headers = std::env::var_os("DEP_LUA_INCLUDE").expect("mlua-sys tells where Lua's headers are");
    cc::Build::new().file("src/hand.c").include(headers).warnings_into_errors(true).compile("hand");
    println!("cargo::rerun-if-changed=src/hand.c");
}
