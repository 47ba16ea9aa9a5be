//! No command loses a pinned test, and a loss keeps the tests red.

use crate::support::{Fixture, Run};

const SUITES: &str = r#"
petri::petri_net! { net n { color N: 0..=1; handle H = 1; op go(&H, n: N) {} } }
#[petri::scenarios(model = n, budget = 8)]
mod plain { pub struct H; fn new() -> H { H } fn go(_: &H, _: usize) {} }
#[cfg(feature = "x")]
#[petri::scenarios(model = n, budget = 8, cache = "tests/scenarios/gated_cache")]
mod gated { pub struct H; fn new() -> H { H } fn go(_: &H, _: usize) {} }
"#;

const INDEX: &str = "tests/scenarios/plain/index.txt";

/// The crate also knows `syncpetri` by another name, which nets, suites and cache files must follow.
#[test]
fn pins_outlast_prune_generate_and_a_rename() {
    let fixture = Fixture::bare("losses");
    fixture.replace(
        "Cargo.toml",
        "syncpetri.path",
        "petri.package = 'syncpetri'\npetri.path",
    );
    fixture.append("Cargo.toml", "[features]\nx = []\n");
    fixture.write("tests/t.rs", SUITES);
    fixture.write("witness.txt", "scenario w { go(h, 0); }");
    fixture.write(INDEX, "# Mine.\n");
    let run = |arguments: &str| fixture.syncpetri(arguments).run();
    let ready = || fixture.cargo("test suite_is_ready").run();

    // The name is one that synthesis could have chosen.
    run("pin witness.txt --name race_go").exits(0);
    let pin = fixture.read("tests/scenarios/plain/race_go.rs");
    fixture.write("tests/scenarios/gated_cache/race_go.rs", &pin);
    run("prune --force").exits(0).says("0 orphans");
    ready().exits(0);

    fixture.remove("tests/scenarios/plain/race_go.rs");
    run("generate --count 1")
        .exits(3)
        .says("1 file written")
        .says("race_go.rs:\nit is missing");
    ready().exits(101).says("race_go.rs is missing");
    assert!(fixture.read(INDEX).starts_with("# Mine.\n"));
    run("generate --count 1 --force").exits(0).says("Unlisted");

    fixture.write("tests/scenarios/plain/race_go.rs", &pin);
    fixture.replace("tests/t.rs", "mod plain", "mod renamed");
    ready()
        .exits(101)
        .says("plain belongs to no suite")
        .omits("gated_cache");
    run("prune")
        .exits(3)
        .says("race_go.rs, since it was pinned");
    assert_eq!(fixture.read("tests/scenarios/plain/race_go.rs"), pin);
}
