use std::io::{BufRead, BufReader, Read};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::sync::mpsc::{self, Receiver};
use std::thread;
use std::time::Instant;

use moonwire_testkit::{PATIENCE, build_folder, program, with_slashes};

/// For saves in folders that were there at the start, of which Wine tells a recursive watch nothing.
pub const DEEP_WATCH: &str = if cfg!(windows) { "--poll" } else { "--watch" };

/// The command, started in `folder`.
pub fn moonwire(folder: &Path, args: &[&str]) -> Command {
    let mut command = program(env!("CARGO_BIN_EXE_moonwire"));
    command.current_dir(folder).args(args).env_remove("MOONWIRE_LOG");
    // Under Wine, it is Linux's cargo that reads this.
    command.env("CARGO_TARGET_DIR", with_slashes(&build_folder().to_string_lossy())).env("CARGO_NET_OFFLINE", "true");
    command
}

/// Runs it to its end: the exit code, stdout and stderr.
pub fn finish(command: &mut Command) -> (i32, String, String) {
    let output = command.output().unwrap();
    // On Windows, Lua's standard streams are in text mode.
    let text = |bytes| String::from_utf8(bytes).unwrap().replace(if cfg!(windows) { "\r\n" } else { "\n" }, "\n");
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

/// One stream of a running command.
pub struct Lines {
    receiver: Receiver<String>,
    pub seen: Vec<String>,
}

impl Lines {
    fn new(stream: impl Read + Send + 'static) -> Self {
        let (sender, receiver) = mpsc::channel();
        thread::spawn(move || {
            // The test's captured output shows these if it fails.
            let lines = BufReader::new(stream).lines().map_while(Result::ok);
            lines.enumerate().try_for_each(|(index, line)| {
                if index < 40 {
                    println!("{line}");
                }
                sender.send(line)
            })
        });
        Self { receiver, seen: Vec::new() }
    }

    /// Reads on to the next line that has `part`.
    #[track_caller]
    pub fn expect(&mut self, part: &str) -> String {
        let deadline = Instant::now() + PATIENCE;
        loop {
            let line = self
                .receiver
                .recv_timeout(deadline.saturating_duration_since(Instant::now()))
                .ok()
                .filter(|_| Instant::now() < deadline);
            let line = line.unwrap_or_else(|| {
                panic!(
                    "{part:?} never came; the last lines: {:#?}",
                    self.seen.iter().rev().take(20).collect::<Vec<_>>()
                )
            });
            self.seen.push(line.clone());
            if with_slashes(&line).contains(&with_slashes(part)) {
                return line;
            }
        }
    }
}

pub struct Running {
    child: Child,
    pub out: Lines,
    pub log: Lines,
}

impl Running {
    pub fn start(command: &mut Command) -> Self {
        let mut child = command.stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        Self { out: Lines::new(child.stdout.take().unwrap()), log: Lines::new(child.stderr.take().unwrap()), child }
    }

    #[cfg(unix)]
    pub fn send(&self, signal: i32) {
        // SAFETY: it takes no pointer, and the child keeps its id until it is waited for.
        assert_eq!(unsafe { libc::kill(self.child.id() as libc::pid_t, signal) }, 0);
    }

    /// Waits for its end, and returns the signal that caused that.
    #[cfg(unix)]
    pub fn fatal_signal(&mut self) -> Option<i32> {
        std::os::unix::process::ExitStatusExt::signal(&self.child.wait().unwrap())
    }

    /// Writes a line to its input, which must be a pipe.
    #[cfg(unix)]
    pub fn tell(&mut self, line: &str) {
        std::io::Write::write_all(self.child.stdin.as_mut().unwrap(), format!("{line}\n").as_bytes()).unwrap();
    }

    pub fn exit_code(&mut self) -> i32 {
        self.child.wait().unwrap().code().unwrap()
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        _ = self.child.kill();
        _ = self.child.wait();
    }
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(with_slashes(text).contains(&with_slashes(part)), "expected {part:?} in {text:?}");
}
