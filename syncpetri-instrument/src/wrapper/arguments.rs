//! Reads and changes rustc's arguments.

use std::path::{Path, PathBuf};

/// rustc's arguments. Each codegen option is one word, such as `-Copt-level=2`.
pub(crate) struct Arguments {
    pub(crate) words: Vec<String>,
}

impl Arguments {
    pub(crate) fn new(mut given: impl Iterator<Item = String>) -> Self {
        let mut words = Vec::new();
        while let Some(word) = given.next() {
            let option = match word.as_str() {
                "-C" | "--codegen" => given.next(),
                _ => word
                    .strip_prefix("-C")
                    .or(word.strip_prefix("--codegen="))
                    .map(str::to_owned),
            };
            words.push(option.map_or(word, |option| {
                let (name, value) = option.split_at(option.find('=').unwrap_or(option.len()));
                format!("-C{}{value}", name.replace('_', "-"))
            }));
        }
        Self { words }
    }

    pub(crate) fn has(&self, word: &str) -> bool {
        self.words.iter().any(|own| own == word)
    }

    /// The first value of `flag`, whether it follows as a word or after `=`.
    pub(crate) fn value(&self, flag: &str) -> Option<&str> {
        let mut words = self.words.iter();
        while let Some(word) = words.next() {
            match word.strip_prefix(flag) {
                Some("") => return words.next().map(String::as_str),
                Some(rest) if rest.starts_with('=') => return Some(&rest[1..]),
                _ => {}
            }
        }
        None
    }

    pub(crate) fn add<'a>(&mut self, words: impl IntoIterator<Item = &'a str>) {
        self.words.extend(words.into_iter().map(str::to_owned));
    }

    /// Removes a codegen option, and tells whether it was there.
    pub(crate) fn remove(&mut self, option: &str) -> bool {
        let count = self.words.len();
        self.words
            .retain(|word| word.split('=').next() != Some(option));
        self.words.len() < count
    }

    /// Removes the options under which a twin would check less, or not link. None of them changes
    /// what a program does. The result is true if LTO was among them.
    pub(crate) fn drop_unsupported(&mut self) -> bool {
        // Its counters are atomics, so each branch would be a point to switch at.
        self.remove("-Cinstrument-coverage");
        // The hooks stand in for functions of libc, and find the real ones at run time.
        self.words.retain_mut(|word| {
            let Some(features) = word.strip_prefix("-Ctarget-feature=") else {
                return true;
            };
            let kept: Vec<_> = features
                .split(',')
                .filter(|name| *name != "+crt-static")
                .collect();
            let is_needed = !kept.is_empty();
            *word = format!("-Ctarget-feature={}", kept.join(","));
            is_needed
        });
        // Only the static std is instrumented.
        if self.has("--test") {
            self.remove("-Cprefer-dynamic");
        }
        // LTO would run the passes over SyncPetri's code too.
        let is_off = self.has("-Clto=off");
        let has_lto = self.remove("-Clto") && !is_off;
        let has_only_bitcode = self.remove("-Clinker-plugin-lto");
        self.add(is_off.then_some("-Clto=off"));
        self.add((has_lto || has_only_bitcode).then_some("-Cembed-bitcode=no"));
        has_lto
    }

    /// Has machine code for aarch64 generated at level 0, and without LSE. `Target::needs_plain_codegen`
    /// says why. LLVM's passes still optimise a crate that was to be optimised.
    pub(crate) fn use_plain_codegen(&mut self) {
        let level = |word: &String| match word.as_str() {
            "-O" => Some(true),
            _ => Some(word.strip_prefix("-Copt-level=")? != "0"),
        };
        if self.words.iter().rev().find_map(level) == Some(true) {
            self.remove("-O");
            self.remove("-Copt-level");
            // They are on by default at level 0. Any option of cargo's or the user's follows this one.
            self.words.insert(0, "-Cdebug-assertions=off".to_owned());
            self.add(["-Cpasses=default<O2>"]);
        }
        self.add(["-Ctarget-feature=-lse"]);
    }

    /// True for a program or a test. A test without libtest has no `--test`, but it has no `--crate-type` either.
    pub(crate) fn is_program(&self) -> bool {
        self.value("--crate-type").is_none_or(|kind| kind == "bin")
    }

    /// The files of the crates that it may name.
    pub(crate) fn dependencies(&self) -> impl Iterator<Item = &Path> {
        let pairs = self.words.windows(2).filter(|pair| pair[0] == "--extern");
        pairs.filter_map(|pair| Some(Path::new(pair[1].split_once('=')?.1)))
    }

    /// True if its output depends on something that rustc's dep-info does not list: a native
    /// library, a profile of earlier runs, or the processor.
    pub(crate) fn has_unlisted_inputs(&self) -> bool {
        let starts = ["-l", "native=", "-Cprofile-use", "-Ctarget-cpu=native"];
        let is_unlisted = |word: &String| starts.iter().any(|start| word.starts_with(start));
        self.words.iter().any(is_unlisted)
    }

    /// The path of the program or, with the extension `d`, of the list of what the crate read.
    pub(crate) fn output(&self) -> PathBuf {
        let name = self.value("--crate-name").unwrap_or_default();
        let hash = self.value("-Cextra-filename").unwrap_or_default();
        Path::new(self.value("--out-dir").unwrap_or_default()).join(format!("{name}{hash}"))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn kept(given: &str) -> String {
        let mut arguments = Arguments::new(given.split(' ').map(str::to_owned));
        arguments.drop_unsupported();
        arguments.words.join(" ")
    }

    #[test]
    fn plain_codegen_keeps_a_crates_assertions_as_they_were() {
        let plain = |given: &str| {
            let mut arguments = Arguments::new(given.split(' ').map(str::to_owned));
            arguments.use_plain_codegen();
            arguments.words.join(" ")
        };
        assert_eq!(
            plain("-C opt-level=3 -C debug-assertions=on"),
            "-Cdebug-assertions=off -Cdebug-assertions=on -Cpasses=default<O2> -Ctarget-feature=-lse"
        );
        assert_eq!(
            plain("-O -Copt-level=0"),
            "-O -Copt-level=0 -Ctarget-feature=-lse"
        );
    }

    #[test]
    fn flags_that_would_cost_a_check_are_dropped_in_any_spelling() {
        let coverage =
            "-C instrument-coverage -Cinstrument_coverage=yes --codegen instrument-coverage";
        assert_eq!(
            kept(&format!("a.rs {coverage} --cfg coverage")),
            "a.rs --cfg coverage"
        );
        assert_eq!(
            kept("-C lto=thin --codegen=linker-plugin-lto -C lto=off"),
            "-Clto=off -Cembed-bitcode=no"
        );
        assert_eq!(
            kept("-Ctarget-feature=+avx,+crt-static,-sse3"),
            "-Ctarget-feature=+avx,-sse3"
        );
        assert_eq!(kept("a.rs -C target-feature=+crt-static"), "a.rs");
        assert_eq!(kept("--test -Cprefer-dynamic"), "--test");
        // A library that is itself dynamic needs it.
        assert_eq!(
            kept("--crate-type dylib -C prefer-dynamic"),
            "--crate-type dylib -Cprefer-dynamic"
        );
    }
}
