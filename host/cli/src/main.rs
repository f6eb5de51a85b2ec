//! The `moonwire` command.

mod dev;
mod frames;
mod options;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;

use clap::Parser;

use crate::options::Command;

fn main() -> ExitCode {
    let command = Command::parse();
    // As `lua` does, end when the reader of the output has gone.
    sigpipe::reset();
    start_log();
    let outcome = match command {
        Command::Run { file, options } => frames::run(&file, &options),
        Command::Dev { dir, options } => dev::run(&dir, options),
    };
    ExitCode::from(outcome.unwrap_or_else(|error| {
        log::error!("{error:#}");
        1
    }))
}

fn start_log() {
    let mut builder =
        env_logger::Builder::from_env(env_logger::Env::new().filter_or("MOONWIRE_LOG", "warn,moonwire=info"));
    // A game may have drawn below the cursor, as the demo does, and would show through a short line.
    let erase = if io::stderr().is_terminal() { "\x1b[J" } else { "" };
    builder.format(move |out, record| {
        let style = out.default_level_style(record.level());
        let label = match record.level() {
            log::Level::Error => "error",
            log::Level::Warn => "warning",
            _ => "moonwire",
        };
        writeln!(out, "{erase}{style}{label}:{style:#} {}", record.args())
    });
    builder.init();
}
