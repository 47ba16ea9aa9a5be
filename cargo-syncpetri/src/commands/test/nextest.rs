//! `cargo syncpetri nextest run`, which is `cargo syncpetri test --nextest` with nextest's own order of arguments.

use anyhow::{Result, ensure};
use clap::{Args, Command, FromArgMatches, Subcommand};

use super::Test;
use super::flags::{BuildFlags, TargetFlags};
use crate::exit::Exit;

#[derive(Subcommand)]
pub enum Nextest {
    /// Explore the tests as `test` does, each in a process of its own
    Run {
        /// The arguments of `cargo nextest run`
        #[arg(trailing_var_arg = true, allow_hyphen_values = true)]
        arguments: Vec<String>,
    },
}

impl Nextest {
    pub fn run(self) -> Result<Exit> {
        let Self::Run { arguments } = self;
        ensure!(
            !arguments
                .iter()
                .any(|word| word.starts_with("--archive-file")),
            "an archive cannot be explored; run this in a checkout on each machine, with `--partition`"
        );
        let command = Test::augment_args(Command::new("cargo syncpetri nextest run"));
        let matches = command
            .no_binary_name(true)
            .get_matches_from(to_test_arguments(arguments));
        Test::from_arg_matches(&matches)?.run()
    }
}

/// Rewrites nextest's arguments as those of `cargo syncpetri test --nextest`. The flags that affect
/// the build come first, and all the others go after `--`, to be passed on to nextest.
fn to_test_arguments(arguments: Vec<String>) -> Vec<String> {
    let build_flags = TargetFlags::augment_args(BuildFlags::augment_args(Command::new("")));
    let (mut for_build, mut for_nextest) = (vec!["--nextest".to_owned()], vec!["--".to_owned()]);
    let mut words = arguments.into_iter();
    while let Some(word) = words.next() {
        // nextest calls cargo's profile `--cargo-profile`. Its `--profile` selects a nextest
        // profile.
        let renamed = word
            .strip_prefix("--cargo-profile")
            .map(|value| format!("--profile{value}"));
        let is_nextest_profile = word.split('=').next() == Some("--profile");
        let word = renamed.unwrap_or(word);
        let (name, has_value) = match word.strip_prefix("--") {
            Some(long) => (
                long.split('=').next().map(FlagName::Long),
                long.contains('='),
            ),
            None => (
                word.strip_prefix('-')
                    .and_then(|short| short.chars().next())
                    .map(FlagName::Short),
                word.len() > 2,
            ),
        };
        let flag = build_flags.get_arguments().find(|flag| match name {
            Some(FlagName::Long(long)) => {
                let aliases = flag.get_all_aliases().unwrap_or_default();
                (flag.get_long() == Some(long) || aliases.contains(&long)) && !is_nextest_profile
            }
            Some(FlagName::Short(short)) => flag.get_short() == Some(short),
            None => false,
        });
        match flag {
            Some(flag) => {
                for_build.push(word);
                for_build.extend(
                    words
                        .by_ref()
                        .take(usize::from(flag.get_action().takes_values() && !has_value)),
                );
            }
            None if word == "--no-run" => for_build.push(word),
            None if word == "--" => for_nextest.extend([word].into_iter().chain(words.by_ref())),
            None => for_nextest.push(word),
        }
    }
    for_build.into_iter().chain(for_nextest).collect()
}

enum FlagName<'a> {
    Long(&'a str),
    Short(char),
}

#[cfg(test)]
mod tests {
    use super::to_test_arguments;

    #[test]
    fn only_the_flags_of_the_build_are_taken() {
        let given = "-j 2 --all -pa --profile ci --cargo-profile fast --test t --lib filter --features=x -- --test";
        assert_eq!(
            to_test_arguments(given.split(' ').map(str::to_owned).collect()).join(" "),
            "--nextest --all -pa --profile fast --test t --lib --features=x -- -j 2 --profile ci filter -- --test"
        );
    }
}
