use std::cell::RefCell;
use std::collections::VecDeque;
use std::rc::Rc;

use moonwire::{Builder, Event, Report, Results, Runtime, Watch};
use moonwire_testkit::{Folder, PATIENCE, library_name, with_slashes};

/// A runtime whose script root is a temporary folder, with the drop folder `plugins` in it.
pub struct Rig {
    pub runtime: Runtime,
    pub folder: Folder,
    outcomes: Rc<RefCell<VecDeque<Result<Report, String>>>>,
    failures: Rc<RefCell<VecDeque<String>>>,
}

impl Rig {
    pub fn new() -> Self {
        Self::with(Folder::new(), |builder| builder)
    }

    pub fn watching() -> Self {
        Self::with(Folder::new(), |builder| builder.watch(Watch::Events))
    }

    pub fn with_plugins(plugins: &[(&str, &[u8])]) -> Self {
        let folder = Folder::new();
        for (name, library) in plugins {
            folder.write(plugin_file(name), library);
        }
        Self::with(folder, |builder| builder)
    }

    pub fn with(folder: Folder, configure: impl FnOnce(Builder) -> Builder) -> Self {
        std::fs::create_dir_all(folder.join("plugins")).unwrap();
        let outcomes = Rc::new(RefCell::new(VecDeque::new()));
        let failures = Rc::new(RefCell::new(VecDeque::new()));
        let (heard, failed) = (outcomes.clone(), failures.clone());
        let builder = Runtime::builder().scripts(folder.path()).plugins(folder.join("plugins")).on_event(
            move |event| match event {
                Event::Scripts(report) | Event::Plugin(report) => heard.borrow_mut().push_back(Ok(report.clone())),
                Event::Refused(message) => heard.borrow_mut().push_back(Err(message.clone())),
                Event::Failed(error) => failed.borrow_mut().push_back(format!("{error}\n{}", error.traceback)),
                _ => {}
            },
        );
        let builder = builder.arguments([folder.join("main.lua").to_str().unwrap()]);
        Self { runtime: configure(builder).build().unwrap(), folder, outcomes, failures }
    }

    #[track_caller]
    pub fn eval<R: Results>(&self, code: &str) -> R {
        self.runtime.eval(code).unwrap_or_else(|error| panic!("{error}\n{}", error.traceback))
    }

    #[track_caller]
    pub fn run(&self, code: &str) {
        self.eval(code)
    }

    #[track_caller]
    pub fn error(&self, code: &str) -> String {
        self.runtime.eval::<()>(code).expect_err("the code must fail").message
    }

    /// Saves a module, and loads it into the global of its name.
    pub fn load(&self, name: &str, text: &str) {
        self.folder.write(format!("{}.lua", name.replace('.', "/")), text);
        self.run(&format!("{} = require '{name}'", name.replace('.', "_")));
    }

    /// Runs a file of cases, which fails if any of them does.
    pub fn cases(&self, name: &str, text: &str) {
        self.folder.write("harness.lua", include_str!("../reload/harness.lua"));
        self.runtime.run_file(self.folder.write(name, text)).unwrap_or_else(|error| panic!("{error}"));
    }

    /// Pumps until `is_done`.
    #[track_caller]
    pub fn pump_until(&self, is_done: impl Fn() -> bool) {
        while !is_done() {
            assert!(self.runtime.wait(PATIENCE), "nothing came; so far: {:?}", self.outcomes);
            self.runtime.pump();
        }
    }

    #[track_caller]
    pub fn await_true(&self, condition: &str) {
        self.pump_until(|| self.eval(&format!("return {condition}")));
    }

    /// The next reload or refusal.
    #[track_caller]
    pub fn next_outcome(&self) -> Result<Report, String> {
        self.pump_until(|| !self.outcomes.borrow().is_empty());
        self.outcomes.borrow_mut().pop_front().unwrap()
    }

    /// The message and the traceback of the next coroutine that fails under a pump.
    #[track_caller]
    pub fn next_failure(&self) -> String {
        self.pump_until(|| !self.failures.borrow().is_empty());
        self.failures.borrow_mut().pop_front().unwrap()
    }

    pub fn take_outcomes(&self) -> Vec<Result<Report, String>> {
        self.outcomes.take().into()
    }
}

pub fn plugin_file(name: &str) -> String {
    format!("plugins/{}", library_name(name))
}

#[track_caller]
pub fn assert_has(text: &str, part: &str) {
    assert!(with_slashes(text).contains(&with_slashes(part)), "expected {part:?} in {text:?}");
}

/// `usual`, or far fewer on the build that collects at every chance.
pub fn rounds(usual: usize) -> usize {
    if moonwire::TORTURE { usual.div_ceil(100).max(3) } else { usual }
}
