//! A plugin with a value type. Save this file while `moonwire dev` runs, and the next frames use the new code.

/// Vectors in space.
#[moonwire_plugin::module]
mod vecmath {
    /// A point or a direction.
    #[derive(Clone, Copy, Default)]
    #[repr(C)]
    pub struct Vec3 {
        pub x: f32,
        pub y: f32,
        pub z: f32,
    }

    impl Vec3 {
        pub fn new(x: f32, y: f32, z: f32) -> Self {
            Self { x, y, z }
        }

        pub fn length(self) -> f32 {
            dot(self, self).sqrt()
        }

        /// The same direction with the given length. The zero vector stays zero.
        pub fn with_length(self, length: f32) -> Self {
            let mut scaled = Self::default();
            scaled.add_scaled(self, length / self.length().max(f32::EPSILON));
            scaled
        }

        /// Adds `other * factor` in place, which makes no garbage.
        pub fn add_scaled(&mut self, other: Vec3, factor: f32) {
            *self = Self::new(self.x + other.x * factor, self.y + other.y * factor, self.z + other.z * factor);
        }
    }

    pub fn dot(a: Vec3, b: Vec3) -> f32 {
        a.x * b.x + a.y * b.y + a.z * b.z
    }

    /// The vector at right angles to both.
    pub fn cross(a: Vec3, b: Vec3) -> Vec3 {
        Vec3::new(a.y * b.z - a.z * b.y, a.z * b.x - a.x * b.z, a.x * b.y - a.y * b.x)
    }
}
