//! The examples of the README and of `docs/plugins.md` work as they are written.

use moonwire_testkit::{c_plugin, rust_plugin};

use crate::rig::Rig;

/// The code blocks of a page that are in `language`.
fn examples(page: &'static str, language: &str) -> Vec<&'static str> {
    page.split("```").skip(1).step_by(2).filter_map(|block| block.strip_prefix(language)?.strip_prefix('\n')).collect()
}

#[test]
fn the_readme_s_game_runs() {
    let page = include_str!("../../../../README.md");
    let rig = Rig::with_plugins(&[("geometry", &rust_plugin(examples(page, "rust")[0]))]);
    rig.load("game", examples(page, "lua")[0]);
    rig.run("for _ = 1, 599 do game.update(1) end");
    assert_eq!(rig.runtime.exit_code(), None);
    rig.run("game.update(1)");
    assert_eq!(rig.runtime.exit_code(), Some(0));
}

#[test]
fn the_plugin_page_s_examples_run() {
    let page = include_str!("../../../../docs/plugins.md");
    let rig = Rig::with_plugins(&[
        ("world", &rust_plugin(examples(page, "rust")[0])),
        ("money", &rust_plugin(examples(page, "rust")[1])),
        ("maths", &c_plugin(examples(page, "c")[0])),
    ]);
    let script = examples(page, "lua").concat() + "return require('maths').twice(unit.position.y)";
    assert_eq!(rig.eval::<f64>(&script), 10.0);
}
