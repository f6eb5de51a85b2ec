//! The same interface gives the same files, however it was saved, and stale files are found.

use std::time::Instant;

use moonwire_testkit::Folder;

use crate::rig::{WORLD, generate};

#[test]
fn a_byte_order_mark_and_crlf_change_nothing() {
    let clean = format!("{WORLD}doc = \"\"\"\nTwo\nlines.\"\"\"\n").replace("\"A point.\"", "'''\nA\npoint.'''");
    assert_eq!(generate(format!("\u{feff}{}", clean.replace('\n', "\r\n"))).unwrap(), generate(clean).unwrap());
}

#[test]
fn only_stale_generated_files_are_replaced() {
    let folder = Folder::new();
    for file in generate(WORLD).unwrap() {
        let state = || (file.is_current(folder.path()).unwrap(), file.save(folder.path()).unwrap());
        assert_eq!([state(), state()], [(false, true), (true, false)]);
        folder.write(&file.name, file.text.replace('\n', "\r\n"));
        assert_eq!(state(), (true, false));
        folder.write(&file.name, file.text.clone() + "more");
        assert_eq!(state(), (false, true));
        let path = folder.write(&file.name, "someone's work");
        assert!(file.save(folder.path()).unwrap_err().message.contains("was not generated"));
        assert_eq!(std::fs::read(path).unwrap(), b"someone's work");
    }
}

#[test]
fn a_site_with_default_marshalling_is_one_line() {
    let source = &generate(WORLD).unwrap()[1].text;
    let body = |name| source.split(name).nth(1).unwrap().lines().skip(1).take_while(|line| *line != "}").count();
    assert_eq!([body("world_call_add("), body("world_call_Hud_describe(")], [1, 1]);
    assert!(body("world_call_handle(") > 1);
}

#[test]
fn time_grows_linearly_even_if_all_names_collide() {
    let seconds = |count: u32| {
        let function = |index| {
            let name = char::from_u32(0x4e00 + index).unwrap();
            format!("[[function]]\nname = 'f{name}'\ncall = 'f'\nparams = ['x: f32']\nreturns = 'i32'\n")
        };
        let (text, start) =
            ("module = 'big'\n".to_owned() + &(0..count).map(function).collect::<String>(), Instant::now());
        assert_eq!(generate(text).unwrap()[1].text.matches("MW_ROLE_FUNCTION").count(), count as usize);
        start.elapsed().as_secs_f64()
    };
    // Quadratic growth would be 400 times. The margin is for a busy machine.
    let (few, many) = (seconds(500), seconds(10_000));
    assert!(many < 150.0 * few, "{few} s and {many} s");
}
