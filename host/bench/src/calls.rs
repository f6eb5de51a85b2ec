//! The table of calls between Lua and native code.

use anyhow::Result;

use crate::contenders::Contender;

/// Operations in one round of one workload.
const COUNT: i64 = 500_000;
/// Each start gives a contender other string hashes and addresses, which can be lucky or unlucky.
const ROUNDS_A_START: usize = 5;
const MEAN_TARGET: f64 = 2.4;

/// A title, a workload of `workloads.lua`, and the least speed-up over hand-written C that we accept.
type Row = (&'static str, &'static str, f64);

const NATIVE: [Row; 10] = [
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

pub fn print(rounds: usize) -> Result<()> {
    let rows: Vec<_> = NATIVE.iter().chain(&OTHERS).collect();
    let mut least = vec![[f64::INFINITY; 3]; rows.len()];
    let mut contenders: Vec<Contender> = Vec::new();
    // Interleaved, so that a busy spell of the machine falls on all alike.
    for round in 0..rounds {
        if round % ROUNDS_A_START == 0 {
            contenders = Contender::start_all()?.into();
        }
        for ((_, workload, _), least) in rows.iter().zip(&mut least) {
            for (contender, least) in contenders.iter_mut().zip(least) {
                *least = least.min(contender.time(workload, COUNT)?.as_secs_f64() * 1e9 / COUNT as f64);
            }
        }
    }

    println!("| {:36} | Moonwire | Hand C |   mlua | Over C | Over mlua | Target      |", "ns an operation");
    println!("|{:-<38}|---------:|-------:|-------:|-------:|----------:|:------------|", "");
    let line = |title: &str, times: [String; 3], [over_c, over_mlua]: [f64; 2], target: f64| {
        let verdict = if over_c >= target { "met" } else { "MISSED" };
        println!(
            "| {title:36} | {:>8} | {:>6} | {:>6} | {over_c:6.2} | {over_mlua:9.2} | {target:.2} {verdict:6} |",
            times[0], times[1], times[2]
        );
    };
    for (index, ((title, _, target), times)) in rows.iter().zip(&least).enumerate() {
        line(title, times.map(|time| format!("{time:.1}")), [times[1] / times[0], times[2] / times[0]], *target);
        if index + 1 == NATIVE.len() {
            let mean = |other: usize| {
                least[..=index]
                    .iter()
                    .map(|times| times[other] / times[0])
                    .product::<f64>()
                    .powf(1.0 / NATIVE.len() as f64)
            };
            line("Geometric mean", Default::default(), [mean(1), mean(2)], MEAN_TARGET);
        }
    }
    Ok(())
}
