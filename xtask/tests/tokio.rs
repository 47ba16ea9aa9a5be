//! `hunt` and `corpus` against real versions of tokio. They share one build of SyncPetri.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

#[allow(dead_code)]
#[path = "../src/files.rs"]
mod files;

/// The exit code, and what it printed.
fn xtask(args: &[&str], budget: &str) -> (Option<i32>, String) {
    let mut command = Command::new(env!("CARGO_BIN_EXE_xtask"));
    let output = command.args(args).env("SYNCPETRI_BUDGET", budget).output();
    let output = output.unwrap();
    let text = String::from_utf8([output.stdout, output.stderr].concat()).unwrap();
    (output.status.code(), text)
}

/// A copy of the workspace's tokio in which each `old` in `file` has become `new`.
fn patched_tokio(name: &str, file: &str, old: &str, new: &str) -> PathBuf {
    let mut metadata = cargo_metadata::MetadataCommand::new();
    let host = ["--filter-platform", "host-tuple"].map(String::from);
    let packages = metadata.other_options(host).exec().unwrap().packages;
    let tokio = packages.iter().find(|package| package.name == "tokio");
    let original = tokio.unwrap().manifest_path.parent().unwrap();
    let copy = Path::new(env!("CARGO_TARGET_TMPDIR")).join(name);
    files::mirror(original.as_std_path(), &copy).unwrap();
    let source = fs::read_to_string(copy.join(file)).unwrap();
    assert!(source.contains(old), "{file} has no `{old}`");
    fs::write(copy.join(file), source.replace(old, new)).unwrap();
    copy
}

#[test]
fn finds_two_published_bugs() {
    let (code, text) = xtask(&["corpus", "8074", "8075"], "");
    assert!(code == Some(0) && text.contains("found 2 of 2"), "{text}");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn finds_a_published_race_inside_calls() {
    let (code, text) = xtask(&["corpus", "4226"], "0.2x");
    assert!(code == Some(0) && text.contains("found 1 of 1"), "{text}");
}

#[test]
fn a_permit_that_does_not_survive_close_fails_the_papers_scenario() {
    let tokio = patched_tokio(
        "discarding-tokio",
        "src/sync/mpsc/bounded.rs",
        " chan.send(value);",
        " if !chan.is_closed() { chan.send(value); }",
    );
    let (code, text) = xtask(&["hunt", "mpsc", "--tokio", tokio.to_str().unwrap()], "8");
    let mut findings = text.lines().filter(|line| line.starts_with("finding: "));
    let reported = findings.any(|line| line.contains("scenario permit_survives_close "));
    assert!(code == Some(3) && reported, "{text}");
}

#[test]
fn a_crash_is_a_finding() {
    let tokio = patched_tokio(
        "aborting-tokio",
        "src/sync/oneshot.rs",
        "let tx = Sender {",
        "if std::hint::black_box(true) { std::process::abort(); } let tx = Sender {",
    );
    let (code, text) = xtask(
        &["hunt", "oneshot", "--tokio", tokio.to_str().unwrap()],
        "8",
    );
    assert!(
        code == Some(3) && text.contains("finding: outcome "),
        "{text}"
    );
}

#[test]
fn leaves_out_what_an_old_tokio_lacks() {
    let (code, text) = xtask(
        &["hunt", "oneshot", "--tokio", "1.0.1", "--engine", "steps"],
        "80",
    );
    let left_out = text.lines().find(|line| line.starts_with("left out"));
    let left_out: Vec<_> = left_out.unwrap_or_default().split(", ").collect();
    // That version panics if a receiver is used again after it has ended.
    assert_eq!(code, Some(3), "{text}");
    assert!(
        left_out.contains(&"is_terminated") && !left_out.contains(&"recv"),
        "{text}"
    );
}

#[test]
fn names_the_suites_when_one_is_unknown() {
    let (code, text) = xtask(&["hunt", "mspc", "--tokio", "1.0.1"], "");
    assert!(code == Some(1) && text.contains("mpsc"), "{text}");
}
