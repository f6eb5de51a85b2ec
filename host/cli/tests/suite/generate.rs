//! `moonwire gen`.

use moonwire_testkit::{Folder, c_plugin, library_name};

use crate::process::{assert_has, finish, moonwire};

#[test]
fn check_finds_missing_and_stale_files_and_writes_nothing() {
    let folder = Folder::new();
    let generate = |more: &[&str]| finish(moonwire(folder.path(), &["gen", "my é.toml", "--out", "a/b"]).args(more));
    folder.write("my é.toml", "module = 'api'");
    assert_eq!((generate(&["--check"]).0, folder.join("a").exists()), (1, false));
    assert_has(&generate(&[]).2, "api_bindings.c");
    assert_eq!([generate(&[]), generate(&["--check"])], <[_; 2]>::default());

    folder.write("my é.toml", "module = 'api'\nfunction = [{ name = 'f' }]");
    let (code, _, log) = generate(&["--check"]);
    assert_eq!((code, log.lines().count()), (1, 2));
    assert_has(&log, "api_annotations.lua is stale");

    folder.write("my é.toml", "module = 'api'\nfunction = [{ name = 'f', returns = 'int' }]");
    let (code, _, log) = generate(&[]);
    assert_eq!(code, 1);
    assert_has(&log, "my é.toml:2:37: unknown type `int`");
}

#[test]
fn a_plugin_gives_annotations() {
    let (folder, library) = (Folder::new(), library_name("any"));
    folder.write(&library, c_plugin(include_str!("../../../../plugins/canvas.c")));
    assert_eq!(finish(&mut moonwire(folder.path(), &["gen", &library, "--only", "lua"])).0, 0);
    let annotations = std::fs::read_to_string(folder.join("canvas_annotations.lua")).unwrap();
    assert_has(&annotations, "function M.Canvas:plot(x, y, glyph) end");
    assert!(!folder.join("canvas_bindings.h").exists());
}
