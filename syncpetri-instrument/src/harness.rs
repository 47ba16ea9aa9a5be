//! Readies a build in which each test binary is a twin that explores its own tests.
//!
//! That needs no plain build and no change to a manifest. `syncpetri-harness` and the crates below it
//! are built apart from the user's, and the wrapper links them in through a sysroot whose crate
//! `test` is the harness's shim.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, fs, io};

use syncpetri_json::{Value, quote};

use crate::cache::{Cache, Sharing};
use crate::cargo::output_of;
use crate::lock::lock;
use crate::sysroot::link;
use crate::tools::Tools;
use crate::{Status, Target, TwinError, stale};

/// The shim's manifest. The packages below it are no members of its workspace, so their own tests need nothing.
const MANIFEST: &str = "
[package]
name = 'syncpetri-shim'
edition = '2024'
[lib]
name = 'test'
path = '../source/syncpetri-harness/shim/test.rs'
[dependencies]
syncpetri-harness.path = '../source/syncpetri-harness'
[workspace]
[profile.harness]
inherits = 'dev'
opt-level = 0
debug = false
incremental = false
lto = false
panic = 'unwind'
[patch.crates-io]
";

/// The user's crates may have the same dependencies as ours, and rustc must tell the two builds apart.
const RUSTFLAGS: &str = "--cfg=syncpetri_twin\x1f-Cmetadata=syncpetri-harness";

/// The harness, before it is built.
pub struct Harness<'a> {
    /// The path and the text of each file of its packages, and of their workspace's manifest.
    pub sources: &'a [(&'a str, &'a str)],
    /// The cargo that builds the tests.
    pub cargo: &'a Path,
    /// What it builds them for.
    pub target: Target,
    /// The root of their workspace.
    pub workspace: &'a Path,
    /// Whether cargo may download the harness's dependencies, should they be missing.
    pub may_download: bool,
}

/// What makes `cargo test` build twins that have the harness.
pub struct TwinSettings {
    target: Target,
    target_dir: PathBuf,
    wrapper: PathBuf,
    /// The name of the harness's folder, which is beside the wrapper's.
    harness: String,
}

impl Harness<'_> {
    /// Puts the harness and the tools in `folder`, unless they are there.
    pub fn prepare(
        &self,
        folder: &Path,
        on_status: &mut dyn FnMut(Status<'_>),
    ) -> Result<TwinSettings, TwinError> {
        let _lock = lock(folder, || on_status(Status::Waiting)).map_err(|error| {
            TwinError::Impossible(format!("{} is not writable: {error}", folder.display()))
        })?;
        let cache = Cache::open();
        let tools = Tools::prepare(self.cargo, self.target, &cache, folder)?;
        let mut hasher = DefaultHasher::new();
        (tools.name(), self.sources, include_str!("harness.rs")).hash(&mut hasher);
        let harness = format!("harness-{:016x}", hasher.finish());
        cache.provide(folder, &harness, |unfinished| {
            on_status(Status::Started(folder));
            let libraries = self.build(&tools, &unfinished.join("build"))?;
            lay_out(&tools, &libraries, unfinished)?;
            fs::remove_dir_all(unfinished.join("build"))?;
            Ok(Sharing::Shared)
        })?;
        let target_dir = folder.join(tools.name().replace("tools", "tests"));
        for parent in [target_dir.clone(), target_dir.join(self.target.triple())] {
            for profile_dir in fs::read_dir(parent).into_iter().flatten() {
                stale::forget_replaced_sources(&profile_dir?.path(), self.workspace)?;
            }
        }
        Ok(TwinSettings {
            target: self.target,
            target_dir,
            wrapper: tools.wrapper(),
            harness,
        })
    }

    /// Builds it within `scratch`, and gives the files of its libraries.
    fn build(&self, tools: &Tools, scratch: &Path) -> Result<Vec<PathBuf>, TwinError> {
        let mut manifest = MANIFEST.to_owned();
        for (name, text) in self.sources {
            write(&scratch.join("source").join(name), text)?;
            // The manifest of a published package names the others by their versions.
            if let Some(package) = name.strip_suffix("/Cargo.toml") {
                manifest += &format!("{package}.path = '../source/{package}'\n");
            }
        }
        write(&scratch.join("shim/Cargo.toml"), &manifest)?;
        let cargo = |subcommand: &str| {
            let mut cargo = Command::new(self.cargo);
            // The settings of the user's project are not for our crates: it may have vendored its own.
            cargo.current_dir("/").stdin(Stdio::null()).arg(subcommand);
            cargo
                .args(["--target", self.target.triple(), "--manifest-path"])
                .arg(scratch.join("shim/Cargo.toml"));
            cargo
                .env("RUSTC", tools.wrapper())
                .env("RUSTC_WRAPPER", "")
                .env("RUSTC_WORKSPACE_WRAPPER", "");
            cargo
                .env("CARGO_ENCODED_RUSTFLAGS", RUSTFLAGS)
                .env("RUSTC_BOOTSTRAP", "test");
            cargo
                .env("SYNCPETRI_ALLOCATOR", &tools.allocator)
                .env("TWIN_IS_ALL_OURS", "1");
            cargo
        };
        // They were downloaded when the command was built, so they are usually at hand.
        if let Err(error) = output_of(cargo("fetch").arg("--offline")) {
            if !self.may_download {
                return Err(error);
            }
            let _ = fs::remove_file(scratch.join("shim/Cargo.lock"));
            output_of(&mut cargo("fetch"))?;
        }
        let mut build = cargo("build");
        build.args([
            "--frozen",
            "--profile=harness",
            "--message-format=json-render-diagnostics",
        ]);
        let messages = output_of(build.args(target_dir_arguments(scratch)))?;
        let files = |message: &str| -> Option<Vec<PathBuf>> {
            let message: Value = message.parse().ok()?;
            message["filenames"].map_items(|file| Some(file.as_str()?.into()))
        };
        let messages = String::from_utf8_lossy(&messages);
        let files = messages.lines().filter_map(files).flatten();
        let is_linked = |file: &PathBuf| {
            file.starts_with(scratch.join(self.target.triple()))
                && file
                    .extension()
                    .is_some_and(|extension| extension == "rlib")
        };
        Ok(files.filter(is_linked).collect())
    }
}

