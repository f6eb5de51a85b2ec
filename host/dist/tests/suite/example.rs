//! The archive's C++ host, as its README has a user try it.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::{Child, Command, Stdio};
use std::sync::mpsc;

use moonwire_testkit::{PATIENCE, edited};

use crate::unpacked::Unpacked;

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        _ = (self.0.kill(), self.0.wait());
    }
}

#[test]
#[ignore = "needs CMake and a C++ compiler"]
fn the_cpp_host_sees_a_lua_edit_and_a_plugin_swap() {
    let unpacked = Unpacked::new();
    let project = unpacked.join("engines/cpp");
    unpacked.cmake(&project);
    let mut host = Command::new(unpacked.join("build/host"));
    host.arg(project.join("scripts")).arg(unpacked.join("build/plugins")).env_remove("LD_LIBRARY_PATH");
    let mut host = Running(host.stdout(Stdio::piped()).spawn().unwrap());
    let (output, (sender, lines)) = (BufReader::new(host.0.stdout.take().unwrap()), mpsc::channel());
    std::thread::spawn(move || output.lines().try_for_each(|line| sender.send(line.unwrap())));
    let expect = |part: &str| while !lines.recv_timeout(PATIENCE).expect(part).contains(part) {};
    let edit = |file: &str, old: &str, new: &str| {
        let text = fs::read_to_string(project.join(file)).unwrap();
        fs::write(project.join(file), edited(&text, old, new)).unwrap();
    };

    expect("frame 1: the red ball falls at gravity 9.8");
    edit("scripts/game.lua", "falls", "floats");
    expect("floats at gravity 9.8");
    edit("physics.cpp", "= 9.8", "= 1.6");
    unpacked.cmake(&project);
    expect("floats at gravity 1.6");
    edit("scripts/game.lua", "  if ball", "  moonwire.quit(0)\n  if ball");
    expect("bounces: ");
    assert!(host.0.wait().unwrap().success());
}
