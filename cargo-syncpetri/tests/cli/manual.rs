//! Follows the README and the tutorials, block by block, in a new crate.

use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::support::{Ended, Fixture, Run};

const README: &str = include_str!("../../../README.md");
const TUTORIAL: &str = include_str!("../../../docs/tutorial.md");

/// A page's fenced blocks from its first file on, as (language, text).
fn blocks(page: &str) -> impl Iterator<Item = (&str, &str)> {
    let fenced = page.split("```").skip(1).step_by(2);
    fenced
        .map(|block| block.split_once('\n').unwrap())
        .skip_while(|(language, _)| *language != "rust")
}

/// Writes each file, applies each diff, runs each command, and finds each output in what that printed.
fn follow(page: &str, fixture: &Fixture, command: impl Fn(&str) -> Command) {
    let mut ended: Option<Ended> = None;
    for (language, text) in blocks(page) {
        let side = |sign| {
            let lines = text.split_inclusive('\n');
            String::from_iter(lines.filter_map(|line| line.strip_prefix(sign)))
        };
        match language {
            "rust" => fixture.write(text.lines().next().unwrap().trim_start_matches("// "), text),
            "diff" => fixture.replace("src/lib.rs", &side('-'), &side('+')),
            "sh" => ended = Some(command(text.trim()).run()),
            "text" => {
                let printed = text
                    .lines()
                    .map(str::trim)
                    .fold(ended.take().unwrap(), Ended::says);
                assert_eq!(printed.has_succeeded(), text.starts_with("test result: ok"));
            }
            _ => panic!("a block in `{language}` would go unchecked"),
        }
    }
    assert!(ended.is_none() && blocks(page).any(|(language, _)| language == "text"));
}

fn new_crate(name: &str, library: &str) -> Fixture {
    let fixture = Fixture::bare(name).with_twin();
    fixture.replace("Cargo.toml", "'mailbox'", &format!("'{library}'"));
    fixture
}

fn follow_by_path(page: &str, name: &str) {
    let fixture = new_crate(name, name);
    follow(page, &fixture, |line| {
        fixture.cargo(line.trim_start_matches("cargo"))
    });
}

