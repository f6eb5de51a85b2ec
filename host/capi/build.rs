//! Names the shared library, and has the second build export Lua's API.

use std::path::PathBuf;
use std::{env, fs};

fn main() {
    let variable = |name| env::var(name).unwrap_or_default();
    let has_lua = env::var_os("CARGO_FEATURE_LUA_API").is_some();
    let mut arguments = Vec::new();
    match (&*variable("CARGO_CFG_TARGET_VENDOR"), &*variable("CARGO_CFG_TARGET_OS")) {
        // There Lua's own `dllexport` does it.
        (_, "windows") => {}
        ("apple", _) => {
            arguments.push("-Wl,-install_name,@rpath/libmoonwire.dylib".to_owned());
            arguments.extend(has_lua.then(|| {
                "-Wl,-exported_symbol,_lua_*,-exported_symbol,_luaL_*,-exported_symbol,_luaopen_*".to_owned()
            }));
        }
        (_, system) => {
            // Plugins keep pointers into the library, and it must not bind to the `lua_*` of an engine's own Lua.
            arguments.push("-Wl,-soname,libmoonwire.so,-z,nodelete,-Bsymbolic".to_owned());
            arguments.extend((system == "android").then(|| "-Wl,-z,max-page-size=16384".to_owned()));
            if has_lua {
                // It is a second script beside rustc's own, which only lld accepts.
                let script = PathBuf::from(variable("OUT_DIR")).join("lua.map");
                fs::write(&script, "{ global: lua_*; luaL_*; luaopen_*; };").expect("OUT_DIR can be written");
                arguments.extend([
                    "-fuse-ld=lld".to_owned(),
                    "-Xlinker".to_owned(),
                    format!("--version-script={}", script.display()),
                ]);
            }
        }
    }
    arguments.iter().for_each(|argument| println!("cargo::rustc-cdylib-link-arg={argument}"));
    println!("cargo::rerun-if-changed=build.rs");
}
