//! `moonwire new`.

use std::fs;
use std::path::Path;

use moonwire_testkit::{Folder, edited, repository};

use crate::process::{Running, assert_has, finish, moonwire};

fn names(folder: &Path) -> Vec<String> {
    let mut names: Vec<_> =
        fs::read_dir(folder).unwrap().map(|entry| entry.unwrap().file_name().into_string().unwrap()).collect();
    names.sort();
    names
}

/// The points, the sides, the gain and the total in a line that the project prints.
fn numbers(line: &str) -> [i64; 4] {
    line.split([' ', ':']).filter_map(|word| word.parse().ok()).collect::<Vec<_>>().try_into().unwrap()
}

#[test]
fn a_project_inside_another_workspace_runs_and_takes_each_edit_that_it_suggests() {
    let folder = Folder::new();
    folder.write("Cargo.toml", "[workspace]\n");
    let (code, _, log) = finish(&mut moonwire(folder.path(), &["new", "games/mön spiel"]));
    assert_eq!(code, 0, "{log}");
    assert_has(&log, "run: moonwire dev ");
    let project = folder.join("games/mön spiel");
    // The versions that are at hand without a network.
    fs::copy(repository().join("Cargo.lock"), project.join("Cargo.lock")).unwrap();
    let edit = |file: &str, old: &str, new: &str| {
        let path = project.join(file);
        folder.replace(&path, edited(&fs::read_to_string(&path).unwrap(), old, new));
    };

    let mut game = Running::start(&mut moonwire(folder.path(), &["dev", "games/mön spiel"]));
    game.out.expect("Ada rolls ");
    edit("scripts/main.lua", "\"Ada\"", "\"Grace\"");
    game.out.expect("Grace rolls ");
    edit("plugins/dice.c", "SIDES = 6", "SIDES = 100");
    game.out.expect(" of 100 ");
    edit("plugins/counter/src/lib.rs", "BONUS: i64 = 0", "BONUS: i64 = 1000");
    game.log.expect("swapped Counter");
    while numbers(&game.out.expect("Grace rolls "))[2] < 1000 {}

    let mut sum = 0;
    for [_, _, gain, total] in game.out.seen.iter().map(|line| numbers(line)) {
        sum += gain;
        assert_eq!(total, sum, "the total was not kept");
    }
    assert!(game.log.seen.iter().all(|line| !line.contains("warning")), "{:#?}", game.log.seen);
}

#[test]
fn the_sdk_s_manifests_keep_up_with_the_real_ones() {
    let folder = Folder::new();
    assert_eq!(finish(&mut moonwire(folder.path(), &["new", "."])).0, 0);
    let section = |manifest: &Path, title: &str| {
        let text = fs::read_to_string(manifest).unwrap();
        let lines = text.lines().skip_while(|line| *line != title).take_while(|line| !line.is_empty());
        let lines: Vec<_> = lines.filter(|line| !line.contains("path = ")).map(str::to_owned).collect();
        assert!(!lines.is_empty(), "{} has no {title}", manifest.display());
        lines
    };
    for (file, title) in
        [("Cargo.toml", "[features]"), ("Cargo.toml", "[dependencies]"), ("macros/Cargo.toml", "[dependencies]")]
    {
        let (copy, real) = (folder.join("sdk").join(file), repository().join("plugin-abi").join(file));
        assert_eq!(section(&copy, title), section(&real, title), "change host/cli/src/new/templates too");
    }
}

#[test]
fn an_empty_folder_is_filled() {
    let folder = Folder::new();
    assert_eq!(finish(moonwire(&repository(), &["new"]).arg(folder.path())).0, 0);
    assert_eq!(names(folder.path()), [".gitignore", "Cargo.toml", "README.md", "plugins", "scripts", "sdk"]);
}

#[test]
fn what_is_in_the_way_is_refused_and_left_as_it_was() {
    let folder = Folder::new();
    let notes = folder.write("full/.notes", "mine");
    for (path, reason) in [
        ("full", "full is not empty"),
        ("missing/../full", "full is not empty"),
        ("full/.notes", ".notes cannot be made"),
        ("full/.notes/game", ".notes cannot be made"),
    ] {
        let (code, _, log) = finish(&mut moonwire(folder.path(), &["new", path]));
        assert_eq!(code, 1);
        assert_has(&log, reason);
        assert_eq!([names(folder.path()), names(&folder.join("full"))], [["full"], [".notes"]]);
        assert_eq!(fs::read_to_string(&notes).unwrap(), "mine");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_failure_midway_leaves_nothing() {
    // The first files fit the system's longest path, and those of the plugins do not.
    let folder = Folder::new();
    let path = "deep/".repeat((libc::PATH_MAX as usize - "/plugins/counter/".len()) / "deep/".len());
    let (code, _, log) = finish(&mut moonwire(folder.path(), &["new", &path]));
    assert_eq!(code, 1);
    assert_has(&log, "plugins/counter/Cargo.toml cannot be written");
    assert_eq!(names(folder.path()), [""; 0]);
}
