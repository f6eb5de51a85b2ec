#[moonwire_plugin::module]
mod plugin {
    #[derive(Default)]
    #[moonwire(state)]
    struct Totals(u32);

    #[moonwire(thread_safe)]
    pub fn count(totals: &mut Totals) {
        totals.0 += 1;
    }
}

fn main() {}
