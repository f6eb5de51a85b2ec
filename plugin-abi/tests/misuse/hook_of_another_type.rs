#[moonwire_plugin::module]
mod plugin {
    pub struct Car {
        speed: f64,
    }

    impl Car {
        #[moonwire(migrate = "speed")]
        fn from_mph(mph: u32) -> u32 {
            mph
        }
    }
}

fn main() {}
