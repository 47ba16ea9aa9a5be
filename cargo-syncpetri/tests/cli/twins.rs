//! The twin is the same program as its test, or the test fails and names the difference.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::fs::{self, File};
use std::process::Command;
use std::time::{Duration, SystemTime};

use crate::support::{Ended, Fixture, Run};

const BUILDING: &str = "building the instrumented twin";

const LOST_UPDATE: &str = "
    use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
    pub fn next(last: &AtomicUsize) -> usize {
        let id = last.load(SeqCst);
        last.store(id + 1, SeqCst);
        id
    }";

/// The same body twice: once in the test's own binary, and once in its twin.
fn both(body: &str) -> String {
    format!("#[test] fn plain() {{ {body} }}\n#[syncpetri::test] fn explored() {{ {body} }}\n")
}

fn both_pass(command: &mut Command) -> Ended {
    let ended = command.run().exits(0);
    ended.says("plain ... ok").says("explored ... ok")
}

/// Adds a package in the folder of its name.
fn package(fixture: &Fixture, name: &str, tables: &str, library: &str) {
    let manifest = format!("[package]\nname = '{name}'\nedition = '2024'\n{tables}");
    fixture.write(&format!("{name}/Cargo.toml"), &manifest);
    fixture.write(&format!("{name}/src/lib.rs"), library);
}

/// Builds one test with `cargo`, and gives a command that runs it as a debugger would.
fn binary(fixture: &Fixture, cargo: &mut Command) -> Command {
    let built = cargo.arg("--no-run").run().exits(0);
    let (_, path) = built.text.rsplit_once(" (").unwrap();
    fixture.command(path.trim_end().trim_end_matches(')'), "")
}

#[test]
fn it_has_the_features_that_other_members_ask_for() {
    let fixture = Fixture::bare("unified").with_twin();
    let is_fast = "pub const FAST: bool = cfg!(feature = \"fast\");";
    for leaf in ["deep", "optional"] {
        package(&fixture, leaf, "[features]\nfast = []", is_fast);
    }
    let uses_deep = "[dependencies]\ndeep.path = '../deep'";
    package(&fixture, "facade", uses_deep, "pub use deep::FAST;");
    // Its tests have the same names, and it is built later.
    let asker = "[features]\nfast = ['deep/fast']\ndefault = ['fast']\n\
                 [dependencies]\ndeep.path = '../deep'\nunified.path = '..'\n\
                 [dev-dependencies]\nsyncpetri.path = '../syncpetri'";
    let namesakes = format!("#[cfg(test)] mod own {{ {} }}", both("panic!()"));
    package(&fixture, "asker", asker, &namesakes);
    fixture.append(
        "Cargo.toml",
        "[features]\ndefault = ['dep:optional']\n[dependencies]\nfacade.path = 'facade'\n\
         optional = { path = 'optional', optional = true }\n\
         [workspace]\nmembers = ['asker']\ndefault-members = ['.', 'asker']\n",
    );
    let tests = both("assert!(facade::FAST && optional::FAST)");
    let failing = "#[syncpetri::test] fn fails() { panic!() }";
    fixture.write(
        "src/lib.rs",
        &format!("#[cfg(test)] mod own {{ {tests} {failing} }}"),
    );

    let built = fixture
        .cargo("test --lib --no-run --features optional/fast")
        .run();
    let built = built.exits(0).text;
    let is_own = |line: &&str| line.contains("/mailbox-");
    let (_, path) = built
        .lines()
        .find(is_own)
        .unwrap()
        .rsplit_once(" (")
        .unwrap();
    // With no cargo above it, the test has to work out the selection by itself.
    let mut test = fixture.command(path.trim_end_matches(')'), "");
    (test.run().exits(101))
        .says("plain ... ok")
        .says("explored ... ok")
        .says("cargo test -p unified -p asker --lib '--features=optional?/fast'");
}

#[test]
fn a_namesake_of_a_spared_package_is_instrumented() {
    let fixture = Fixture::bare("namesake").with_twin();
    package(&fixture, "generator", "", LOST_UPDATE);
    fixture.append("Cargo.toml", "generator.path = 'generator'\n");
    fixture.write(
        "tests/ids.rs",
        "#[syncpetri::test] fn distinct() {
            let last = Default::default();
            std::thread::scope(|scope| {
                let other = scope.spawn(|| generator::next(&last));
                assert_ne!(generator::next(&last), other.join().unwrap());
            });
        }",
    );
    let ended = fixture.cargo("test --test ids").run().exits(101);
    ended.says("left != right").says("generator/src/lib.rs:");
}

