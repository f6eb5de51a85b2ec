#[moonwire_plugin::module]
mod plugin {
    pub enum Mood {}
}

fn main() {}
