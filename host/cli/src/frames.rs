//! `moonwire run`: loads a script and runs its frames.

use std::cell::Cell;
use std::path::Path;
use std::rc::Rc;
use std::thread;
use std::time::{Duration, Instant};

use anyhow::{Result, ensure};
use moonwire::{Event, Runtime, ScriptError, Site, Watch};

use crate::options::{Options, POLL_INTERVAL};

/// The `dt` of unpaced frames, so that they simulate what the default rate does.
const UNPACED_STEP: f64 = 1.0 / 60.0;

enum State {
    /// The script failed to load. Any save starts it afresh.
    Broken,
    /// It has no `update`, or that has failed. A reload may change that.
    Waiting,
    Running(Site<(f64,), ()>),
}

/// What the runtime has told of since the last frame.
#[derive(Default)]
struct News {
    changed: Cell<bool>,
    /// A coroutine that was waiting for an icall has ended with an error, which is logged.
    has_failed: Cell<bool>,
    restarted: Cell<Option<Result<(), ScriptError>>>,
}

struct Game<'a> {
    runtime: Runtime,
    file: &'a Path,
    news: Rc<News>,
    is_watching: bool,
    state: State,
    has_failed: bool,
}

/// Returns the exit code.
pub fn run(file: &Path, options: &Options) -> Result<u8> {
    ensure!(file.is_file(), "{}: there is no such file", file.display());
    let mut game = Game::start(file, options)?;
    let step = if options.fps == 0 { UNPACED_STEP } else { 1.0 / f64::from(options.fps) };
    let (mut frame, mut next_frame) = (0, Instant::now());
    loop {
        let is_running = matches!(game.state, State::Running(_));
        let is_over = !is_running && !game.is_watching && (game.has_failed || !game.has_more_to_do());
        if is_over || game.runtime.exit_code().is_some() || options.frames == Some(frame) {
            return Ok(if game.has_failed && !game.is_watching {
                1
            } else {
                game.runtime.exit_code().unwrap_or(game.has_failed.into())
            });
        }
        if !is_running && options.frames.is_none() {
            game.runtime.wait(Duration::MAX);
        } else if options.fps > 0 {
            thread::sleep(next_frame.saturating_duration_since(Instant::now()));
            // Late frames are not made up for.
            next_frame = (next_frame + Duration::from_secs_f64(step)).max(Instant::now());
        }
        game.frame(step);
        frame += 1;
    }
}

impl<'a> Game<'a> {
    fn start(file: &'a Path, options: &Options) -> Result<Self> {
        let watch = match options {
            Options { poll: true, .. } => Watch::Poll(POLL_INTERVAL),
            Options { watch: true, .. } => Watch::Events,
            _ => Watch::Off,
        };
        let news = Rc::new(News::default());
        let heard = news.clone();
        let arguments = [file.as_os_str()].into_iter().chain(options.args.iter().map(AsRef::as_ref));
        let builder = Runtime::builder()
            .scripts(file.parent().unwrap_or(file))
            .arguments(arguments.map(|argument| argument.as_encoded_bytes()))
            .prelude("io.stdout:setvbuf('line')")
            .watch(watch)
            .on_event(move |event| match event {
                Event::Restarted(outcome) => heard.restarted.set(Some(outcome.clone())),
                Event::Refused(_) => {}
                Event::Failed(_) => heard.has_failed.set(true),
                _ => heard.changed.set(true),
            });
        let runtime = options.plugins.iter().fold(builder, |builder, folder| builder.plugins(folder)).build()?;
        let outcome = runtime.run_file(file).map(drop);
        let mut game =
            Self { runtime, file, news, is_watching: watch != Watch::Off, state: State::Broken, has_failed: false };
        game.loaded(outcome);
        Ok(game)
    }

    fn has_more_to_do(&self) -> bool {
        self.runtime.has_waiting_calls() || self.runtime.wait(Duration::ZERO)
    }

    fn loaded(&mut self, outcome: Result<(), ScriptError>) {
        self.news.changed.set(false);
        match outcome {
            Ok(()) => self.find_update(),
            Err(error) => self.fail(&error, State::Broken),
        }
    }

    fn find_update(&mut self) {
        let module = self.runtime.module_of(self.file).unwrap_or_default();
        match self.runtime.optional_site(&module, "update") {
            Ok(update) => (self.state, self.has_failed) = (update.map_or(State::Waiting, State::Running), false),
            Err(error) => self.fail(&error, State::Waiting),
        }
    }

    fn fail(&mut self, error: &ScriptError, state: State) {
        log::error!("{}", [&*error.message, &*error.traceback].join("\n").trim_end());
        if self.is_watching {
            log::info!("waiting for the next save");
        }
        (self.state, self.has_failed) = (state, true);
    }

    fn frame(&mut self, step: f64) {
        self.runtime.pump();
        if self.news.has_failed.take() && !self.is_watching {
            (self.state, self.has_failed) = (State::Broken, true);
        }
        if self.news.changed.take() {
            match self.state {
                State::Broken => {
                    self.runtime.restart();
                    self.runtime.pump();
                }
                State::Waiting => self.find_update(),
                State::Running(_) => {}
            }
        }
        if let Some(outcome) = self.news.restarted.take() {
            self.loaded(outcome);
        }
        if let (State::Running(update), None) = (&self.state, self.runtime.exit_code())
            && let Err(error) = update.call((step,))
        {
            // A reload within the frame is no answer to this error.
            self.news.changed.set(false);
            self.fail(&error, State::Waiting);
        }
    }
}
