//! Save this file while `moonwire dev` runs: it is built and swapped in, and each counter keeps its total.

/// Whatever is `pub` here, Lua gets from `require("counter")`.
#[moonwire_plugin::module]
mod counter {
    /// Try 1000.
    const BONUS: i64 = 0;

    #[derive(Default)]
    pub struct Counter {
        pub total: i64,
    }

    impl Counter {
        /// Returns how much the total has grown.
        pub fn add(&mut self, points: i64) -> i64 {
            let gain = points + BONUS;
            self.total += gain;
            gain
        }
    }
}
