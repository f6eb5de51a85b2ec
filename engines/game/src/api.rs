//! What the engine gives to scripts.

/// The window and the keyboard. Lengths are in pixels, and a colour is `0xRRGGBB`.
#[moonwire_plugin::module(embedded)]
pub mod engine {
    use macroquad::prelude::{Color, KeyCode, draw_circle, draw_rectangle, draw_text, is_key_down};

    pub const WIDTH: i32 = 480;
    pub const HEIGHT: i32 = 360;

    pub fn rectangle(x: f32, y: f32, width: f32, height: f32, colour: u32) {
        draw_rectangle(x, y, width, height, Color::from_hex(colour));
    }

    pub fn circle(x: f32, y: f32, radius: f32, colour: u32) {
        draw_circle(x, y, radius, Color::from_hex(colour));
    }

    pub fn text(text: &str, x: f32, y: f32, size: f32, colour: u32) {
        draw_text(text, x, y, size, Color::from_hex(colour));
    }

    /// -1 while the left arrow is held, 1 for the right one, and otherwise 0.
    pub fn steering() -> i32 {
        i32::from(is_key_down(KeyCode::Right)) - i32::from(is_key_down(KeyCode::Left))
    }
}
