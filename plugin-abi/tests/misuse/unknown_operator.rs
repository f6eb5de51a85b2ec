#[moonwire_plugin::module]
mod sample {
    pub struct List;

    impl List {
        #[moonwire(operator = "size")]
        pub fn size(&self) -> u32 {
            0
        }
    }
}

fn main() {}
