//! The table of calls through the C API and the C++ header, with the shared library.

use std::fs;
use std::process::Command;

use anyhow::Result;
use moonwire_testkit::{Folder, header_folders, library_name, repository, run};

use crate::calls::{self, MEAN_TARGET, NATIVE};
use crate::contenders::Contender;

/// Each is the folder of a host and a plugin, their ending, and its compiler.
const LANGUAGES: [[&str; 3]; 2] = [["c", "-std=c99", "cc"], ["cpp", "-std=c++17", "c++"]];

fn build(folder: &Folder) -> Result<()> {
    run(Command::new(env!("CARGO")).args(["build", "--release", "-p", "moonwire-capi"]).current_dir(repository()));
    let library = library_name("moonwire");
    fs::copy(std::env::current_exe()?.with_file_name(&library), folder.join(library))?;
    for [language, standard, compiler] in LANGUAGES {
        fs::create_dir(folder.join(language))?;
        let plugin = format!("{language}/{}", library_name("bench"));
        let outputs = [
            ("plugin", ["-shared", "-fPIC", "-fvisibility=hidden"], plugin),
            ("host", ["-L.", "-lmoonwire", "-Wl,-rpath,$ORIGIN"], format!("{language}-host")),
        ];
        for (name, options, output) in outputs {
            let mut command = Command::new(compiler);
            header_folders().iter().for_each(|headers| _ = command.arg("-I").arg(headers));
            command.arg(repository().join(format!("host/bench/{language}/{name}.{language}")));
            run(command.args([standard, "-O3", "-o", &output]).args(options).current_dir(folder.path()));
        }
    }
    folder.write("workloads.lua", include_str!("../workloads.lua"));
    Ok(())
}

pub fn print(rounds: usize) -> Result<()> {
    let folder = Folder::new();
    build(&folder)?;
    let start = |language: &str| {
        let mut host = Command::new(folder.join(format!("{language}-host")));
        Contender::start(host.args([".", language]).current_dir(folder.path()))
    };
    let rows: Vec<_> = NATIVE.iter().chain([&("The same, in batches of 1,000", "batch", 2.3)]).collect();
    let least = calls::measure(&rows, rounds, || Ok([Contender::baseline("c")?, start("c")?, start("cpp")?]))?;

    println!("| {:36} | Hand C | C API | Over C |   C++ | Over C | Target      |", "ns an operation");
    println!("|{:-<38}|-------:|------:|-------:|------:|-------:|:------------|", "");
    let line = |title: &str, [hand, c, cpp]: [String; 3], [by_c, by_cpp]: [f64; 2], target: f64| {
        let verdict = calls::verdict(by_c.min(by_cpp), target);
        println!("| {title:36} | {hand:>6} | {c:>5} | {by_c:6.2} | {cpp:>5} | {by_cpp:6.2} | {verdict} |");
    };
    for ((title, _, target), times) in rows.iter().zip(&least) {
        line(title, times.map(|time| format!("{time:.1}")), [times[0] / times[1], times[0] / times[2]], *target);
    }
    line(
        "Geometric mean of the first ten",
        Default::default(),
        [1, 2].map(|ours| calls::mean(&least, 0, ours)),
        MEAN_TARGET,
    );
    Ok(())
}
