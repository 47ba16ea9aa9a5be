//! Which tokio to test.

use std::fmt;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};
use std::str::FromStr;

use cargo_metadata::semver::Version;

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, serde::Deserialize)]
#[serde(try_from = "String")]
pub enum Tokio {
    Published(Version),
    /// The absolute path of the package.
    Folder(PathBuf),
}

impl Tokio {
    /// A name for its scratch copy.
    pub fn slug(&self) -> String {
        match self {
            Self::Published(version) => version.to_string(),
            Self::Folder(folder) => {
                let mut hasher = DefaultHasher::new();
                folder.hash(&mut hasher);
                format!("{:016x}", hasher.finish())
            }
        }
    }

    /// The key and value that select it in a manifest.
    pub fn source(&self) -> (&'static str, String) {
        match self {
            Self::Published(version) => ("version", format!("={version}")),
            Self::Folder(folder) => ("path", folder.display().to_string()),
        }
    }
}

impl FromStr for Tokio {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        if let Ok(version) = text.parse() {
            return Ok(Self::Published(version));
        }
        // A checkout of tokio's repository has the package one level down.
        [Path::new(text).join("tokio"), PathBuf::from(text)]
            .iter()
            .find(|folder| folder.join("Cargo.toml").is_file())
            .and_then(|folder| folder.canonicalize().ok())
            .map(Self::Folder)
            .ok_or_else(|| {
                "it is neither a full version, such as 1.52.2, nor a folder with a Cargo.toml"
                    .into()
            })
    }
}

impl TryFrom<String> for Tokio {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        text.parse()
    }
}

impl fmt::Display for Tokio {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Published(version) => write!(f, "tokio {version}"),
            Self::Folder(folder) => write!(f, "the tokio in {}", folder.display()),
        }
    }
}
