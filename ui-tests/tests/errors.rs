//! Each compile-time error, with its wording and its token. `TRYBUILD=overwrite` renews them.

#[test]
fn errors_are_as_pinned() {
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
