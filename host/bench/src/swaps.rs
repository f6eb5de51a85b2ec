//! The tables of plugin swaps, each from a real write through the watcher, and of large plugins.

use std::fs;
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use moonwire::{Runtime, Watch};
use moonwire_testkit::{Folder, PATIENCE, c_plugin, edited, library_name};

use crate::contenders::plugin;

/// What the plugin's `name()` gives. A version is made by writing as many other bytes over it.
const NAME: &str = "player_spawn_point";

/// Describes `COUNT` icalls, of which the last gives `COUNT`.
const LARGE: &str = r#"
#include <moonwire_plugin.h>
#include <stdio.h>
static mw_status number(const mw_call *call, const mw_slot *args, mw_slot *results) {
  results[0].i = args[0].i + (intptr_t)call->data;
  return MW_OK;
}
enum { COUNT = 0 };
static const mw_param INTEGER = {.type_name = "i32"};
static char names[COUNT][16];
static mw_icall icalls[COUNT];
static mw_module module = {.abi = MW_ABI, .name = "large", .icalls = icalls, .icall_count = COUNT};
MW_EXPORT const mw_module *moonwire_plugin_entry(const mw_host *host) {
  for (intptr_t i = 0; i < COUNT; i++) {
    sprintf(names[i], "f%d", (int)i + 1);
    icalls[i] = (mw_icall){.name = names[i], .thunk = number, .data = (void *)(i + 1),
                           .params = &INTEGER, .param_count = 1, .results = &INTEGER, .result_count = 1};
  }
  return &module;
}
"#;

fn milliseconds(time: Duration) -> f64 {
    time.as_secs_f64() * 1e3
}

/// The least that any loader must do: copy a file and have the system load it.
fn copy_and_open(folder: &Folder, library: &[u8], round: usize) -> Result<Duration> {
    let (original, copy) = (folder.write("built", library), folder.join(format!("copy{round}")));
    let started = Instant::now();
    fs::copy(original, &copy)?;
    // SAFETY: it is the benchmark's own plugin, which runs nothing as it loads.
    std::mem::forget(unsafe { libloading::Library::new(copy) }?);
    Ok(started.elapsed())
}

fn print_swaps(rounds: usize) -> Result<()> {
    let (mut library, file, folder, elsewhere) = (plugin()?, library_name("bench"), Folder::new(), Folder::new());
    let at = library.windows(NAME.len()).position(|bytes| bytes == NAME.as_bytes()).context("the name is missing")?;
    folder.write(&file, &library);
    let runtime = Runtime::builder().plugins(folder.path()).watch(Watch::Events).build()?;
    let name = runtime.site::<(), String>("bench", "name")?;
    let mut least = [Duration::MAX; 3];
    for round in 0..rounds {
        let wanted = format!("{round:0width$}", width = NAME.len());
        library[at..at + NAME.len()].copy_from_slice(wanted.as_bytes());
        let (limit, mut pause) = (copy_and_open(&elsewhere, &library, round)?, Duration::ZERO);
        let started = Instant::now();
        folder.write(&file, &library);
        while name.call(())? != wanted {
            ensure!(runtime.wait(PATIENCE), "the write was not noticed");
            let pumped = Instant::now();
            runtime.pump();
            pause += pumped.elapsed();
        }
        least = [least[0].min(limit), least[1].min(started.elapsed()), least[2].min(pause)];
    }
    let [limit, live, pause] = least.map(milliseconds);
    println!(
        "\n| {:34} |    ms | Over copy and load | Target       |",
        format!("Plugin swap, {} KB", library.len() >> 10)
    );
    println!("|{:-<36}|------:|-------------------:|:-------------|", "");
    println!("| {:34} | {limit:5.3} | {:18} | {:12} |", "Copying it and loading the copy", "", "");
    for (title, time, target) in [("Write to live", live, 5.0), ("Pause", pause, 1.0 / 3.0)] {
        let verdict = if time / limit <= target { "met" } else { "MISSED" };
        println!("| {title:34} | {time:5.3} | {:18.2} | {target:.2} {verdict:7} |", time / limit);
    }
    Ok(())
}

fn print_large(rounds: usize) -> Result<()> {
    println!("\n| Icalls in a plugin | Start ms | µs an icall |\n|-------------------:|---------:|------------:|");
    for count in [1000, 10_000, 100_000] {
        let (mut library, mut least) =
            (c_plugin(&edited(LARGE, "COUNT = 0", &format!("COUNT = {count}"))), Duration::MAX);
        for _ in 0..rounds.min(5) {
            // A file that the process has seen is not loaded again.
            library.push(0);
            let folder = Folder::new();
            folder.write(library_name("large"), &library);
            let started = Instant::now();
            let runtime = Runtime::builder().plugins(folder.path()).build()?;
            ensure!(
                runtime.eval::<u32>(&format!("return require('large').f{count}(0)"))? == count,
                "a wrong icall ran"
            );
            least = least.min(started.elapsed());
        }
        println!(
            "| {count:18} | {:8.1} | {:11.2} |",
            milliseconds(least),
            milliseconds(least) * 1e3 / f64::from(count)
        );
    }
    Ok(())
}

pub fn print(rounds: usize) -> Result<()> {
    print_swaps(rounds).and_then(|()| print_large(rounds))
}
