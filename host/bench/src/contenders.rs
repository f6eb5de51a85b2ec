//! Builds and runs the contenders.

use std::fs;
use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, ChildStdout, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::{Context, Result, ensure};
use moonwire::Runtime;
use moonwire_testkit::{Folder, build_folder, library_name, repository, run};

/// Builds a package of `host/bench`, and returns the folder of its output.
fn build(package: &str) -> PathBuf {
    let manifest = repository().join("host/bench").join(package).join("Cargo.toml");
    let target = build_folder().join(package);
    run(Command::new(env!("CARGO"))
        .args(["build", "--release", "--manifest-path"])
        .arg(manifest)
        .arg("--target-dir")
        .arg(&target));
    target.join("release")
}

/// The library of `plugin/`.
pub fn plugin() -> Result<Vec<u8>> {
    Ok(fs::read(build("plugin").join(library_name("moonwire_bench_plugin")))?)
}

/// A runtime as `moonwire run` makes it, with reload on, and a plugin loaded from its file.
pub struct Moonwire(Runtime);

impl Moonwire {
    pub fn start() -> Result<Self> {
        let plugins = Folder::new();
        plugins.write(library_name("bench"), plugin()?);
        Ok(Self(
            Runtime::builder().plugins(plugins.path()).embed("workloads", include_str!("../workloads.lua")).build()?,
        ))
    }

    pub fn run(&self, workload: &str, count: i64) -> Result<()> {
        if workload != "callback" {
            return Ok(self.0.site::<(i64,), ()>("workloads", workload)?.call((count,))?);
        }
        let site = self.0.site::<(i64, i64), i64>("workloads", workload)?;
        let mut sum = 0;
        for _ in 0..count {
            sum = site.call((sum, 1))?;
        }
        ensure!(sum == count, "the sum is wrong");
        Ok(())
    }

    /// Answers each line `WORKLOAD COUNT` with the nanoseconds that it took, as the baselines do.
    pub fn serve(&self) -> Result<()> {
        for line in std::io::stdin().lines() {
            let line = line?;
            let (workload, count) = line.split_once(' ').context("a request is a workload and a count")?;
            let (count, started) = (count.parse()?, Instant::now());
            self.run(workload, count)?;
            println!("{}", started.elapsed().as_nanos());
        }
        Ok(())
    }
}

/// A process that runs workloads.
pub struct Contender {
    child: Child,
    answers: BufReader<ChildStdout>,
}

impl Contender {
    /// `c` or `mlua` of `baselines/`, which has an unpatched Lua.
    pub fn baseline(name: &str) -> Result<Self> {
        Self::start(Command::new(build("baselines").join("moonwire-baselines")).arg(name))
    }

    pub fn start(command: &mut Command) -> Result<Self> {
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).spawn()?;
        Ok(Self { answers: BufReader::new(child.stdout.take().context("no pipe")?), child })
    }

    /// Runs a workload of `workloads.lua`, which checks its result.
    pub fn time(&mut self, workload: &str, count: i64) -> Result<Duration> {
        writeln!(self.child.stdin.as_ref().context("no pipe")?, "{workload} {count}")?;
        let mut answer = String::new();
        self.answers.read_line(&mut answer)?;
        Ok(Duration::from_nanos(answer.trim().parse().with_context(|| format!("a contender failed on {workload}"))?))
    }
}

impl Drop for Contender {
    fn drop(&mut self) {
        // Waiting closes its input, which ends it.
        _ = self.child.wait();
    }
}
