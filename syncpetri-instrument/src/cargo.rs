//! Starts cargo as it was started for the plain build: in that folder, with those settings and variables.

use std::ffi::OsString;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::{env, io};

use syncpetri_json::Value;
use syncpetri_protocol::Package;

use crate::fingerprint::Variables;
use crate::invocation::Invocation;
use crate::{Build, TwinError};

pub(crate) struct Cargo {
    program: &'static str,
    /// That of the test's package.
    pub(crate) manifest: PathBuf,
    pub(crate) workspace: Workspace,
    folder: PathBuf,
    /// The arguments `--config` and `-Z`.
    pub(crate) settings: Vec<String>,
    /// The user's choice of packages and features, if cargo is running the test.
    pub(crate) selection: Option<Vec<String>>,
    pub(crate) profile: String,
    pub(crate) platform: Option<String>,
    variables: Variables,
    /// Variables in which the twin's build differs.
    pub(crate) overrides: Vec<(String, OsString)>,
}

#[derive(Default)]
pub(crate) struct Workspace {
    pub(crate) root: PathBuf,
    pub(crate) members: Vec<Member>,
}

pub(crate) struct Member {
    pub(crate) name: String,
    pub(crate) version: String,
    pub(crate) dependencies: Vec<Declared>,
    /// What its feature `default` lists.
    pub(crate) default_features: Vec<String>,
}

/// A dependency in a manifest.
pub(crate) struct Declared {
    pub(crate) name: String,
    pub(crate) rename: Option<String>,
    pub(crate) optional: bool,
}

impl Workspace {
    fn read(metadata: &str) -> Option<Self> {
        let metadata: Value = metadata.parse().ok()?;
        Some(Self {
            root: metadata["workspace_root"].as_str()?.into(),
            members: metadata["packages"].map_items(Member::read)?,
        })
    }
}

impl Member {
    fn read(package: &Value) -> Option<Self> {
        let declared = |dependency: &Value| {
            Some(Declared {
                name: dependency["name"].to_text()?,
                rename: dependency["rename"].to_text(),
                optional: dependency["optional"].as_bool()?,
            })
        };
        Some(Self {
            name: package["name"].to_text()?,
            version: package["version"].to_text()?,
            dependencies: package["dependencies"].map_items(declared)?,
            default_features: package["features"]["default"]
                .map_items(Value::to_text)
                .unwrap_or_default(),
        })
    }
}

impl Cargo {
    /// `variables` are those of the plain build.
    pub(crate) fn new(
        package: Package,
        build: &Build,
        variables: Variables,
    ) -> Result<Self, TwinError> {
        let invocation = Invocation::of_this_test(package.name);
        let was_invoked = invocation.is_some();
        let invocation = invocation.unwrap_or_else(|| Invocation {
            folder: package_folder(package),
            ..Invocation::default()
        });
        let mut cargo = Self {
            program: package.cargo,
            manifest: package_folder(package).join("Cargo.toml"),
            workspace: Workspace::default(),
            folder: invocation.folder,
            settings: invocation.settings,
            selection: was_invoked.then_some(invocation.selection),
            profile: invocation
                .profile
                .unwrap_or_else(|| build.profile().to_owned()),
            platform: build.platform().map(str::to_owned),
            variables,
            overrides: Vec::new(),
        };
        let mut metadata = cargo.command("metadata");
        metadata.args(["--no-deps", "--format-version=1", "--manifest-path"]);
        let json = output_of(metadata.arg(&cargo.manifest))?;
        cargo.workspace = Workspace::read(&String::from_utf8_lossy(&json))
            .ok_or_else(|| io::Error::other("cannot read the output of `cargo metadata`"))?;
        if !was_invoked {
            // Our best guess at where cargo ran. If that had other settings, the comparison says so.
            let root = &cargo.workspace.root;
            let current = env::current_dir().ok();
            let current = current.filter(|folder| folder.starts_with(root));
            cargo.folder = current.unwrap_or_else(|| root.clone());
        }
        Ok(cargo)
    }

    pub(crate) fn command(&self, subcommand: &str) -> Command {
        let mut cargo = Command::new(self.program);
        cargo.current_dir(&self.folder).stdin(Stdio::null());
        cargo.arg(subcommand).args(["--frozen", "--color=never"]);
        cargo.args(&self.settings);
        // These are the test's own, and would make build scripts that watch them run again.
        for (name, _) in env::vars_os() {
            let own = ["CARGO_PKG_", "CARGO_MANIFEST_", "CARGO_BIN_EXE_", "OUT_DIR"];
            if own
                .iter()
                .any(|start| name.to_string_lossy().starts_with(start))
            {
                cargo.env_remove(name);
            }
        }
        for (name, value) in &self.variables {
            match value {
                Some(value) => cargo.env(name, value),
                None => cargo.env_remove(name),
            };
        }
        cargo.envs(self.overrides.iter().map(|(name, value)| (name, value)));
        cargo
    }

    pub(crate) fn platform_arguments(&self) -> impl Iterator<Item = &str> {
        let platform = self.platform.iter();
        platform.flat_map(|platform| ["--target", platform])
    }
}

/// Where the test's package is now. cargo builds nothing again when a whole project is moved.
pub fn package_folder(package: Package) -> PathBuf {
    let is_own = env::var("CARGO_PKG_NAME").is_ok_and(|name| name == package.name);
    let current = env::var_os("CARGO_MANIFEST_DIR").filter(|_| is_own);
    current.map_or_else(|| Path::new(package.folder).to_owned(), PathBuf::from)
}

pub(crate) fn output_of(command: &mut Command) -> Result<Vec<u8>, TwinError> {
    let output = command.output()?;
    if !output.status.success() {
        let errors = String::from_utf8_lossy(&output.stderr);
        return Err(TwinError::Failed(errors.into_owned()));
    }
    Ok(output.stdout)
}
