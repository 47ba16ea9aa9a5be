//! `check` shows a wrong adapter, and a file that strays from the adapter.

use crate::support::{Fixture, Run};

#[test]
fn a_faithful_cache_agrees_and_a_straying_file_does_not() {
    let fixture = Fixture::cached("check_files");
    let ended = fixture.syncpetri("check").run().exits(0);
    let ended = ended.says("4 agree, 0 differ, 0 unchecked; cached scenarios: 0 of 4 differ");
    let rows: Vec<_> = ended
        .stdout
        .lines()
        .map(|line| line.split_whitespace().collect::<Vec<_>>().join(" "))
        .collect();
    assert!(
        rows.contains(&"ok post Full(m2) Full(m2) post(mailbox, m1); post(mailbox, m2)".to_owned()),
        "{rows:#?}"
    );

    // This net always allows `Empty`, so the test passes; but it is not what the library says.
    fixture.replace(
        "tests/suite.rs",
        "Empty { otherwise; }",
        "Empty { otherwise; } may Empty {}",
    );
    let file = Fixture::in_cache("pinned.rs");
    fixture.replace(&file, "adapter::fetch(&mailbox)", "Fetch::Empty");
    fixture.cargo("test pinned").run().exits(0);
    let ended = fixture.syncpetri("check").run().exits(3);
    ended.says("pinned.rs: `2: fetch(mailbox)` gives Empty in the file, but Got(m1) | Empty through the adapter");
}

#[test]
fn the_patterns_of_a_wrong_adapter_are_named() {
    let fixture = Fixture::inline("check_adapter");
    let net = "op is_full(&Mailbox) { Yes { when Slot > 0; } No { otherwise; } }\nop post";
    let step = "fn is_full(mailbox: &Mailbox) -> IsFull { mailbox.fetch().map_or(IsFull::Yes, |_| IsFull::No) }\nfn post";
    fixture.replace("tests/suite.rs", "op post", net);
    fixture.replace("tests/suite.rs", "fn post", step);
    fixture.replace(
        "tests/suite.rs",
        "map_or_else(Post::Full,",
        "map_or_else(|_| Post::Stored,",
    );
    let report = fixture.syncpetri("check --json").run().exits(3).json();
    let hints = [
        "`is_full` has `Yes` and `No` swapped",
        "`post` never gives `Full`; it gives `Stored` there",
    ];
    assert_eq!(report[0]["hints"], serde_json::json!(hints));
}
