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

#[test]
fn a_probe_is_shown_with_each_value_and_after_each_call() {
    let fixture = Fixture::bare("check_probes");
    let suite = "
        syncpetri::petri_net! { net tree {
            handle Token(is_child: bool) = [Token(false)];
            place Root; place Child;
            op child_token(&Token) -> Token(true) requires Token + Child == 1 {}
            op cancel(own: &Token) { if own.is_child { Child = 1; } else { Root = 1; } }
            probe is_cancelled(own: &Token) = Root > 0 || own.is_child && Child > 0;
        } }
        #[syncpetri::scenarios(model = tree)]
        mod merely_clones {
            type Token = std::sync::Arc<std::sync::OnceLock<()>>;
            fn new() -> Token { Token::default() }
            fn child_token(token: &Token) -> Token { token.clone() }
            fn cancel(token: &Token) { let _ = token.set(()); }
            fn is_cancelled(token: &Token) -> bool { token.get().is_some() }
        }";
    fixture.write("tests/suite.rs", suite);
    let report = fixture.syncpetri("check --json").run().exits(3).json();
    let rows = report[0]["cases"].as_array().unwrap().iter();
    let rows: Vec<_> = rows
        .filter(|row| row["operation"] == "is_cancelled")
        .map(|row| ["expected", "observed"].map(|column| row[column].as_str().unwrap()))
        .collect();
    assert_eq!(
        rows,
        [["false", "false"], ["true", "true"], ["false", "true"]]
    );
}