#[test]
fn the_quick_start_finds_its_bug_in_under_50_lines() {
    follow_by_path(README, "pool");
    let (_, suite) = blocks(README).nth(1).unwrap();
    assert!(suite.contains("petri_net!") && suite.lines().count() < 50);
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_tutorial_finds_and_mends_both_bugs() {
    follow_by_path(TUTORIAL, "latch");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_tutorial_with_no_net_finds_and_mends_its_bug() {
    follow_by_path(include_str!("../../../docs/no-model-tutorial.md"), "ids");
}

#[test]
#[cfg(all(target_os = "linux", target_env = "gnu"))]
fn the_tokio_tutorial_finds_and_mends_its_bug() {
    let fixture = Fixture::bare("jobs").in_shared_target();
    fixture.write(
        "Cargo.toml",
        "[workspace]\n[package]\nname = 'jobs'\nedition = '2024'\n[dependencies]\n\
         tokio = { version = '1', features = ['rt-multi-thread', 'macros', 'sync'] }\n",
    );
    let page = include_str!("../../../docs/tokio-tutorial.md");
    follow(page, &fixture, |line| {
        let mut command = fixture.syncpetri(line.trim_start_matches("cargo syncpetri"));
        command.env("CARGO_TARGET_DIR", fixture.root.join("target"));
        command
    });
}

/// Runs a line of words in `folder`, with the programs and the target folder of `home`.
/// `cargo xtask platforms` names another toolchain.
fn shell(line: &str, folder: &Path, home: &Path) -> Command {
    let mut words = line.split_whitespace();
    let mut command = Command::new(words.next().unwrap());
    let path = std::env::var_os("PATH").unwrap();
    let toolchain = std::env::var_os("MANUAL_TOOLCHAIN").map(PathBuf::from);
    let own = toolchain.iter().map(PathBuf::as_path).chain([home]);
    let path = own
        .map(|it| it.join("bin"))
        .chain(std::env::split_paths(&path));
    command.args(words).current_dir(folder);
    command.env("PATH", std::env::join_paths(path).unwrap());
    command.env_remove("CARGO").env_remove("LD_LIBRARY_PATH");
    command.env("CARGO_TARGET_DIR", home.join("target"));
    command
}

/// A folder outside the checkout, with a space and an accent in its path.
fn home() -> TempDir {
    TempDir::with_prefix("crème brûlée").unwrap()
}

/// Follows each page in a new crate, to which `depend` adds SyncPetri.
fn follow_both(home: &Path, depend: impl Fn(&Fixture)) {
    for (page, name) in [(README, "pool"), (TUTORIAL, "latch")] {
        shell("cargo new --lib", home, home)
            .arg(name)
            .run()
            .exits(0);
        let fixture = Fixture {
            root: home.join(name),
        };
        depend(&fixture);
        follow(page, &fixture, |line| shell(line, &fixture.root, home));
    }
}

/// The command must have been installed in `home`.
fn finds_a_race_in_a_new_crate(home: &Path) {
    shell("cargo new --lib unported", home, home).run().exits(0);
    let fixture = Fixture {
        root: home.join("unported"),
    };
    fixture.write("src/lib.rs", include_str!("../fixtures/explored/lib.rs"));
    fixture.append(
        "src/lib.rs",
        "#[test] fn races() { assert_eq!(count(), 2) }",
    );
    let mut test = shell("cargo syncpetri test", &fixture.root, home);
    test.env("XDG_CACHE_HOME", home)
        .run()
        .exits(3)
        .says("test unit ... ok")
        .says("test races ... FAILED");
}

#[test]
#[ignore = "builds everything afresh, from the last commit"]
fn the_manual_works_from_a_git_url() {
    let home = home();
    let (home, url) = (
        home.path(),
        format!("file://{}", Fixture::workspace().display()),
    );
    let mut install = shell("cargo install --debug cargo-syncpetri --git", home, home);
    install.arg(&url).arg("--root").arg(home).run().exits(0);
    follow_both(home, |fixture| {
        let mut add = shell("cargo add --dev syncpetri --git", &fixture.root, home);
        add.arg(&url).run().exits(0);
    });
    let in_pool = |line| shell(line, &home.join("pool"), home).run().exits(0);
    in_pool("cargo syncpetri list").says("pool_suite");
    let tree = in_pool("cargo tree --prefix none");
    tree.says("syncpetri-runtime").omits("clap").omits("ureq");
    finds_a_race_in_a_new_crate(home);
}

#[test]
#[ignore = "builds everything afresh"]
fn the_manual_works_from_the_packages() {
    let home = home();
    let (home, version) = (home.path(), env!("CARGO_PKG_VERSION"));
    // A lock file would need the crates to be published already.
    let mut package = shell(
        "cargo package --workspace --no-verify --allow-dirty --exclude-lockfile",
        Fixture::workspace(),
        home,
    );
    package.run().exits(0);
    let mut tables = format!("syncpetri = '{version}'\n[patch.crates-io]\n");
    for archive in home.join("target/package").read_dir().unwrap().flatten() {
        let file = archive.file_name().into_string().unwrap();
        if let Some(name) = file.strip_suffix(&format!("-{version}.crate")) {
            shell("tar xzf", home, home)
                .arg(archive.path())
                .run()
                .exits(0);
            tables += &format!("{name}.path = '../{name}-{version}'\n");
        }
    }
    follow_both(home, |fixture| {
        fixture.append("Cargo.toml", &format!("[dev-dependencies]\n{tables}"))
    });
    let command = Fixture {
        root: home.join(format!("cargo-syncpetri-{version}")),
    };
    let (_, patches) = tables.split_once('\n').unwrap();
    command.append("Cargo.toml", patches);
    let mut install = shell("cargo install --debug --path . --root", &command.root, home);
    install.arg(home).run().exits(0);
    // The command needs none of its source once it is installed.
    std::fs::remove_dir_all(home.join(format!("syncpetri-harness-{version}"))).unwrap();
    finds_a_race_in_a_new_crate(home);
}
