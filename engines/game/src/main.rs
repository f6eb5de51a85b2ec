//! The engine: it opens a window and calls `scripts/game.lua` each frame. It knows nothing of the game.

mod api;

use std::env;
use std::error::Error;
use std::process;

use macroquad::prelude::{Conf, RED, draw_multiline_text, get_frame_time, next_frame};
use moonwire::{Runtime, Watch};

use crate::api::engine;

/// A frame is cut into short steps, so that nothing passes through a wall.
const LONGEST_STEP: f32 = 1.0 / 240.0;
/// A longer stall is not made up for.
const LONGEST_FRAME: f32 = 0.1;

fn window() -> Conf {
    Conf {
        window_title: "Bricks".to_owned(),
        window_width: engine::WIDTH,
        window_height: engine::HEIGHT,
        window_resizable: false,
        ..Conf::default()
    }
}

#[macroquad::main(window)]
async fn main() {
    env_logger::init_from_env(env_logger::Env::new().default_filter_or("warn,moonwire=info"));
    let code = play().await.inspect_err(|error| log::error!("{error}"));
    process::exit(code.unwrap_or(1).into());
}

/// Returns the exit code.
async fn play() -> Result<u8, Box<dyn Error>> {
    // Cargo puts the plugin beside the program, so each build is a swap.
    let plugins = env::current_exe()?.with_file_name("");
    let runtime = Runtime::builder().scripts("scripts").plugins(plugins).watch(Watch::Events).build()?;
    // SAFETY: the macro has made this entry point.
    unsafe { runtime.register(engine::ENTRY)? };
    let update = runtime.site::<(f32,), ()>("game", "update")?;
    let draw = runtime.site::<(), ()>("game", "draw")?;

    let mut last_error = None;
    loop {
        runtime.pump();
        if let Some(code) = runtime.exit_code() {
            return Ok(code);
        }
        let elapsed = get_frame_time().min(LONGEST_FRAME);
        let steps = (elapsed / LONGEST_STEP) as u32 + 1;
        let outcome = (0..steps).try_for_each(|_| update.call((elapsed / steps as f32,))).and(draw.call(()));

        // A mistake in a script stays on the screen until a save mends it, and is logged once.
        let error = outcome.err().map(|error| error.message);
        if let Some(message) = &error {
            draw_multiline_text(message.replace(": ", ":\n"), 12.0, 220.0, 16.0, None, RED);
            if error != last_error {
                log::error!("{message}");
            }
        }
        last_error = error;
        next_frame().await;
    }
}
