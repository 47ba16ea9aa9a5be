//! What `cargo test` makes of a cache. `fixtures/format-1` is frozen: every release must read it as it is.

use std::process::Command;

use crate::support::{Fixture, Run};

const PINNED: &str = "tests/scenarios/letters/pinned.rs";

#[test]
fn format_1_runs_offline_and_nothing_is_written() {
    let fixture = Fixture::cached("format_1");
    let status = fixture
        .syncpetri("status")
        .run()
        .exits(0)
        .says("5 fresh")
        .omits("edited");
    let before = fixture.files("");
    fixture
        .cargo("test --offline")
        .run()
        .exits(0)
        .says("letters::pinned ... ok")
        .says("13 passed");
    fixture
        .syncpetri("generate --count 3")
        .run()
        .exits(0)
        .says("0 files written");
    assert_eq!(fixture.files(""), before);

    for (name, text) in fixture.cache() {
        let file = Fixture::in_cache(&name);
        let comment = if name.ends_with(".rs") {
            "/* cached format 9 */ // A comment."
        } else {
            "# A comment."
        };
        fixture.write(
            &file,
            &format!("{comment}\n\n{}", text.replace("    ", "\t")),
        );
        if name.ends_with(".rs") {
            Command::new("rustfmt")
                .args(["--config=max_width=40,hard_tabs=true"])
                .arg(fixture.root.join(&file))
                .run()
                .exits(0);
        }
        fixture.write(
            &file,
            &format!("\u{feff}{}", fixture.read(&file).replace('\n', "\r\n")),
        );
    }
    let saved = fixture.cache();
    assert_eq!(
        fixture.syncpetri("status").run().exits(0).stdout,
        status.stdout
    );
    fixture.cargo("test").run().exits(0).says("13 passed");
    fixture
        .syncpetri("generate --count 3")
        .run()
        .exits(0)
        .says("0 files written");
    assert_eq!(fixture.cache(), saved);
}

#[test]
fn each_defect_names_its_file_and_the_command() {
    let fixture = Fixture::cached("defects");
    let text = fixture.read(PINNED);
    let defects = [
        (
            "stale",
            text.replace("fetch(mailbox);", "peek(mailbox);"),
            "is stale: ",
        ),
        (
            "cut_off",
            text[..text.len() - 20].to_owned(),
            "is damaged: it is cut off",
        ),
        (
            "only_header",
            text[..text.find("fn run").unwrap()].to_owned(),
            "is damaged: it is cut off",
        ),
        (
            "empty",
            String::new(),
            "is damaged: it has no `syncpetri::cached!` header",
        ),
        (
            "newer",
            text.replace("format 1;", "format 2; what (we cannot know"),
            "has format 2",
        ),
        (
            "merged",
            text.replace("fn run", "<<<<<<< ours\nfn run"),
            "is damaged: line 17 is a merge-conflict marker",
        ),
        (
            "unknown",
            text.replace("by ", "colour \"red\"; by "),
            "is damaged: its header is malformed (unknown setting `colour`",
        ),
        (
            "deep",
            format!("{text}const X: bool = {}true;", "!".repeat(100_000)),
            "is damaged: it nests",
        ),
    ];
    for (name, text, _) in &defects {
        fixture.write(
            &Fixture::in_cache(&format!("{name}.rs")),
            &text.replace("pinned", name),
        );
    }
    fixture.remove(PINNED);
    let ended = fixture
        .cargo("test")
        .run()
        .exits(101)
        .says("suite_is_ready ... FAILED")
        .says("11 passed; 1 failed");
    for (name, _, message) in defects.iter().chain([&("pinned", text, "is missing")]) {
        let start = format!(
            "{}.rs {message}",
            fixture.root.join(Fixture::in_cache(name)).display()
        );
        let line = ended.text.lines().find(|line| line.starts_with(&start));
        assert!(
            line.is_some_and(|line| line.contains("`cargo syncpetri generate`")),
            "{start}\n{}",
            ended.text
        );
    }
    fixture
        .syncpetri("status")
        .run()
        .exits(3)
        .says("4 fresh, 8 stale, 1 missing");
}
