#[moonwire_plugin::module]
mod plugin {
    static CALLS: std::sync::atomic::AtomicU32 = std::sync::atomic::AtomicU32::new(0);
}

fn main() {}
