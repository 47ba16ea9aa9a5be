//! The two lists of what a compilation read: rustc's `.d` file, and cargo's digest of that.

use crate::fingerprint::Variables;

/// A `.d` file, which is a Makefile.
pub(crate) struct RustcDepInfo {
    /// The crate's root comes first. A relative path starts at the root of the workspace.
    pub(crate) files: Vec<String>,
    /// The variables that were read and had a value, with those that cargo sets.
    pub(crate) variables: Vec<(String, String)>,
}

/// cargo's `EncodedDepInfo`: the inputs that can change behind its back.
#[derive(Default)]
pub(crate) struct Tracked {
    /// cargo lists no files within a package from a registry or from git.
    pub(crate) has_package_files: bool,
    pub(crate) variables: Variables,
}

impl RustcDepInfo {
    pub(crate) fn parse(text: &str) -> Self {
        // Each source file has a rule of its own, with no prerequisites.
        let rules = text.lines().filter(|line| !line.starts_with("# "));
        let files = rules.filter_map(|line| Some(line.strip_suffix(':')?.replace("\\ ", " ")));
        let variable = |line: &str| {
            let (name, value) = line.strip_prefix("# env-dep:")?.split_once('=')?;
            Some((name.to_owned(), value.replace("\\\\", "\\")))
        };
        Self {
            files: files.collect(),
            variables: text.lines().filter_map(variable).collect(),
        }
    }
}

impl Tracked {
    /// A marker, and the format's version.
    const HEADER: &[u8] = b"\x01\0\0\0\xff\x01";
    const RELATIVE_TO_PACKAGE: u8 = 0;

    pub(crate) fn decode(bytes: &[u8]) -> Option<Self> {
        let mut reader = Reader(bytes.strip_prefix(Self::HEADER)?);
        let mut tracked = Self::default();
        for _ in 0..reader.count()? {
            tracked.has_package_files |= reader.byte()? == Self::RELATIVE_TO_PACKAGE;
            let _path = reader.text()?;
            if reader.byte()? != 0 {
                let _size = reader.take(8)?;
                let _checksum = reader.text()?;
            }
        }
        for _ in 0..reader.count()? {
            let name = reader.text()?;
            let value = match reader.byte()? {
                0 => None,
                _ => Some(reader.text()?),
            };
            tracked.variables.insert(name, value);
        }
        Some(tracked)
    }
}

struct Reader<'a>(&'a [u8]);

impl Reader<'_> {
    fn take(&mut self, count: usize) -> Option<&[u8]> {
        self.0.split_off(..count)
    }

    fn byte(&mut self) -> Option<u8> {
        Some(self.take(1)?[0])
    }

    fn count(&mut self) -> Option<usize> {
        Some(u32::from_le_bytes(self.take(4)?.try_into().ok()?) as usize)
    }

    fn text(&mut self) -> Option<String> {
        let length = self.count()?;
        Some(String::from_utf8_lossy(self.take(length)?).into_owned())
    }
}
