//! What the derives refuse. What they accept is tested with `ctf-writer`.

#[test]
fn mistakes_are_compile_errors_that_point_at_them() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
