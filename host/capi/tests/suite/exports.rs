//! The library exports the header's functions, Unity's two, and nothing else.

use std::collections::BTreeSet;

use object::Object;

#[test]
fn the_exports_are_the_headers_functions_and_unitys() {
    let library = std::fs::read(moonwire_testkit::shared_library()).unwrap();
    let file = object::File::parse(&*library).unwrap();
    let exports = file.exports().unwrap();
    let exported: BTreeSet<_> = exports
        .map(|export| {
            export.unwrap().name().name().unwrap().escape_ascii().to_string().trim_start_matches('_').to_owned()
        })
        .collect();
    let (_, functions) = include_str!("../../include/moonwire.h").split_once("extern \"C\" {").unwrap();
    let declared = functions
        .lines()
        .filter(|line| line.starts_with(char::is_alphabetic))
        .filter_map(|line| line.split_once('(')?.0.rsplit([' ', '*']).next());
    assert_eq!(exported, declared.chain(["UnityPluginLoad", "UnityPluginUnload"]).map(String::from).collect());
}
