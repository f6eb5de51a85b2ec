//! A real library, edited and reloaded. It is not part of the repository: `PENLIGHT` names the folder that has `pl/`.

use std::{env, fs, path::PathBuf};

use moonwire_testkit::{Folder, edited};

use crate::rig::Rig;

/// A rig with a copy of Penlight, and the names of its modules.
fn rig() -> (Rig, Vec<String>) {
    let (folder, mut names) = (Folder::new(), Vec::new());
    let root = PathBuf::from(env::var_os("PENLIGHT").expect("PENLIGHT names the folder that has pl/"));
    for file in fs::read_dir(root.join("pl")).unwrap().map(|entry| entry.unwrap().path()) {
        let stem = file.file_stem().unwrap().to_str().unwrap();
        folder.write(format!("pl/{stem}.lua"), fs::read(&file).unwrap());
        names.push(format!("pl.{stem}"));
    }
    names.sort();
    // Penlight wants LuaFileSystem, a C module, but calls it only when asked about files.
    (
        Rig::with(folder, |builder| {
            builder.embed("lfs", "return setmetatable({}, { __index = function() return error end })")
        }),
        names,
    )
}

#[test]
#[ignore = "needs Penlight; .ci/run installs it and runs this"]
fn every_module_takes_an_edit_and_runs_nothing_again() {
    let names = rig().1;
    assert!(names.len() > 30);
    for name in names {
        let rig = rig().0;
        rig.run(&format!("require '{name}'"));
        let file = format!("{}.lua", name.replace('.', "/"));
        let text = fs::read_to_string(rig.folder.join(&file)).unwrap();
        let is_head =
            |line: &&str| line.trim_start_matches("local ").starts_with("function ") && line.trim_end().ends_with(')');
        let heads: Vec<_> = text.lines().filter(is_head).collect();
        let lines = text
            .lines()
            .map(|line| if heads.contains(&line) { format!("{line} local _edited = 1;") } else { line.to_owned() });
        rig.folder.write(&file, format!("-- a new first line\n{}\n", lines.collect::<Vec<_>>().join("\n")));
        let report = rig.runtime.reload(&name).unwrap_or_else(|error| panic!("{error}"));
        assert_eq!([report.ran, report.removed, report.skipped].concat(), [], "{name}");
        assert_eq!(report.swapped.is_empty(), heads.is_empty(), "{name}");
    }
}

#[test]
#[ignore = "needs Penlight; .ci/run installs it and runs this"]
fn classes_take_edits() {
    let rig = rig().0;
    let text = "local class = require 'pl.class'
        local Animal = class()
        function Animal:_init(name) self.name = name end
        function Animal:speak() return self.name .. ' hums' end
        local Cat = class(Animal)
        Cat.lives = 9
        function Cat:purr() return 1 end
        return { Animal = Animal, Cat = Cat }";
    rig.load("zoo", text);
    rig.run("tom = zoo.Cat('tom')");
    let text = edited(
        &edited(&edited(text, "hums", "sings"), "= 9", "= 7"),
        "return {",
        "function Cat:nap() return 'zzz' end return {",
    );
    rig.folder.write("zoo.lua", text);
    assert_eq!(rig.runtime.reload("zoo").unwrap().skipped, []);
    assert_eq!(rig.eval::<String>("return tom:speak() .. tom.lives .. tom:nap()"), "tom sings7zzz");
}
