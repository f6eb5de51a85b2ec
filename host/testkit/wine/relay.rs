//! Under Wine, stands in for a build tool and runs the Linux program that cross-compiles in its place.
//!
//! Named `cc.exe`, it runs the script `cc.sh` beside it. Wine can start a Linux program but cannot wait for it, so a
//! shell leaves the output and the exit code in files.

use std::io::{self, Write};
use std::process::{self, Command, Stdio};
use std::time::Duration;
use std::{env, fs, thread};

/// An argument as one word for the shell. Drive Z is Linux's root.
fn word(argument: &str) -> String {
    let argument = argument.replace(r"\\?\", "").replace(r"Z:\", "/").replace("Z:/", "/").replace('\\', "/");
    format!("'{}'", argument.replace('\'', r"'\''"))
}

fn main() -> io::Result<()> {
    let program = env::current_exe()?.with_extension("sh").to_string_lossy().into_owned();
    let words: Vec<_> = [program].into_iter().chain(env::args().skip(1)).map(|argument| word(&argument)).collect();

    // A relay that was killed has left its folder, and Wine soon uses its id again.
    let stamp = std::time::UNIX_EPOCH.elapsed().unwrap_or_default().as_nanos();
    let folder = env::temp_dir().join(format!("relay-{}-{stamp}", process::id()));
    fs::create_dir(&folder)?;
    let (here, there) = (word(&env::current_dir()?.to_string_lossy()), word(&folder.to_string_lossy()));
    let script = format!("cd {there}; (cd {here} && {}) >out 2>err; echo $? >draft; mv draft code", words.join(" "));
    let mut shell = Command::new(r"Z:\bin\sh");
    shell.args(["-c", &script]).stdin(Stdio::null()).stdout(Stdio::null()).stderr(Stdio::null()).spawn()?;
    while !folder.join("code").exists() {
        thread::sleep(Duration::from_millis(5));
    }

    io::stdout().write_all(&fs::read(folder.join("out"))?)?;
    io::stderr().write_all(&fs::read(folder.join("err"))?)?;
    let code = fs::read_to_string(folder.join("code"))?.trim().parse().map_err(io::Error::other)?;
    fs::remove_dir_all(folder)?;
    process::exit(code)
}
