//! Misuse of the macro fails to compile, with a message that says what to do.

#[test]
fn misuse_is_refused() {
    trybuild::TestCases::new().compile_fail("tests/misuse/*.rs");
}
