//! The `moonwire` command.

mod dev;
mod frames;
mod new;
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
    #[cfg(unix)]
    let caught = signals::catch().inspect_err(|error| log::warn!("signals cannot be caught: {error}"));
    let outcome = match command {
        Command::Run { file, options } => frames::run(&file, &options),
        Command::Dev { dir, options } => dev::run(&dir, options),
        Command::New { dir } => new::run(&dir),
    };
    #[cfg(unix)]
    caught.iter().for_each(signals::Caught::obey);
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

/// A signal ends the process without `exit`, which is what removes the private copies of plugins.
#[cfg(unix)]
mod signals {
    use std::ffi::c_int;
    use std::sync::Arc;
    use std::sync::atomic::{AtomicUsize, Ordering};
    use std::{io, mem, ptr, thread};

    use signal_hook::consts::{SIGHUP, SIGINT, SIGPIPE, SIGTERM};
    use signal_hook::iterator::Signals;

    /// The last signal that came, or zero.
    pub struct Caught(Arc<AtomicUsize>);

    impl Caught {
        /// Ends the process if a signal came, so that a script that finishes meanwhile does not hide it.
        pub fn obey(&self) {
            match self.0.load(Ordering::SeqCst) {
                0 => {}
                signal => end_by(signal as c_int),
            }
        }
    }

    /// A thread does the work, because a script may be in an endless loop.
    pub fn catch() -> io::Result<Caught> {
        let mut signals = Signals::new::<_, c_int>([])?;
        let (handle, caught) = (signals.handle(), Arc::new(AtomicUsize::new(0)));
        thread::Builder::new().name("signals".to_owned()).spawn(move || signals.forever().for_each(end_by))?;
        for signal in [SIGHUP, SIGINT, SIGPIPE, SIGTERM].into_iter().filter(|signal| !is_ignored(*signal)) {
            handle.add_signal(signal)?;
            signal_hook::flag::register_usize(signal, caught.clone(), signal as usize)?;
        }
        Ok(Caught(caught))
    }

    /// As `nohup` arranges, and a shell for a job in the background.
    fn is_ignored(signal: c_int) -> bool {
        // SAFETY: zero is valid for every member, and a null action only reads the present one.
        unsafe {
            let mut action: libc::sigaction = mem::zeroed();
            libc::sigaction(signal, ptr::null(), &mut action) == 0 && action.sa_sigaction == libc::SIG_IGN
        }
    }

    /// Dies of the signal itself: a shell stops its loop for that, and not for an exit code.
    fn end_by(signal: c_int) {
        moonwire::remove_plugin_copies();
        _ = signal_hook::low_level::emulate_default_handler(signal);
    }
}
