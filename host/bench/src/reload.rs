//! The table of Lua reloads, each from a real save through the watcher.

use std::cell::Cell;
use std::fmt::Write;
use std::rc::Rc;
use std::time::{Duration, Instant};

use anyhow::{Result, anyhow, ensure};
use moonwire::{Event, Runtime, Watch};
use moonwire_testkit::{Folder, PATIENCE};

/// A module of about `lines` lines whose `version()` gives `version`.
type Generator = fn(lines: usize, version: usize) -> String;

fn code_module(lines: usize, version: usize) -> String {
    let mut text = format!("local M = {{}}\nlocal SPEED = 2\nfunction M.version()\n  return {version}\nend\n");
    for index in 0..lines / 10 {
        _ = write!(
            text,
            "function M.move_{index}(unit, dt)\n  local x, y = unit.x, unit.y\n  if unit.health > {index} then\n    \
             x = x + SPEED * dt * math.cos(unit.angle)\n    y = y + SPEED * dt * math.sin(unit.angle)\n  end\n  \
             unit.x, unit.y = x, y\n  return unit.name .. ' moved'\nend\n\n"
        );
    }
    text + "return M\n"
}

fn data_module(lines: usize, version: usize) -> String {
    let mut text = "local M = { items = {\n".to_owned();
    for index in 1..=lines {
        let price = if index == lines / 2 { version } else { index };
        _ = writeln!(text, "  {{ name = 'item {index}', price = {price}, weight = 0.5 }},");
    }
    text + &format!("}} }}\nfunction M.version() return M.items[{}].price end\nreturn M\n", lines / 2)
}

/// The least of each figure, in milliseconds.
struct Figures {
    compile: f64,
    /// From the start of the save until the engine has called the new code.
    live: f64,
    /// The same for the first save, which is measured once.
    first: f64,
    /// How long `pump` took.
    pause: f64,
}

/// The first save of a module parses all of it, and each later one only what it changes.
fn measure(generate: Generator, lines: usize, tables: usize, rounds: usize) -> Result<Figures> {
    let folder = Folder::new();
    folder.write("subject.lua", generate(lines, 0));
    let reloaded = Rc::new(Cell::new(false));
    let heard = reloaded.clone();
    let builder = Runtime::builder().scripts(folder.path()).watch(Watch::Events);
    let runtime = builder.on_event(move |event| heard.set(matches!(event, Event::Scripts(_)))).build()?;
    runtime.eval::<()>(&format!("HEAP = {{}} for i = 1, {tables} do HEAP[i] = {{ i }} end"))?;
    let version = runtime.site::<(), usize>("subject", "version")?;
    let (mut least, mut first) = ([Duration::MAX; 3], None);
    for round in 1..=rounds {
        let text = generate(lines, round);
        let started = Instant::now();
        moonwire_vm::check_syntax(text.as_bytes(), "=subject").map_err(|message| anyhow!(message))?;
        let (compile, saved) = (started.elapsed(), Instant::now());
        folder.write("subject.lua", text);
        let mut pause = Duration::ZERO;
        while !reloaded.take() {
            ensure!(runtime.wait(PATIENCE), "the save was not noticed");
            let pumped = Instant::now();
            runtime.pump();
            pause += pumped.elapsed();
        }
        ensure!(version.call(())? == round, "the new code does not run");
        least = [least[0].min(compile), least[1].min(saved.elapsed()), least[2].min(pause)];
        first.get_or_insert(least[1]);
    }
    let [compile, live, pause] = least.map(|time| time.as_secs_f64() * 1e3);
    Ok(Figures { compile, live, first: first.unwrap_or_default().as_secs_f64() * 1e3, pause })
}

pub fn print(rounds: usize) -> Result<()> {
    println!("\n| {:40} | Compile ms | Save to live ms | Over compile | First save ms | Pause ms |", "Lua reload");
    println!("|{:-<42}|-----------:|----------------:|-------------:|--------------:|---------:|", "");
    let row = |title: &str, generate, lines, tables| {
        let figures = measure(generate, lines, tables, rounds.min(500_000 / lines))?;
        let Figures { compile, live, first, pause } = figures;
        println!(
            "| {title:40} | {compile:10.2} | {live:15.2} | {:12.1} | {first:13.2} | {pause:8.3} |",
            live / compile
        );
        anyhow::Ok(figures)
    };
    let small = row("1,000 lines of code, 1,000 live tables", code_module, 1000, 1000)?;
    let large = row("The same, 1,000,000 live tables", code_module, 1000, 1_000_000)?;
    let short = row("1,000 lines of data", data_module, 1000, 0)?;
    row("10,000 lines of data", data_module, 10_000, 0)?;
    let long = row("100,000 lines of data", data_module, 100_000, 0)?;
    println!("\nSave to live over compile: {:.1} (target: at most 20)", small.live / small.compile);
    println!(
        "Pause with a million tables over that with a thousand: {:.2} (target: at most 1.5)",
        large.pause / small.pause
    );
    println!("Time a line at 100,000 lines over that at 1,000: {:.2} (linear is 1)", long.live / short.live / 100.0);
    Ok(())
}
