//! The subcommands, on suites with no net.

use crate::support::{Fixture, Run};

const SUITE: &str = "tests/mailbox.rs";

/// The mailbox, with the suite that `init` writes for it.
fn initialised(name: &str) -> Fixture {
    let fixture = Fixture::new(name);
    fixture.remove("tests/suite.rs");
    let init = "init --type mailbox::Mailbox";
    fixture.syncpetri(init).run().exits(0);
    fixture
}

#[test]
fn a_finding_is_pinned_in_the_module_and_passes_after_the_fix() {
    let fixture = initialised("pinned-no-net");
    let correct = "self.slot().take()";
    let faulty = "Some(self.slot().take().unwrap())";
    fixture.replace("src/lib.rs", correct, faulty);
    let report = fixture.cargo("test explore_1").run().exits(101);
    fixture.write("report.txt", &report.text);
    let pin = |flags: &str| fixture.syncpetri(&format!("pin report.txt {flags}")).run();

    pin("--name empty").exits(0).says("`empty` in");
    let test = || fixture.cargo("test mailbox::empty").run();
    test().exits(101).says("fetch(mailbox)` panicked");
    let pinned = fixture.read(SUITE);
    pin("--name empty").exits(1).says("called `empty`");
    pin("--name bare --plain").exits(1).says("needs a net");
    assert_eq!(fixture.read(SUITE), pinned);

    fixture.replace("src/lib.rs", faulty, correct);
    test().exits(0).says("1 passed");
}

#[test]
fn a_draft_starts_from_the_calls_of_a_suite() {
    let fixture = initialised("drafted-from");
    fixture.replace(SUITE, "fn fetch(", "fn collect(");
    let draft = |flags: &str| {
        let arguments = format!("draft crate::Mailbox {flags}");
        fixture.syncpetri(&arguments).run()
    };

    draft("--from mailbox --suite asked --provider files --model m --exchange exchange").exits(4);
    let prompt = fixture.read("exchange/asked/net.prompt.json");
    assert!(prompt.contains("fn collect("), "{prompt}");

    draft("--from mailbox").exits(0);
    let text = fixture.read("tests/mailbox_suite.rs");
    for part in [
        "op collect(arg1: &Mailbox)",
        "op post(arg1: &Mailbox, arg2: ",
        "fn collect(",
    ] {
        assert!(text.contains(part), "{text}");
    }
    assert!(!text.contains("CallParity"), "{text}");
    draft("--from mailbox_suite --suite again")
        .exits(1)
        .says("has a net already");
}
