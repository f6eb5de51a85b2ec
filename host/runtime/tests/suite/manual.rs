//! The examples of the README and of the pages on plugins work as they are written.

use moonwire_testkit::{c_plugin, rust_plugin};

use crate::rig::Rig;
use crate::swaps::swap;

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
    let libraries =
        examples(page, "rust").into_iter().map(rust_plugin).chain(examples(page, "c").into_iter().map(c_plugin));
    let named: Vec<_> = libraries.enumerate().map(|(index, library)| (index.to_string(), library)).collect();
    let rig = Rig::with_plugins(&Vec::from_iter(named.iter().map(|(name, library)| (&**name, &**library))));
    let script = examples(page, "lua").concat() + "return require('maths').twice(unit.position.y)";
    assert_eq!(rig.eval::<f64>(&script), 10.0);
    rig.await_true("is_read == false");
}

#[test]
fn the_swap_page_s_hook_runs() {
    let rig = Rig::with_plugins(&[(
        "cars",
        &rust_plugin("#[moonwire_plugin::module] mod cars { #[derive(Default)] pub struct Car { pub mph: u32 } }"),
    )]);
    rig.run("car = require('cars').Car() car.mph = 1000");
    swap(&rig, "cars", &rust_plugin(examples(include_str!("../../../../docs/swaps.md"), "rust")[0])).unwrap();
    assert_eq!(rig.eval::<f64>("return car.speed"), 447.0);
}
