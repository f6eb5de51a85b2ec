//! The table of calls between Lua and native code.

use std::process::Command;

use anyhow::Result;

use crate::contenders::Contender;

/// Operations in one round of one workload.
const COUNT: i64 = 500_000;
/// Each start gives a contender other string hashes and addresses, which can be lucky or unlucky.
const ROUNDS_A_START: usize = 5;
pub const MEAN_TARGET: f64 = 2.4;

/// A title, a workload of `workloads.lua`, and the least speed-up over hand-written C that we accept.
pub type Row = (&'static str, &'static str, f64);

pub const NATIVE: [Row; 10] = [
    ("add(int, int)", "add", 1.5),
    ("Method, on a class with fields", "method", 3.5),
    ("Field get", "get", 4.5),
    ("Field set", "set", 4.5),
    ("dot(Vec3, Vec3)", "dot", 3.3),
    ("cross, returning a new Vec3", "cross", 3.0),
    ("String argument", "string_argument", 1.5),
    ("String result", "string_result", 0.9),
    ("step(dt) on each of 10,000 objects", "objects", 3.3),
    ("Engine calls Lua, protected", "callback", 1.5),
];
const OTHERS: [Row; 9] = [
    ("An inherited method", "inherited", 1.0),
    ("An icall that calls back into Lua", "call_back", 1.0),
    ("Two overloads, in turn", "overloaded", 1.0),
    ("Six arguments", "six_arguments", 1.0),
    ("a + b, returning a new Vec3", "operator", 1.0),
    ("Constructing a Vec3", "new_value", 1.0),
    ("Constructing and collecting a Body", "new_object", 1.0),
    ("Pure Lua", "pure_lua", 0.97),
    ("Pure Lua that allocates", "allocation", 1.3),
];

/// The least nanoseconds an operation, for each row and each contender.
pub fn measure(rows: &[&Row], rounds: usize, start: impl Fn() -> Result<[Contender; 3]>) -> Result<Vec<[f64; 3]>> {
    let mut least = vec![[f64::INFINITY; 3]; rows.len()];
    let mut contenders: Vec<Contender> = Vec::new();
    // Interleaved, so that a busy spell of the machine falls on all alike.
    for round in 0..rounds {
        if round % ROUNDS_A_START == 0 {
            contenders = start()?.into();
        }
        for ((_, workload, _), least) in rows.iter().zip(&mut least) {
            for (contender, least) in contenders.iter_mut().zip(least) {
                *least = least.min(contender.time(workload, COUNT)?.as_secs_f64() * 1e9 / COUNT as f64);
            }
        }
    }
    Ok(least)
}

/// How much faster one contender is than another, as the geometric mean of the rows of [`NATIVE`], which come first.
pub fn mean(least: &[[f64; 3]], other: usize, ours: usize) -> f64 {
    let ratios = least[..NATIVE.len()].iter().map(|times| times[other] / times[ours]);
    ratios.product::<f64>().powf(1.0 / NATIVE.len() as f64)
}

pub fn verdict(ratio: f64, target: f64) -> String {
    format!("{target:.2} {:6}", if ratio >= target { "met" } else { "MISSED" })
}

pub fn print(rounds: usize) -> Result<()> {
    let rows: Vec<_> = NATIVE.iter().chain(&OTHERS).collect();
    let least = measure(&rows, rounds, || {
        let ours = Contender::start(Command::new(std::env::current_exe()?).arg("serve"))?;
        Ok([ours, Contender::baseline("c")?, Contender::baseline("mlua")?])
    })?;

    println!("| {:36} | Moonwire | Hand C |   mlua | Over C | Over mlua | Target      |", "ns an operation");
    println!("|{:-<38}|---------:|-------:|-------:|-------:|----------:|:------------|", "");
    let line = |title: &str, times: [String; 3], [over_c, over_mlua]: [f64; 2], target: f64| {
        let verdict = verdict(over_c, target);
        println!(
            "| {title:36} | {:>8} | {:>6} | {:>6} | {over_c:6.2} | {over_mlua:9.2} | {verdict} |",
            times[0], times[1], times[2]
        );
    };
    for (index, ((title, _, target), times)) in rows.iter().zip(&least).enumerate() {
        line(title, times.map(|time| format!("{time:.1}")), [times[1] / times[0], times[2] / times[0]], *target);
        if index + 1 == NATIVE.len() {
            line("Geometric mean", Default::default(), [1, 2].map(|other| mean(&least, other, 0)), MEAN_TARGET);
        }
    }
    Ok(())
}
