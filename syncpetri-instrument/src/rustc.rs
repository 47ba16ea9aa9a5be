//! Tells the wrapper, which stands in for rustc, about the build at hand.

use std::ffi::OsString;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use syncpetri_protocol::Package;

use crate::cache::Cache;
use crate::cargo::package_folder;
use crate::flags::SPARED;
use crate::graph::Graph;
use crate::tools::Tools;
use crate::{Build, Target, TwinError};

pub(crate) struct Wrapper {
    /// All that it builds is in this folder. cargo cannot see what a wrapper does, so the folder is
    /// named after a hash of that.
    pub(crate) target_dir: PathBuf,
    pub(crate) tools: Tools,
    cache: Cache,
    host_flags: String,
}

impl Wrapper {
    /// No path within `folder` is compiled into it, so the folder can be moved.
    pub(crate) fn prepare(
        package: Package,
        build: &Build,
        target: Target,
        folder: &Path,
    ) -> Result<Self, TwinError> {
        let cache = Cache::open();
        let tools = Tools::prepare(package.cargo.as_ref(), target, &cache, folder)?;
        let host_flags = build.host_rustflags().join("\n");
        let mut hasher = DefaultHasher::new();
        (tools.name(), &host_flags).hash(&mut hasher);
        Ok(Self {
            target_dir: folder.join(format!("build-{:016x}", hasher.finish())),
            tools,
            cache,
            host_flags,
        })
    }

    /// The variables that make cargo use it, and those that it reads.
    pub(crate) fn variables(
        &self,
        package: Package,
        build: &Build,
        plain: &Graph,
    ) -> Vec<(String, OsString)> {
        let read = build.unit.dep_info().map(|read| read.variables);
        let paths = read.into_iter().flatten().filter_map(|(name, value)| {
            let is_in_target = name.starts_with("CARGO_BIN_EXE_") || name == "CARGO_TARGET_TMPDIR";
            is_in_target.then(|| format!("{name}={value}\n"))
        });
        let reusable: Vec<_> = plain.reusable().into_iter().collect();
        let mut variables = vec![
            ("RUSTC".into(), self.tools.wrapper().into()),
            (
                "SYNCPETRI_ALLOCATOR".into(),
                self.tools.allocator.clone().into(),
            ),
            ("TWIN_HOST_FLAGS".into(), self.host_flags.clone().into()),
            ("TWIN_PACKAGE".into(), package_folder(package).into()),
            ("TWIN_PLAIN_PATHS".into(), paths.collect::<String>().into()),
            ("TWIN_REUSABLE".into(), reusable.join("\n").into()),
            ("TWIN_TARGET_DIR".into(), self.target_dir.clone().into()),
        ];
        let cache = self.cache.folder.iter();
        variables.extend(cache.map(|folder| ("TWIN_CACHE".into(), folder.into())));
        let spared = plain.spared();
        for name in SPARED {
            let copies = spared.iter().filter(|(package, _)| package == name);
            let roots: Vec<_> = copies.map(|(_, root)| root.as_str()).collect();
            let variable = format!("TWIN_ROOTS_OF_{}", name.replace('-', "_"));
            variables.push((variable, roots.join("\n").into()));
        }
        variables
    }

    /// True if cargo asked for link-time optimisation of this twin.
    pub(crate) fn has_dropped_lto(twin: &Path) -> bool {
        twin.with_extension("lto").exists()
    }
}
