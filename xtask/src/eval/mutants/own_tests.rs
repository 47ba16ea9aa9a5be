//! tokio's own `tests/sync_*`, as one binary.

use std::path::Path;

use anyhow::Result;

use crate::cargo::{self, Attempt};
use crate::files;

/// Makes a crate in `folder` for the tests of `tokio`, and builds it.
pub fn build(tokio: &Path, folder: &Path) -> Result<Attempt> {
    let mut modules = String::from("#![allow(warnings)]\n");
    for file in files::read_tree(&tokio.join("tests"))?.keys() {
        let name = file.to_str().and_then(|name| name.strip_suffix(".rs"));
        if let Some(name) = name.filter(|name| name.starts_with("sync_")) {
            let path = tokio.join("tests").join(file);
            modules += &format!("#[path = {path:?}]\nmod {name};\n");
        }
    }
    files::write(&folder.join("tests/sync.rs"), modules)?;
    let path = tokio.display().to_string();
    let manifest = toml::toml! {
        [workspace]
        [package]
        name = "baseline"
        edition = "2021"
        [features]
        default = ["full", "sync", "rt", "rt-multi-thread", "time", "test-util"]
        full = []
        sync = []
        rt = []
        rt-multi-thread = []
        time = []
        test-util = []
        [dev-dependencies]
        futures = "0.3"
        rand = "0.10"
        tokio = { version = "1", features = ["full", "test-util"] }
        tokio-stream = "0.1"
        tokio-test = "0.4"
        [patch.crates-io]
        tokio = { path = path }
        [profile.dev]
        debug = false
    };
    files::write(&folder.join("Cargo.toml"), manifest.to_string())?;
    Attempt::of(&mut cargo::build_test(folder, &["--test", "sync"]))
}
