//! Each compile-time error, with its wording and its token. `TRYBUILD=overwrite` renews them.

use std::fs;
use std::path::Path;

/// trybuild builds the macros again with the workspace's profile, most of whose time goes on
/// optimising code that runs here for a moment.
const QUICK_BUILD: &str = "
[profile.dev]
debug = false
package.syncpetri-model.opt-level = 0
";

#[test]
fn errors_are_as_pinned() {
    let folder = Path::new(env!("CARGO_TARGET_TMPDIR")).with_file_name("tests/trybuild/.cargo");
    fs::create_dir_all(&folder).unwrap();
    fs::write(folder.join("config.toml"), QUICK_BUILD).unwrap();
    trybuild::TestCases::new().compile_fail("tests/ui/*.rs");
}
