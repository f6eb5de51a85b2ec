//! Copies Lua's sources out of the `lua-src` crate, applies `c/lua.patch`, and compiles them with our hooks.

use std::error::Error;
use std::path::{Path, PathBuf};
use std::process::{self, Command};
use std::{env, fs};

use diffy::patch_set::{ParseOptions, PatchSet};

type Result<T> = std::result::Result<T, Box<dyn Error>>;

/// Set in the child processes of [`locate_lua`]: the file to note Lua's folder in.
const NOTE: &str = "MOONWIRE_LUA_NOTE";
const PROBE_TARGET: &str = "x86_64-unknown-linux-gnu";

fn main() -> Result<()> {
    let out = PathBuf::from(env::var_os("OUT_DIR").ok_or("OUT_DIR is not set")?);
    let original = locate_lua(&out)?;
    let patched = out.join("lua");
    fs::create_dir_all(&patched)?;
    for entry in fs::read_dir(&original)? {
        let name = entry?.file_name();
        // Not `fs::copy`, which would keep a read-only vendored file read-only.
        fs::write(patched.join(&name), fs::read(original.join(&name))?)?;
    }
    apply_patch(&patched)?;
    compile(&patched)?;
    println!("cargo::rerun-if-changed=c");
    Ok(())
}

/// `lua-src` does not tell its folder. So a child process runs its build, with this program as the C compiler,
/// and that grandchild notes the path of the first source that it is given.
fn locate_lua(out: &Path) -> Result<PathBuf> {
    if let Some(note) = env::var_os(NOTE) {
        let source = env::args_os().map(PathBuf::from).find(|argument| argument.ends_with("lapi.c"));
        if let Some(folder) = source.as_deref().and_then(Path::parent) {
            fs::write(note, folder.to_str().ok_or("the path of lua-src is not Unicode")?)?;
        } else if env::args_os().len() == 1 {
            let mut build = lua_src::Build::new();
            _ = build.target(PROBE_TARGET).host(PROBE_TARGET).out_dir(out.join("probe")).try_build(lua_src::Lua54);
        }
        process::exit(0);
    }
    let (this, note) = (env::current_exe()?, out.join("lua-folder"));
    let mut child = Command::new(&this);
    child.env(NOTE, &note).env(format!("CC_{PROBE_TARGET}"), &this).env_remove("RUSTC_WRAPPER").output()?;
    Ok(fs::read_to_string(&note).map_err(|error| format!("cannot find the sources in lua-src: {error}"))?.into())
}

fn apply_patch(folder: &Path) -> Result<()> {
    let text = fs::read_to_string("c/lua.patch")?;
    for file in PatchSet::parse(&text, ParseOptions::unidiff()) {
        let file = file?;
        let patch = file.patch().as_text().ok_or("lua.patch holds only text")?;
        let path = folder.join(patch.modified().ok_or("each part of lua.patch names its file")?);
        fs::write(&path, diffy::apply(&fs::read_to_string(&path)?, patch)?)?;
    }
    Ok(())
}

fn compile(patched: &Path) -> Result<()> {
    let mut build = cc::Build::new();
    build
        .files(["c/core.c", "c/libraries.c"])
        .include(patched)
        .include("c")
        .warnings(false)
        .define("LUA_COMPAT_5_3", None);
    match env::var("CARGO_CFG_TARGET_OS")?.as_str() {
        "windows" if env::var_os("CARGO_FEATURE_EXPORT").is_some() => build.define("LUA_BUILD_AS_DLL", None),
        "windows" => &mut build,
        "macos" => build.define("LUA_USE_MACOSX", None),
        "ios" => build.define("LUA_USE_IOS", None),
        _ => build.define("LUA_USE_LINUX", None),
    };
    if env::var_os("CARGO_FEATURE_TORTURE").is_some() {
        for switch in ["LUAI_ASSERT", "LUA_USE_APICHECK", "HARDSTACKTESTS", "HARDMEMTESTS"] {
            build.define(switch, None);
        }
    }
    // An unoptimised interpreter makes an engine's debug build unplayable, and helps nobody debug it.
    if env::var("OPT_LEVEL")? == "0" {
        build.opt_level(1);
    }
    // GCC would merge the ends of the interpreter's opcodes, and the hooks would then cost pure Lua more.
    build.flag_if_supported("-fno-crossjumping").flag_if_supported("-fno-gcse");
    // Pairs of pointers would be stored through vector registers, which delays reading them back.
    build.flag_if_supported("-fno-tree-slp-vectorize");
    // mlua-sys names Lua's functions but does not depend on this crate, so the linker may meet it later.
    build.link_lib_modifier("+whole-archive").try_compile("moonwire_lua")?;
    Ok(())
}
