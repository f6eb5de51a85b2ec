//! A plugin with objects and state. Both live on when you save this file while `moonwire dev` runs.

/// Things that move in a box.
#[moonwire_plugin::module]
mod entity {
    /// The share of its speed that an entity loses each second. Try 3.0.
    const DRAG: f32 = 0.6;

    /// What the host keeps for this plugin across reloads.
    #[derive(Default)]
    #[moonwire(state)]
    struct World {
        spawned: u32,
        bounces: u64,
    }

    /// A point with a velocity.
    pub struct Entity {
        pub x: f32,
        pub y: f32,
        pub vx: f32,
        pub vy: f32,
        id: u32,
    }

    impl Entity {
        pub fn new(world: &mut World, x: f32, y: f32) -> Self {
            world.spawned += 1;
            Self { x, y, vx: 0.0, vy: 0.0, id: world.spawned }
        }

        /// Counts from 1, in the order of spawning.
        pub fn id(&self) -> u32 {
            self.id
        }

        /// Accelerates by `(ax, ay)` and moves, for `dt` seconds.
        pub fn step(&mut self, ax: f32, ay: f32, dt: f32) {
            self.vx += (ax - self.vx * DRAG) * dt;
            self.vy += (ay - self.vy * DRAG) * dt;
            self.x += self.vx * dt;
            self.y += self.vy * dt;
        }

        /// Bounces off the walls of the box from the origin to `(width, height)`.
        pub fn bounce(&mut self, world: &mut World, width: f32, height: f32) {
            for (position, velocity, limit) in [(&mut self.x, &mut self.vx, width), (&mut self.y, &mut self.vy, height)]
            {
                if !(0.0..=limit).contains(position) {
                    *position = position.min(limit).max(0.0);
                    *velocity = -*velocity;
                    world.bounces += 1;
                }
            }
        }
    }

    /// How often any entity has hit a wall.
    pub fn bounces(world: &World) -> u64 {
        world.bounces
    }
}
