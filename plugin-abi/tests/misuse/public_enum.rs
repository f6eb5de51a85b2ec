#[moonwire_plugin::module]
mod plugin {
    pub enum Mood {
        Cross(u8),
    }
}

fn main() {}
