#[moonwire_plugin::module]
mod plugin {
    pub fn keep(_text: &'static str) {}
}

fn main() {}
