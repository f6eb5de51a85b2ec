//! Run `cargo build` while the game runs: the ball flies on under the new code.

/// A ball among rectangles. Lengths are in pixels, and `y` grows downwards.
#[moonwire_plugin::module]
mod physics {
    /// Try 14.0.
    const RADIUS: f32 = 6.0;
    /// Pixels a second.
    const SPEED: f32 = 420.0;

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Rect {
        pub x: f32,
        pub y: f32,
        pub width: f32,
        pub height: f32,
    }

    pub struct Ball {
        pub x: f32,
        pub y: f32,
        /// Its heading, of length one.
        dx: f32,
        dy: f32,
    }

    impl Ball {
        /// It starts upwards.
        pub fn new(x: f32, y: f32) -> Self {
            Self { x, y, dx: 0.0, dy: -1.0 }
        }

        #[moonwire(get)]
        pub fn radius(&self) -> f32 {
            RADIUS
        }

        /// Sends it `angle` radians clockwise from straight up.
        pub fn aim(&mut self, angle: f32) {
            (self.dx, self.dy) = (angle.sin(), -angle.cos());
        }

        pub fn step(&mut self, dt: f32) {
            self.x += self.dx * SPEED * dt;
            self.y += self.dy * SPEED * dt;
        }

        /// Bounces off `rect` if it has run into it, and returns whether it has.
        pub fn bounce(&mut self, rect: Rect) -> bool {
            // From the rectangle's nearest point to the centre.
            let x = self.x - self.x.min(rect.x + rect.width).max(rect.x);
            let y = self.y - self.y.min(rect.y + rect.height).max(rect.y);
            // A corner counts as the nearer side, so that the ball never ends up flying level.
            let (gap, heading) = if x.abs() > y.abs() { (x, &mut self.dx) } else { (y, &mut self.dy) };
            let is_hit = x.hypot(y) < RADIUS && gap * *heading < 0.0;
            if is_hit {
                *heading = -*heading;
            }
            is_hit
        }
    }
}
