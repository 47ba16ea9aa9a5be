//! The command of cargo or nextest that is running this test.
//!
//! cargo records neither its `--config` settings nor the folder from which it looked for
//! `.cargo/config.toml`. While it runs, `/proc` has both.

use std::path::{Path, PathBuf};
use std::{env, fs};

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Invocation {
    pub(crate) folder: PathBuf,
    /// The arguments `--config` and `-Z`.
    pub(crate) settings: Vec<String>,
    /// The arguments that choose packages and features.
    pub(crate) selection: Vec<String>,
    pub(crate) profile: Option<String>,
}

impl Invocation {
    /// None if something else started the test, such as a shell or a debugger.
    pub(crate) fn of_this_test(package: &str) -> Option<Self> {
        if env::var("CARGO_PKG_NAME").ok()? != package {
            return None;
        }
        let inherited = format!("CARGO_PKG_NAME={package}");
        let mut process = PathBuf::from("/proc/self");
        loop {
            process = parent(&process)?;
            let words = strings(&process.join("cmdline"))?;
            let (program, arguments) = words.split_first()?;
            let profile_flag = match Path::new(program).file_stem()?.to_str()? {
                "cargo" => "--profile",
                "cargo-nextest" => "--cargo-profile",
                // It stands between cargo and the test, as a `runner` does.
                _ if strings(&process.join("environ"))?.contains(&inherited) => continue,
                _ => return None,
            };
            return Some(Self {
                folder: fs::read_link(process.join("cwd")).ok()?,
                ..Self::parse(arguments, profile_flag)
            });
        }
    }

    fn parse(arguments: &[String], profile_flag: &str) -> Self {
        let mut invocation = Self::default();
        let mut words = arguments.iter().map(String::as_str);
        while let Some(word) = words.next().filter(|word| *word != "--") {
            let (flag, attached) = split_flag(word);
            let mut value = || attached.or_else(|| words.next()).unwrap_or_default();
            match flag {
                "--config" | "-Z" => invocation
                    .settings
                    .extend([flag, value()].map(str::to_owned)),
                "-p" | "--package" | "--exclude" | "-F" | "--features" | "--manifest-path" => {
                    invocation
                        .selection
                        .extend([flag, value()].map(str::to_owned));
                }
                "--workspace" | "--all" | "--all-features" | "--no-default-features" => {
                    invocation.selection.push(flag.to_owned());
                }
                _ if flag == profile_flag => invocation.profile = Some(value().to_owned()),
                _ => {}
            }
        }
        invocation
    }
}

/// Splits `--package=a`, `-p=a` or `-pa`.
fn split_flag(word: &str) -> (&str, Option<&str>) {
    let parts = match word.starts_with("--") {
        true => word.split_once('='),
        false => word
            .split_at_checked(2)
            .filter(|(_, value)| !value.is_empty()),
    };
    match parts {
        Some((flag, value)) => (flag, Some(value.strip_prefix('=').unwrap_or(value))),
        None => (word, None),
    }
}

fn parent(process: &Path) -> Option<PathBuf> {
    let status = fs::read_to_string(process.join("status")).ok()?;
    let id = status.lines().find_map(|line| line.strip_prefix("PPid:"))?;
    Some(Path::new("/proc").join(id.trim()))
}

fn strings(file: &Path) -> Option<Vec<String>> {
    let bytes = fs::read(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    Some(text.split_terminator('\0').map(str::to_owned).collect())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn words(line: &str) -> Vec<String> {
        line.split(' ').map(str::to_owned).collect()
    }

    #[test]
    fn it_keeps_what_shapes_the_build() {
        let line = "--config a=1 nextest run -pa --profile ci --cargo-profile=fast --test t filter \
                    --config=b.toml -Zx -F=y --config-file n.toml --all-features -- --config c";
        let parsed = Invocation::parse(&words(line), "--cargo-profile");
        assert_eq!(parsed.settings, words("--config a=1 --config b.toml -Z x"));
        assert_eq!(parsed.selection, words("-p a -F y --all-features"));
        assert_eq!(parsed.profile.as_deref(), Some("fast"));
    }
}
