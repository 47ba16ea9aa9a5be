//! The package of a test, as the macros hand it over.

/// What cargo told the compiler about a test's package.
#[derive(Clone, Copy, Debug)]
pub struct Package {
    /// `CARGO_PKG_NAME`
    pub name: &'static str,
    /// `CARGO_MANIFEST_DIR`
    pub folder: &'static str,
    /// `CARGO`
    pub cargo: &'static str,
    /// The variables that the macros read. Since they are named here, cargo rebuilds the test when
    /// one changes, and records their values for the twin's build.
    pub variables: &'static [(&'static str, Option<&'static str>)],
}
