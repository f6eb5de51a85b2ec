//! A plugin that the demo starts without. Copy its library into `plugins/`, and the storm begins.

/// Wind and rain.
#[moonwire_plugin::module]
mod weather {
    /// The sideways push at a time in seconds.
    pub fn wind(time: f64) -> f64 {
        25.0 * (time * 0.7).sin() + 10.0 * (time * 2.3).sin()
    }

    /// Where the `index`th raindrop is, as fractions of the sky's width and height.
    pub fn raindrop(index: u32, time: f64) -> (f64, f64) {
        let (column, phase) = (f64::from(index) * 0.618_034, f64::from(index) * 0.414_214);
        ((column - 0.1 * (time * 0.7).cos()).rem_euclid(1.0), (phase + time * 0.8).rem_euclid(1.0))
    }
}
