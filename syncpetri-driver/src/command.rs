//! The command that runs a test again.

use std::env;
use std::sync::OnceLock;

use syncpetri_instrument::replay_arguments;
use syncpetri_protocol::Package;
use syncpetri_protocol::env::{ALLOW_UNCHECKED, ENGINE, MEMORY, TIMEOUT, TWIN};

use crate::twin;

/// The variables that change how a scenario runs.
const STEERING: [&str; 8] = [
    "RUSTFLAGS",
    "RUST_MIN_STACK",
    "LOOM_MAX_PREEMPTIONS",
    ENGINE,
    TIMEOUT,
    MEMORY,
    TWIN,
    ALLOW_UNCHECKED,
];

/// The start of a command that runs this test binary's tests as they run now.
pub fn cargo_test(package: Package) -> String {
    let build = twin::build(package);
    let mut words = steering();
    static ARGUMENTS: OnceLock<Vec<String>> = OnceLock::new();
    let arguments = ARGUMENTS.get_or_init(|| {
        let exact = build.and_then(|build| replay_arguments(package, build).ok());
        exact.unwrap_or_else(|| vec!["-p".to_owned(), package.name.to_owned()])
    });
    words.push("cargo test".to_owned());
    words.extend(arguments.iter().map(|word| quoted(word)));
    words.join(" ")
}

/// The words that set those variables as they are now.
pub fn steering() -> Vec<String> {
    let word = |name| {
        let value = env::var(name).ok().filter(|value| !value.is_empty())?;
        Some(format!("{name}={}", quoted(&value)))
    };
    STEERING.into_iter().filter_map(word).collect()
}

/// `text` as one word of a shell command.
pub fn quoted(text: &str) -> String {
    let is_plain = |c: char| c.is_alphanumeric() || "_-./:,=".contains(c);
    if text.chars().all(is_plain) {
        text.to_owned()
    } else {
        format!("'{}'", text.replace('\'', r"'\''"))
    }
}
