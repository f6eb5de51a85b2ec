//! Serves one contender, `c` or `mlua`: for each line `WORKLOAD COUNT` it prints the nanoseconds that took.

mod safe;

use std::error::Error;
use std::ffi::{CStr, CString, c_char, c_void};
use std::time::Instant;
use std::{env, io};

const WORKLOADS: &str = include_str!("../../workloads.lua");

unsafe extern "C" {
    fn hand_open(workloads: *const c_char) -> *mut c_void;
    fn hand_run(state: *mut c_void, workload: *const c_char, count: i64) -> *const c_char;
    fn hand_call_back(state: *mut c_void, count: i64) -> *const c_char;
}

type Result<T> = std::result::Result<T, Box<dyn Error>>;

fn main() -> Result<()> {
    if env::args().nth(1).as_deref() == Some("mlua") {
        let lua = mlua::Lua::new();
        let workloads = safe::open(&lua, WORKLOADS)?;
        return serve(|workload, count| Ok(safe::run(&workloads, workload, count)?));
    }
    // SAFETY: the text ends in NUL.
    let state = unsafe { hand_open(CString::new(WORKLOADS)?.as_ptr()) };
    assert!(!state.is_null(), "the workloads do not load");
    serve(|workload, count| {
        let name = CString::new(workload)?;
        // SAFETY: the state is open, and a message is a string on its stack.
        unsafe {
            let error = if matches!(workload, "callback" | "batch") {
                hand_call_back(state, count)
            } else {
                hand_run(state, name.as_ptr(), count)
            };
            if error.is_null() { Ok(()) } else { Err(CStr::from_ptr(error).to_string_lossy().into()) }
        }
    })
}

fn serve(run: impl Fn(&str, i64) -> Result<()>) -> Result<()> {
    for line in io::stdin().lines() {
        let line = line?;
        let (workload, count) = line.split_once(' ').ok_or("expected a workload and a count")?;
        let (count, started) = (count.parse()?, Instant::now());
        run(workload, count)?;
        println!("{}", started.elapsed().as_nanos());
    }
    Ok(())
}
