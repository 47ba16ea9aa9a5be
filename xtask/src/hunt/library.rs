//! Which library to test, and where it comes from.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use cargo_metadata::semver::Version;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Library {
    /// The package's name.
    pub name: String,
    pub source: Source,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    Published(Version),
    /// The absolute path of the package.
    Folder(PathBuf),
}

impl Library {
    /// `source` is a version or a folder.
    pub fn new(name: &str, source: &str) -> Result<Self> {
        let source = match source.parse() {
            Ok(version) => Source::Published(version),
            // A checkout of a repository may have the package one level down.
            Err(_) => [Path::new(source).join(name), PathBuf::from(source)]
                .iter()
                .find(|folder| folder.join("Cargo.toml").is_file())
                .and_then(|folder| folder.canonicalize().ok())
                .map(Source::Folder)
                .with_context(|| {
                    format!("`{source}` is neither a full version, such as 1.52.2, nor a folder with a Cargo.toml")
                })?,
        };
        let name = name.to_owned();
        Ok(Self { name, source })
    }

    pub fn tokio_in(folder: PathBuf) -> Self {
        Self {
            name: "tokio".to_owned(),
            source: Source::Folder(folder),
        }
    }

    /// A name for its scratch copy.
    pub fn slug(&self) -> String {
        match &self.source {
            Source::Published(version) => format!("{}-{version}", self.name),
            Source::Folder(folder) => {
                let mut hasher = DefaultHasher::new();
                folder.hash(&mut hasher);
                format!("{}-{:016x}", self.name, hasher.finish())
            }
        }
    }
}

impl Source {
    /// The key and value that select it in a manifest.
    pub fn entry(&self) -> (&'static str, String) {
        match self {
            Self::Published(version) => ("version", format!("={version}")),
            Self::Folder(folder) => ("path", folder.display().to_string()),
        }
    }
}

impl fmt::Display for Library {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.source {
            Source::Published(version) => write!(f, "{} {version}", self.name),
            Source::Folder(folder) => write!(f, "the {} in {}", self.name, folder.display()),
        }
    }
}
