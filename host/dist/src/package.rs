//! What the archive holds, and where.

use std::fs;
use std::path::Path;

use anyhow::{Context, Result};

use crate::archive::{Contents, read};
use crate::cargo::{Built, Cargo};
use crate::symbols;

/// Each folder of the archive that comes from the repository as it is.
const COPIED: [(&str, &str); 6] = [
    ("README.md", ""),
    ("LICENSE", "licenses"),
    ("docs", "docs"),
    ("engines/cpp", "engines/cpp"),
    ("host/capi/include", "include"),
    ("plugin-abi/include", "include"),
];

/// Where a build's libraries are in the archive. One that the target lacks is empty.
#[derive(Default)]
struct Libraries {
    shared: String,
    import: String,
    archive: String,
}

fn add_libraries(built: &Built, base: &str, contents: &mut Contents) -> Result<Libraries> {
    let mut libraries = Libraries::default();
    for file in &built.files {
        let name = file.file_name().context("an output has a name")?.to_string_lossy();
        let (place, folder, content) = match name.split_once('.').unwrap_or_default().1 {
            "so" | "dylib" => (&mut libraries.shared, "lib", read(file)?),
            "dll" => (&mut libraries.shared, "bin", read(file)?),
            "dll.a" | "dll.lib" => (&mut libraries.import, "lib", read(file)?),
            "a" | "lib" => (&mut libraries.archive, "lib", symbols::keep_apart(&read(file)?)?),
            _ => continue,
        };
        *place = format!("{base}{folder}/{name}");
        contents.add(&*place, content);
    }
    Ok(libraries)
}

/// Lua's licence is the last comment of its header.
fn lua_licence(sources: &Path) -> Result<String> {
    let header = fs::read_to_string(sources.join("lua.h"))?;
    let comment = header.rsplit_once("/*****").and_then(|(_, rest)| rest.split_once("*/"));
    Ok(comment
        .context("lua.h ends with no licence")?
        .0
        .lines()
        .flat_map(|line| [line.trim_matches('*').trim(), "\n"])
        .collect())
}

pub fn fill(cargo: &Cargo, contents: &mut Contents) -> Result<()> {
    COPIED.iter().try_for_each(|(source, folder)| contents.copy(&cargo.root().join(source), folder))?;
    let is_ios = cargo.target.contains("-ios");
    let kinds = if is_ios { "--crate-type=staticlib" } else { "--crate-type=cdylib,staticlib" };
    let built = cargo.build(&["--package=moonwire-capi", "--lib", kinds, "--", "--print=native-static-libs"])?;
    let libraries = add_libraries(&built, "", contents)?;
    contents.add("licenses/LUA.txt", lua_licence(&built.lua)?);

    let mut with_lua = Libraries::default();
    if !is_ios {
        let built = cargo.build(&["--package=moonwire-capi", "--lib", "--features=lua-api"])?;
        with_lua = add_libraries(&built, "lua-api/", contents)?;
        for header in ["lua.h", "luaconf.h", "lauxlib.h", "lualib.h"] {
            contents.copy(&built.lua.join(header), "lua-api/include")?;
        }
        contents.add("lua-api/include/lua.hpp", include_str!("../templates/lua.hpp"));
    }
    if !is_ios && !cargo.target.contains("android") {
        let command = cargo.build(&["--package=moonwire-cli", "--bin=moonwire"])?;
        contents.copy(command.files.first().context("cargo has built no command")?, "bin")?;
    }

    let values = [
        ("@VERSION@", env!("CARGO_PKG_VERSION")),
        ("@SHARED@", &libraries.shared),
        ("@IMPORT@", &libraries.import),
        ("@STATIC@", &libraries.archive),
        ("@LUA_API_SHARED@", &with_lua.shared),
        ("@LUA_API_IMPORT@", &with_lua.import),
        ("@SYSTEM_LIBRARIES@", &built.system_libraries),
    ];
    for (path, template) in [
        ("lib/cmake/moonwire/moonwire-config.cmake", include_str!("../templates/config.cmake")),
        ("lib/cmake/moonwire/moonwire-config-version.cmake", include_str!("../templates/version.cmake")),
        ("lib/pkgconfig/moonwire.pc", include_str!("../templates/moonwire.pc")),
    ] {
        contents.add(path, values.iter().fold(template.to_owned(), |text, (name, value)| text.replace(name, value)));
    }
    Ok(())
}
