//! Moonwire's side of the benchmark: an ordinary plugin. `baselines/` has the same API in C and on mlua.

#[moonwire_plugin::module]
mod bench {
    use moonwire_plugin::{Error, Function};

    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Vec3 {
        pub x: f32,
        pub y: f32,
        pub z: f32,
    }

    #[derive(Default)]
    pub struct Body {
        pub position: f64,
        pub speed: f64,
        pub hits: i64,
    }

    impl Body {
        pub fn hit(&mut self, count: i64) -> i64 {
            self.hits = self.hits.wrapping_add(count);
            self.hits
        }

        pub fn step(&mut self, dt: f64) {
            self.position += self.speed * dt;
        }
    }

    #[derive(Default)]
    pub struct Player {
        #[moonwire(base)]
        body: Body,
        pub score: i64,
    }

    pub fn apply(function: &Function, number: i64) -> Result<i64, Error> {
        function.call((number,))
    }

    pub fn add(a: i32, b: i32) -> i32 {
        a.wrapping_add(b)
    }

    pub fn dot(a: Vec3, b: Vec3) -> f32 {
        a.x * b.x + a.y * b.y + a.z * b.z
    }

    pub fn cross(a: Vec3, b: Vec3) -> Vec3 {
        Vec3 { x: a.y * b.z - a.z * b.y, y: a.z * b.x - a.x * b.z, z: a.x * b.y - a.y * b.x }
    }

    impl std::ops::Add for Vec3 {
        type Output = Self;

        fn add(self, other: Self) -> Self {
            Self { x: self.x + other.x, y: self.y + other.y, z: self.z + other.z }
        }
    }

    pub fn size(of: Vec3) -> f32 {
        of.x + of.y + of.z
    }

    #[moonwire(name = "size")]
    pub fn size_of_number(of: f64) -> f64 {
        of.abs()
    }

    pub fn sum(a: f64, b: f64, c: f64, d: f64, e: f64, f: f64) -> f64 {
        a + b + c + d + e + f
    }

    pub fn length(text: &str) -> usize {
        text.len()
    }

    pub fn name() -> &'static str {
        "player_spawn_point"
    }
}