/// Makes the two folders that the wrapper uses: a `sysroot` with the shim in libtest's place, and `deps` with all that the shim needs.
fn lay_out(tools: &Tools, libraries: &[PathBuf], folder: &Path) -> io::Result<()> {
    let own = Path::new("sysroot/lib/rustlib").join(tools.target.triple());
    fs::create_dir_all(folder.join(&own).join("lib"))?;
    fs::create_dir(folder.join("deps"))?;
    // The links are relative, since the folder that holds both may be moved.
    let link_to_tools = |original: &Path, path: &Path| {
        let up: PathBuf = path.components().map(|_| "..").collect();
        link(&up.join(tools.name()).join(original), &folder.join(path))
    };
    let is_test = |name: &OsString| {
        ["libtest-", "libtest."]
            .iter()
            .any(|start| name.to_string_lossy().starts_with(start))
    };
    link_to_tools(&own.join("bin"), &own.join("bin"))?;
    for file in fs::read_dir(tools.folder.join(&own).join("lib"))? {
        let name = file?.file_name();
        let original = own.join("lib").join(&name);
        match is_test(&name) {
            true => link_to_tools(&original, &Path::new("deps").join(name))?,
            false => link_to_tools(&original, &original)?,
        }
    }
    for library in libraries {
        let name = library.file_name().unwrap_or_default().to_owned();
        let home = if is_test(&name) {
            own.join("lib")
        } else {
            "deps".into()
        };
        fs::copy(library, folder.join(home).join(name))?;
    }
    Ok(())
}

fn write(file: &Path, text: &str) -> io::Result<()> {
    fs::create_dir_all(file.with_file_name(""))?;
    fs::write(file, text)
}

fn target_dir_arguments(folder: &Path) -> [String; 2] {
    let folder = folder.to_string_lossy();
    [
        format!("--target-dir={folder}"),
        format!("--config=build.build-dir={}", quote(&folder)),
    ]
}

impl TwinSettings {
    /// Adds them to a command of cargo or nextest, after any `--config` of the user's.
    ///
    /// They are arguments where they can be, so that a test which runs cargo or rustc gets the real ones.
    pub fn apply(&self, cargo: &mut Command) {
        let wrapper = quote(&self.wrapper.to_string_lossy());
        cargo
            .args(["--target", self.target.triple()])
            .arg(format!("--config=build.rustc={wrapper}"));
        cargo.args(target_dir_arguments(&self.target_dir));
        cargo.env("TWIN_HARNESS", &self.harness);
        // It would beat the setting. The wrapper runs the compiler that it names.
        if env::var_os("RUSTC").is_some() {
            cargo.env("RUSTC", &self.wrapper);
        }
    }
}
