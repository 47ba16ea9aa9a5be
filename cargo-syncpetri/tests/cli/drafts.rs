//! `draft`, with replies that the test writes.

use crate::support::{ADAPTER, Fixture, Run};

const EXCHANGE: &str = "exchange/letters";

const NET: &str = "syncpetri::petri_net! {
    net one_slot {
        color Msg: fresh;
        handle Mailbox = 1;
        place Slot: fifo<Msg>;

        op post(&Mailbox, m: Msg) {
            /// \"Holds at most one letter\"
            Stored { when Slot == 0; put Slot(m); }
            /// \"Gives the letter back if there is one already\"
            Full(m) { otherwise; }
        }
        op fetch(&Mailbox) {
            /// Guess: it takes the letter out.
            Got(m) { take Slot(m); }
            /// Guess: there is none.
            Empty { otherwise; }
        }
    }
}";

#[test]
fn a_net_is_repaired_until_it_quotes_the_docs_and_compiles() {
    let fixture = Fixture::new("drafted");
    fixture.remove("tests/suite.rs");
    let arguments =
        "draft crate::Mailbox --suite letters --provider files --model m --exchange exchange";
    let draft = || fixture.syncpetri(arguments).run();
    let answer = |name: &str, text: &str| {
        fixture.write(&format!("{EXCHANGE}/{name}.reply.md"), text);
        draft()
    };
    let prompt = || fixture.read(&format!("{EXCHANGE}/net.prompt.json"));

    draft().exits(4).says("net.prompt.json");
    assert!(prompt().contains("A second paragraph") && prompt().contains("pub net semaphore"));
    assert!(!prompt().contains("self.slot()"));

    answer("net", &NET.replace("at most", "exactly")).exits(4);
    draft().exits(4);
    assert!(prompt().contains("which the docs do not say"));
    answer("net", &NET.replace("take Slot", "take Slots")).exits(4);
    assert!(prompt().contains("`Slots`") && !fixture.has("tests/letters.rs"));

    answer("net", &format!("Here it is:\r\n```rust\r\n{NET}\r\n```"))
        .exits(4)
        .says("in 3 rounds; of its rules, 2 quote the docs and 2 guess");
    answer("adapter", ADAPTER).exits(0);
    fixture
        .cargo("test -- suite_is_ready explore_1")
        .run()
        .exits(0)
        .says("2 passed");
}

#[test]
fn with_no_llm_it_writes_a_skeleton_and_replaces_nothing() {
    let fixture = Fixture::new("undrafted");
    let draft = |arguments: &str| fixture.syncpetri(&format!("draft {arguments}")).run();
    draft("mailbox::Postbox")
        .exits(1)
        .says("no such public item");
    draft("mailbox::Mailbox --suite suite")
        .exits(1)
        .says("suite.rs exists");
    draft("crate::Mailbox").exits(0);
    let text = fixture.read("tests/mailbox_suite.rs");
    for part in [
        "handle Mailbox = 1;",
        "// Gives the letter back",
        "op post(&Mailbox) {}",
        "fn fetch(",
    ] {
        assert!(text.contains(part), "{text}");
    }
}
