#[moonwire_plugin::module]
mod plugin {
    #[derive(Clone, Copy)]
    #[repr(C)]
    pub struct Point {
        #[moonwire(base)]
        x: f32,
    }
}

fn main() {}
