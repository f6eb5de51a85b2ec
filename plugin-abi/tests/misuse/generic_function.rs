#[moonwire_plugin::module]
mod plugin {
    pub fn first<T>(value: T) -> T {
        value
    }
}

fn main() {}