#[test]
fn the_attribute_alone_needs_no_net_and_heeds_acceptances() {
    let fixture = Fixture::bare("alone").with_twin();
    fixture.append("Cargo.toml", "syncpetri.default-features = false\n");
    fixture.write("src/lib.rs", LOST_UPDATE);
    fixture.write(
        "tests/ids.rs",
        "#[syncpetri::test] fn distinct() {
            let last = Default::default();
            std::thread::scope(|scope| {
                let other = scope.spawn(|| mailbox::next(&last));
                assert_ne!(mailbox::next(&last), other.join().unwrap());
            });
        }",
    );
    let tree = fixture.cargo("tree --prefix none").run().exits(0);
    let heavy = [
        "serde",
        "loom",
        "-model",
        "-syntax",
        "-synthesis",
        "-runtime",
        "-suite",
        "-schemas",
    ];
    heavy
        .into_iter()
        .fold(tree.says("syncpetri-machine"), Ended::omits);
    let test = || fixture.cargo("test --test ids").run();
    test().exits(101).says("left != right");

    let accept =
        |line| format!("[[accept]]\nplace = 'tests/ids.rs:{line}'\nreason = 'ids may repeat'");
    fixture.write("syncpetri.toml", &accept(4));
    test().exits(101).says("left != right");
    fixture.write("syncpetri.toml", &accept(5));
    test().exits(0).says("an accepted finding (ids may repeat)");
}

#[test]
fn it_has_the_settings_and_variables_of_the_test_and_runs_its_programs() {
    let fixture = Fixture::bare("configured").with_twin();
    fixture.append("Cargo.toml", "[workspace]\nmembers = ['inner']\n");
    let uses_syncpetri = "[dev-dependencies]\nsyncpetri.path = '../syncpetri'";
    package(&fixture, "inner", uses_syncpetri, "");
    // cargo reads this only when it is run in that folder.
    let forced = "[env]\nFLAVOR = { value = 'inner', force = true }";
    fixture.write("inner/.cargo/config.toml", forced);
    fixture.write(
        "inner/src/main.rs",
        "fn main() { print!(\"{}\", vec![1].len()) }",
    );
    let body = r#"
        assert_eq!(option_env!("FLAVOR"), Some("outer"));
        assert_eq!(cfg!(debug_assertions), std::env::var_os("UNCHECKED").is_none());
        let beside = std::env::current_exe().unwrap().parent().unwrap().with_file_name("inner");
        for program in [env!("CARGO_BIN_EXE_inner").into(), beside] {
            assert_eq!(std::process::Command::new(program).output().unwrap().stdout, b"1");
        }"#;
    fixture.write("inner/tests/settings.rs", &both(body));
    let cargo = |more: &str| {
        let mut cargo = fixture.cargo(&format!("test -p inner --test settings {more}"));
        cargo.env("FLAVOR", "outer");
        cargo
    };
    both_pass(&mut binary(&fixture, &mut cargo(""))).says(BUILDING);
    both_pass(&mut cargo("")).omits(BUILDING);

    let unchecked = "--config profile.dev.package.inner.debug-assertions=false";
    let mut alone = binary(&fixture, &mut cargo(unchecked));
    (alone.env("UNCHECKED", "1").run().exits(101))
        .says("would not be the same program as this test: `inner` has another profile");
    both_pass(cargo(unchecked).env("UNCHECKED", "1"));
}

#[test]
fn it_has_the_source_of_the_test() {
    let fixture = Fixture::bare("cleaned").with_twin();
    let script = r#"fn main() {
        println!("cargo::rustc-check-cfg=cfg(undeclared)");
        if std::env::var_os("UNDECLARED").is_some() { println!("cargo::rustc-cfg=undeclared") }
    }"#;
    fixture.write("build.rs", script);
    let body = r#"assert_eq!(mailbox::VERSION, std::env::var("VERSION").unwrap())"#;
    fixture.write("tests/source.rs", &both(body));
    let set_version = |version: &str| {
        fixture.write(
            "src/lib.rs",
            &format!("pub const VERSION: &str = {version:?};"),
        );
    };
    let cargo = || fixture.cargo("test --test source");
    set_version("1");
    both_pass(cargo().env("VERSION", "1"));

    // A file arrives with an old time, as from `tar`, and the user cleans the package.
    set_version("2");
    let library = File::options()
        .write(true)
        .open(fixture.root.join("src/lib.rs"));
    let yesterday = SystemTime::now() - Duration::from_secs(86_400);
    library.unwrap().set_modified(yesterday).unwrap();
    fixture.cargo("clean -p cleaned").run().exits(0);
    both_pass(cargo().env("VERSION", "2"));

    set_version("3");
    let mut test = binary(&fixture, cargo().env("UNDECLARED", "1"));
    (test.env("VERSION", "3").run().exits(101))
        .says("the build script of `cleaned` sets `undeclared` only in the test");
    set_version("4");
    (test.env("VERSION", "4").env("UNDECLARED", "1").run())
        .exits(101)
        .says("src/lib.rs has changed since this test was built");
}

/// A crate whose tests show that every check is on, with a target folder and a twin of its own.
struct Cold(Fixture);

