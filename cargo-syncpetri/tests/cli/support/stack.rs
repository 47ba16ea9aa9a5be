//! Builds SyncPetri once for all the fixtures.
//!
//! cargo locks a target folder while it builds, so fixtures that shared one would take turns. Each
//! gets hard links to the one build instead, which cargo finds fresh.

use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::sync::Once;

use fs4::fs_std::FileExt;

use super::{Fixture, Run};

pub fn scratch() -> PathBuf {
    Path::new(env!("CARGO_TARGET_TMPDIR")).join("cli")
}

/// The folder of the one build. `cargo xtask` builds in it too.
pub fn shared_target() -> PathBuf {
    Fixture::workspace().join("target/xtask/target")
}

/// Makes `target` a target folder in which SyncPetri is built, unless it exists.
pub fn lend(target: &Path) {
    static BUILT: Once = Once::new();
    if target.exists() {
        return;
    }
    BUILT.call_once(|| {
        // Under nextest each test is a process.
        let _turn = lock(&scratch().join("lock"));
        let fixture = Fixture::bare("stack").in_shared_target();
        fixture.write("tests/empty.rs", "");
        fixture.cargo("test --no-run").run().exits(0);
    });
    let built = shared_target().join("debug");
    let _no_build = lock(&built.join(".cargo-lock"));
    for part in [".fingerprint", "build", "deps"] {
        link(&built.join(part), &target.join("debug").join(part));
    }
}

fn lock(file: &Path) -> File {
    let file = File::options()
        .create(true)
        .append(true)
        .open(file)
        .unwrap();
    FileExt::lock_exclusive(&file).unwrap();
    file
}

fn link(from: &Path, to: &Path) {
    fs::create_dir_all(to).unwrap();
    for entry in fs::read_dir(from).unwrap().flatten() {
        let copy = to.join(entry.file_name());
        if entry.path().is_dir() {
            link(&entry.path(), &copy);
        } else {
            fs::hard_link(entry.path(), copy).unwrap();
        }
    }
}
