//! The providers `files` and `command`, and the prompts themselves.

use serde_json::{Value, json};

use crate::support::{ADAPTER, Fixture, MAKES_M1_TWICE, Run};

const GENERATE: &str = "generate --provider files --model someone --exchange exchange --count 0";

const FINDING: &str = "\
SemanticFailure in a scenario of 2 events
concurrent scenario concurrent_7 { par { { 1: post(mailbox, m1); } { 2: fetch(mailbox); } } }
replay: cargo test";

const RACE: &str = "\
fn run(t: &Run) -> Option<()> {
    let mailbox = t.start(|| adapter::new())?;
    t.par2(
        |t| { t.call(1, || mailbox.post(t.message(1)).map_or_else(Post::Full, |()| Post::Stored))?; Some(()) },
        |t| { t.call(2, || mailbox.fetch().map_or(Fetch::Empty, Fetch::Got))?; Some(()) },
    )?;
    t.finish(&[&mailbox])
}";

fn prompt(fixture: &Fixture, name: &str) -> Value {
    serde_json::from_str(&fixture.read(&format!("exchange/letters/{name}.prompt.json"))).unwrap()
}

#[test]
fn a_suite_moves_from_an_inline_adapter_to_replies_in_files() {
    let fixture = Fixture::inline("files");
    fixture
        .syncpetri("generate --count 2")
        .run()
        .exits(0)
        .says("2 files written");
    let scenarios = fixture.cache();
    fixture.replace("tests/suite.rs", ADAPTER, "");
    fixture
        .syncpetri("generate")
        .run()
        .exits(3)
        .says("`template` needs an adapter");
    assert_eq!(fixture.cache(), scenarios);

    let forecast = fixture
        .syncpetri(&format!("{GENERATE} --dry-run --json"))
        .run()
        .exits(0)
        .json();
    assert!(!fixture.has("exchange"));
    fixture
        .syncpetri(GENERATE)
        .run()
        .exits(4)
        .says("exchange/letters/adapter.prompt.json");
    assert_eq!(
        forecast["write"][0]["prompt_bytes"],
        fixture.read("exchange/letters/adapter.prompt.json").len()
    );
    let first = prompt(&fixture, "adapter");
    assert_eq!(first, fixture.syncpetri("prompt").run().exits(0).json());
    assert_eq!(first["constructor"], "fn new() -> Mailbox");
    let fetch = json!({
        "signature": "fn fetch(mailbox: &Mailbox) -> Fetch",
        "outcome": "enum Fetch { Got(Msg), Empty }",
        "doc": "Takes the letter out.",
    });
    assert_eq!(first["steps"][1], fetch);
    let library = first["library"].to_string();
    assert!(
        library.contains("mailbox::Mailbox")
            && library.contains("pub fn post(&self, letter: T) -> Result<(), T>;")
    );
    assert!(
        !library.contains("slot") && !library.contains("second paragraph"),
        "{library}"
    );

    fixture.write(
        "exchange/letters/adapter.reply.rs",
        &ADAPTER.replace("fn fetch", "fn fetsch"),
    );
    fixture.syncpetri(GENERATE).run().exits(4).says("Refused");
    assert!(
        prompt(&fixture, "adapter")["repair"]["errors"]
            .to_string()
            .contains("`fetsch` is no operation")
    );
    let saved_on_windows = format!("\u{feff}```rust\n{ADAPTER}```\n").replace('\n', "\r\n");
    fixture.write("exchange/letters/adapter.reply.md", &saved_on_windows);
    fixture
        .syncpetri(GENERATE)
        .run()
        .exits(0)
        .says("adapter.rs, in round 2");
    assert!(!fixture.has("exchange/letters/adapter.prompt.json"));
    assert!(fixture.cache()["adapter.rs"].ends_with(ADAPTER));

    fixture.write("finding.txt", FINDING);
    let pin = GENERATE.replace("generate", "pin finding.txt --name race");
    fixture.syncpetri(&pin).run().exits(4);
    let race = prompt(&fixture, "race");
    assert_eq!(
        (&race["tasks"], &race["order"], &race["conflicts"]),
        (&json!([[1], [2]]), &json!([]), &json!([[1, 2]]))
    );
    assert_eq!(race["bindings"][0]["type"], "adapter::Mailbox");

    fixture.write(
        "exchange/letters/race.reply.rs",
        &RACE.replace("t.message(1)", MAKES_M1_TWICE),
    );
    fixture.syncpetri(&pin).run().exits(4).says("must make m1");
    fixture.write("exchange/letters/race.reply.rs", RACE);
    fixture.syncpetri(&pin).run().exits(0);
    assert!(fixture.cache()["race.rs"].contains("by \"someone\";"));
    fixture
        .syncpetri(&pin)
        .run()
        .exits(1)
        .says("race.rs exists");
    fixture
        .cargo("test")
        .run()
        .exits(0)
        .says("letters::race ... ok");
    fixture.syncpetri("status").run().exits(0).says("4 fresh");
}

#[cfg(unix)]
#[test]
fn a_command_reads_the_prompt_and_prints_the_reply() {
    let fixture = Fixture::new("command");
    let generate = |command: &str| {
        fixture
            .syncpetri("generate --count 0 --provider command --model local --command")
            .arg(command)
            .run()
    };
    generate("exit 7").exits(1).says("exit status: 7");
    generate("exec yes").exits(1).says("larger than 4 MiB");
    let mut slow =
        fixture.syncpetri("generate --provider command --model local --timeout 1 --command");
    slow.arg("exec sleep 60")
        .run()
        .exits(1)
        .says("timed out after 1 s");
    fixture.write("reply.txt", ADAPTER);
    generate("cat > asked.json; cat reply.txt").exits(0);
    assert!(fixture.read("asked.json").contains("\"kind\": \"adapter\""));
    assert!(fixture.cache()["adapter.rs"].contains("by \"local\";"));
}
