#[moonwire_plugin::module]
mod plugin {
    pub struct Car {
        label: &'static str,
    }

    impl Car {
        #[moonwire(migrate = "label")]
        fn from_name(name: &String) -> &str {
            name
        }
    }
}

fn main() {}