impl Cold {
    fn new(name: &str) -> Self {
        let fixture = Fixture::bare(name).with_twin();
        fixture.write(
            "tests/checks.rs",
            include_str!("../fixtures/twins/checks.rs"),
        );
        let script = r#"fn main() {
            println!("cargo::rerun-if-changed=build.rs");
            println!("cargo::rustc-env=SCRIPT_HAS_FLAG={}", cfg!(flag));
        }"#;
        fixture.write("build.rs", script);
        Self(fixture)
    }

    fn command(&self, program: &str, arguments: &str, target: &str) -> Command {
        let mut command = self.0.command(program, arguments);
        command.env_remove("SYNCPETRI_TWIN");
        command.env("XDG_CACHE_HOME", self.0.root.join("cache"));
        command.env("CARGO_TARGET_DIR", self.0.root.join(target));
        command
    }

    fn has_every_check(command: &mut Command) -> Ended {
        let ended = command.run().exits(101);
        let executions = |test: &str| {
            let (_, output) = ended
                .text
                .split_once(&format!("{test} stdout ----"))
                .unwrap();
            let count = output.split_whitespace().next().unwrap();
            count.parse::<u32>().unwrap()
        };
        assert_eq!(executions("computes_much"), executions("computes_nothing"));
        ended
            .says("plain ... ok")
            .says("explored ... ok")
            .says("races ... FAILED")
            .says("data race")
    }
}

const TEST: &str = "test --test checks -- --show-output";

#[test]
#[ignore = "builds SyncPetri and a twin from nothing"]
fn coverage_and_a_dynamic_std_cost_no_check_and_build_scripts_get_the_flags() {
    let cold = Cold::new("covered");
    let mut cargo = cold.command(env!("CARGO"), TEST, "target");
    cargo.env(
        "RUSTFLAGS",
        "-C instrument-coverage -Cprefer-dynamic --cfg flag",
    );
    cargo.env("LLVM_PROFILE_FILE", cold.0.root.join("target/%p.profraw"));
    Cold::has_every_check(cargo.env("EXPECTS_FLAG", "true"));
}

#[test]
#[ignore = "builds SyncPetri and a twin from nothing"]
fn a_static_libc_and_lto_cost_no_check_and_a_moved_folder_builds_nothing() {
    let cold = Cold::new("moved");
    let arguments = TEST.replace("test --", "test --target x86_64-unknown-linux-gnu --");
    let run = |target: &str| {
        let mut cargo = cold.command(env!("CARGO"), &arguments, target);
        cargo.env("RUSTFLAGS", "-Ctarget-feature=+crt-static --cfg flag");
        cargo.env("CARGO_PROFILE_DEV_LTO", "thin");
        Cold::has_every_check(cargo.env("EXPECTS_FLAG", "false"))
    };
    run("target").says(BUILDING);
    let moved = cold.0.root.join("moved here");
    fs::rename(cold.0.root.join("target"), &moved).unwrap();
    run("moved here").omits(BUILDING);

    // After an edit, it builds only the test.
    let start = SystemTime::now();
    cold.0.append("tests/checks.rs", "\n");
    run("moved here").says(BUILDING);
    let mut find = Command::new("find");
    let seconds = start
        .duration_since(SystemTime::UNIX_EPOCH)
        .unwrap()
        .as_secs_f64();
    find.arg(moved)
        .args(["-name", "libsyncpetri*", "-newermt", &format!("@{seconds}")]);
    assert_eq!(find.run().exits(0).stdout, "");
}

#[test]
#[ignore = "needs rustup's nightly toolchain and `script`, and builds SyncPetri and a twin from nothing"]
fn it_is_built_in_cargos_new_layout_and_shows_its_progress() {
    let cold = Cold::new("laid-out");
    let cargo = format!("rustup run nightly cargo -Zbuild-dir-new-layout {TEST} --color=never");
    // `script` gives the command a terminal.
    let mut command = cold.command("script", "--quiet --return /dev/null --command", "target");
    command
        .arg(cargo)
        .env("TERM", "xterm")
        .env("EXPECTS_FLAG", "false");
    let ended = Cold::has_every_check(&mut command);
    ended.says("\x1b7twin, ").says(": syncpetri-");
    assert!(!cold.0.has("target/debug/.fingerprint"));
}

#[test]
#[ignore = "needs `script` and `flock`"]
fn a_wait_for_another_build_shows_on_a_terminal() {
    let fixture = Fixture::bare("waiting").with_twin();
    fixture.write("tests/waits.rs", &both(""));
    let test = binary(&fixture, &mut fixture.cargo("test --test waits"));
    let folder = fixture.root.join("twin");
    fs::create_dir(&folder).unwrap();
    // The lock is held for as long as the test lives, so it never starts a build.
    let line = format!(
        "flock twin/lock timeout 4 '{}'",
        test.get_program().display()
    );
    let mut command = fixture.command("script", "--quiet /dev/null --command");
    command
        .arg(line)
        .env("TERM", "xterm")
        .env("SYNCPETRI_TWIN", folder);
    command.run().says("waiting for another twin's build, 2 s");
}
