//! Engines that have a Lua of their own, or code for Lua's API.

use std::path::{Path, PathBuf};
use std::process::Command;

use moonwire_testkit::run;

use crate::unpacked::{Unpacked, printed};

fn hosts() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/hosts")
}

fn beside(version: &str) -> String {
    format!("Lua {version}\tnil\tLua 5.4function\nfalse\ttheirs")
}

#[test]
#[ignore = "needs CMake, and Debian's Lua 5.3, Lua 5.4 and LPeg"]
fn each_target_of_the_cmake_package_works() {
    let unpacked = Unpacked::new();
    unpacked.cmake(&hosts());
    for version in ["5.3", "5.4"] {
        for kind in ["static", "moonwire"] {
            let host = unpacked.join(&format!("build/own_lua_{version}_{kind}"));
            assert_eq!(printed(&mut Command::new(host)), beside(version));
        }
    }
    let modules = printed(Command::new("pkg-config").args(["--variable=INSTALL_CMOD", "lua5.4"]));
    let once = "4\t8\t12\nfalse\tbad argument #1 to 'twice' (number expected, got table)";
    let output = printed(Command::new(unpacked.join("build/lua_api")).env("LUA_CPATH", format!("{modules}/?.so")));
    // Lua names a function by whichever of its two homes it finds first.
    assert_eq!(output.replace("legacy.", ""), [once, once].join("\n"));
}

#[test]
#[ignore = "needs pkg-config and Debian's Lua 5.4"]
fn pkg_config_links_the_static_library_before_an_engines_own_lua() {
    let unpacked = Unpacked::new();
    std::fs::remove_file(unpacked.join("lib/libmoonwire.so")).unwrap();
    let build =
        r#"cc "$0" -o host $(pkg-config --static --cflags --libs moonwire lua5.4 | sed s/-llua5.4/-l:liblua5.4.a/)"#;
    let mut shell = Command::new("sh");
    shell.args(["-c", build]).arg(hosts().join("own_lua.c")).env("PKG_CONFIG_PATH", "lib/pkgconfig");
    run(shell.current_dir(unpacked.join(".")));
    assert_eq!(printed(&mut Command::new(unpacked.join("host"))), beside("5.4"));
}

#[test]
#[ignore = "needs LÖVE"]
fn love_runs_either_build_beside_its_luajit() {
    let unpacked = Unpacked::new();
    for library in ["lib/libmoonwire.so", "lua-api/lib/libmoonwire.so"] {
        let mut love = Command::new("love");
        love.arg(hosts().join("love")).env("MOONWIRE_LIBRARY", unpacked.join(library)).env("HOME", unpacked.join("."));
        assert_eq!(printed(&mut love), "LuaJIT\tLua 5.4 3\tgame:1: caught");
    }
}

#[test]
#[ignore = "makes three release builds"]
fn the_archive_has_the_licences_and_a_command_that_runs() {
    let unpacked = Unpacked::new();
    let text = |name: &str| std::fs::read_to_string(unpacked.join("licenses").join(name)).unwrap();
    assert!(text("LUA.txt").contains("PUC-Rio") && text("LUA.txt").contains("WITHOUT WARRANTY"));
    assert!(text("LICENSE").contains("MIT"));
    let others = text("THIRD-PARTY.txt");
    assert!(["\nmlua v", "\ntree-sitter v", "\nclap v"].iter().all(|name| others.contains(name)));
    assert!(!others.contains("\ncbindgen v"));
    std::fs::write(unpacked.join("hello.lua"), "print(6 * 7)").unwrap();
    assert_eq!(printed(Command::new(unpacked.join("bin/moonwire")).arg("run").arg(unpacked.join("hello.lua"))), "42");
}
