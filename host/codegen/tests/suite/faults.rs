//! A faulty interface file gives an error that points at the fault.

use moonwire_codegen::Interface;
use moonwire_testkit::Folder;

use crate::rig::generate;

/// `^` marks where the error must point.
#[track_caller]
fn refused(marked: &str, part: &str) {
    let (before, after) = marked.split_once('^').unwrap();
    let place = format!(
        "api.toml:{}:{}: ",
        before.matches('\n').count() + 2,
        before.rsplit('\n').next().unwrap().chars().count() + 1
    );
    let message = generate(format!("\u{feff}module = 'm'\r\n{before}{after}")).unwrap_err().to_string();
    assert!(message.contains(&place) && message.contains(part), "{place}{part}: {message}");
}

#[test]
fn unknown_keys_and_bad_syntax() {
    refused("[[function]]\nname = 'f'\n^return = 'i32'", "unknown field `return`");
    refused("^[[function]]\ncall = 'f'", "missing field `name`");
    refused("language = ^'rust'", "expected `c` or `c++`");
    refused("doc = 'é' ^x", "");
    refused("^module = 'n'", "duplicate key");
}

#[test]
fn parameters_that_make_no_sense() {
    for (param, part) in [
        ("x: float", "unknown type `float`"),
        ("i32", "`name: type`"),
        ("inout x: i32", "`ref`, `out`"),
        ("ref x: text", "cannot be `ref`"),
        ("out x: i32?", "cannot be optional"),
        ("x: text[]", "a list holds"),
        ("x: i32&", "needs `language"),
        ("x: u8 = 256", "a default is"),
        ("x: i32 = f()", "a default is"),
        ("x: i32 as number", "is for sites"),
        ("a: f32", "already taken"),
    ] {
        refused(&format!("[[function]]\nname = 'f'\nparams = ['a: i32', ^'{param}']"), part);
    }
    refused("site = [{ module = 'a', function = 'f', params = [^'x: f32 as cstring'] }]", "cannot be marshalled");
    refused("site = [{ module = 'a', function = 'f', results = [^'f32 as real'] }]", "unknown marshalling");
    refused("function = [{ name = ^'f', returns = 'i32', fails = 'nonzero' }]", "returns its status");
    refused("class = [{ name = 'A', release = 'r' }]\nfunction = [{ name = 'f', returns = ^'A' }]", "write `new`");
    refused("class = [{ name = 'A', fields = [{ name = 't', type = ^'text' }] }]", "make it `readonly`");
    refused("class = [{ name = 'A', method = [{ name = ^'__add' }] }]", "takes 2 and gives 1");
}

#[test]
fn names_that_would_be_code() {
    refused("function = [{ name = 'f', call = ^'exit(1); f' }]", "set `call`");
    refused("function = [{ name = ^'switch' }]", "set `call`");
    refused("include = [^\"a.h\\\"\\n#error\"]", "a header is");
}

#[test]
fn duplicates() {
    refused("class = [{ name = 'A' }, { name = ^'A' }]", "already taken");
    refused("class = [{ name = 'A' }]\nfunction = [{ name = ^'A' }]", "already taken");
    refused("function = [{ name = 'f', params = ['a: i32'] }, { name = ^'f', params = ['b: i32?'] }]", "twice");
    refused("enum = [{ name = 'E', members = [{ name = 'a' }, { name = ^'a' }] }]", "already taken");
    refused("site = [{ module = 'a', function = 'f' }, { module = 'b', function = ^'f' }]", "another site");
}

#[test]
fn cycles() {
    refused("class = [{ name = 'A', base = ^'B' }, { name = 'B', base = 'A' }]", "cycle");
    refused("struct = [{ name = ^'A', fields = [{ name = 'a', type = 'A' }] }]", "holds itself");
}

#[test]
fn limits() {
    let nested = |depth| {
        let level = |it| format!("[[struct]]\nname = 'S{it}'\nfields = [{{ name = 'a', type = 'S{}' }}]\n", it + 1);
        (1..=depth).map(level).collect::<String>().replace(&format!("S{}'", depth + 1), "f32'")
    };
    generate(format!("module = 'm'\n{}", nested(64))).unwrap();
    refused(&nested(65).replacen("'S1'", "^'S1'", 1), "64 deep");
    let params: String = (0..33).map(|index| format!("'p{index}: i32',")).collect();
    refused(&format!("function = [{{ name = ^'f', params = [{params}] }}]"), "32 parameters");
    refused(&format!("class = [{{ name = ^'{}' }}]", "a.".repeat(9999)), "255 bytes");
    refused("enum = [{ name = 'E', type = 'u8', members = [{ name = 'a', value = 255 }, { name = ^'b' }] }]", "fit u8");
    refused("struct = [{ name = 'A', fields = [{ name = ^'a', type = 'u8', length = 257 }] }]", "1 to 256");
    assert!(generate(format!("doc = {}", "[".repeat(100_000))).unwrap_err().position.is_some());
    assert!(generate(" ".repeat((16 << 20) + 1)).unwrap_err().message.contains("16 MB"));
}

#[test]
fn files_that_are_neither_kind_of_input() {
    assert!(generate(b"\xff\xfem\0").unwrap_err().to_string().ends_with(":1:1: save the file as UTF-8"));
    let folder = Folder::new();
    let fault = |path: &std::path::Path| Interface::load(path).err().unwrap().to_string();
    assert!(fault(&folder.write("half.so", "\x7fELF")).contains("half.so: it is not a whole library"));
    assert!(fault(&folder.join("gone.dll")).contains("gone.dll: there is no such file"));
}
