//! tokio's own loom tests of `tokio::sync`, as a baseline.

use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use anyhow::{Context, Result};
use toml::Table;
use wait_timeout::ChildExt;

use super::switch::Site;
use crate::cargo::{self, Attempt};
use crate::{files, parallel, workspace};

/// Part of a file's path under `src/sync`, and parts of the names of the tests that run its code.
const TESTS: &[(&str, &[&str])] = &[
    ("atomic_waker", &["atomic_waker", "mpsc"]),
    ("batch_semaphore", &["semaphore_batch", "rwlock", "mpsc"]),
    ("broadcast", &["broadcast"]),
    ("mpsc/", &["list", "mpsc"]),
    ("notify", &["notify", "watch", "set_once", "mpsc"]),
    ("oneshot", &["oneshot"]),
    ("set_once", &["set_once"]),
    ("watch", &["watch"]),
];

/// The environment may set others. With no limit on permutations, one test runs for over two minutes.
const LIMITS: [(&str, &str); 3] = [
    ("LOOM_MAX_PREEMPTIONS", "2"),
    ("LOOM_MAX_BRANCHES", "10000"),
    ("LOOM_MAX_PERMUTATIONS", "20000"),
];

/// Within those limits a test takes seconds, so one that runs for longer hangs.
const PATIENCE: Duration = Duration::from_secs(60);

pub struct LoomTests {
    binary: PathBuf,
    names: Vec<String>,
}

impl LoomTests {
    /// Builds them in a copy of `tokio`.
    pub fn build(tokio: &Path) -> Result<Self> {
        let folder = tokio.with_file_name("tokio-on-loom");
        let mut sources = files::read_tree(&tokio.join("src"))?;
        // The runtime's tests need every feature, which would take minutes to optimise.
        sources.insert("runtime/tests/mod.rs".into(), Vec::new());
        for (file, source) in sources {
            files::write(&folder.join("src").join(file), source)?;
        }
        let original: Table = files::read(&tokio.join("Cargo.toml"))?.parse()?;
        let edition = original["package"]["edition"].clone();
        let manifest = toml::toml! {
            [workspace]
            [package]
            name = "tokio-on-loom"
            edition = edition
            [features]
            default = ["rt", "sync"]
            rt = []
            sync = []
            [dependencies]
            pin-project-lite = "0.2"
            [dev-dependencies]
            futures = "0.3"
            loom = { version = "0.7", features = ["futures", "checkpoint"] }
            tokio-test = "0.4"
            [profile.dev]
            debug = false
            [profile.dev.package]
            tokio-on-loom = { opt-level = 2 }
            loom = { opt-level = 3 }
            generator = { opt-level = 3 }
        };
        files::write(&folder.join("Cargo.toml"), manifest.to_string())?;
        // `RUSTFLAGS` would also reach the tokio that tokio-test depends on.
        let script = r#"fn main() { println!("cargo::rustc-cfg=loom"); }"#;
        files::write(&folder.join("build.rs"), script)?;
        let binary = Attempt::of(&mut cargo::build_test(&folder, &["--lib"]))?.into_binary()?;
        let mut names = cargo::list_tests(&mut cargo::run_test(&binary))?;
        names.retain(|name| name.starts_with("sync::"));
        Ok(Self { binary, names })
    }

    /// A test that fails with `site` weakened, among those that run its file. With no site, all are run.
    pub fn failure(&self, site: Option<&Site>) -> Result<Option<&str>> {
        let is_relevant = |name: &&String| {
            let Some(site) = site else { return true };
            let entries = TESTS.iter().filter(|(file, _)| site.file.contains(file));
            let mut parts = entries.flat_map(|(_, parts)| *parts);
            parts.any(|part| name.contains(part))
        };
        let failures = parallel::map(self.names.iter().filter(is_relevant), |name| {
            Ok((!self.passes(name, site)?).then_some(name.as_str()))
        })?;
        Ok(failures.into_iter().flatten().next())
    }

    fn passes(&self, test: &str, site: Option<&Site>) -> Result<bool> {
        let is_unset = |(name, _): &(&str, &str)| std::env::var_os(name).is_none();
        let mut child = workspace::confined(&self.binary)
            .args(["--exact", test])
            .envs(LIMITS.into_iter().filter(is_unset))
            .envs(site.map(Site::switch))
            .stdout(Stdio::null())
            .stderr(Stdio::null())
            .spawn()
            .context("cannot start tokio's loom tests")?;
        let status = child.wait_timeout(PATIENCE)?;
        if status.is_none() {
            child.kill()?;
            child.wait()?;
        }
        Ok(status.is_some_and(|status| status.success()))
    }
}
