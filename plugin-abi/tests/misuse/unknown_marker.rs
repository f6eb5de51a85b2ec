#[moonwire_plugin::module]
mod plugin {
    #[moonwire(threadsafe)]
    pub fn count() {}
}

fn main() {}
