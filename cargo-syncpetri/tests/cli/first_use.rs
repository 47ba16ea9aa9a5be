//! `init` and `list`, and the template on a large net.

use crate::support::{Fixture, Run};

#[test]
fn a_skeleton_compiles_and_the_template_suits_the_borrow_checker() {
    let fixture = Fixture::bare("first_use");
    fixture.replace("Cargo.toml", "2024", "2021");
    fixture
        .syncpetri("list")
        .run()
        .exits(1)
        .says("`cargo syncpetri init` writes one");
    fixture
        .syncpetri("init --net mspc")
        .run()
        .exits(1)
        .says("there is no net `mspc`")
        .says("mpsc<CAP>, ");
    assert!(!fixture.has("tests"));
    fixture
        .syncpetri("init --net mpsc --suite queue")
        .run()
        .exits(0)
        .says("tests/queue.rs");
    fixture
        .syncpetri("init --net notify --suite queue")
        .run()
        .exits(1)
        .says("queue.rs exists");
    fixture
        .cargo("test permit_survives_close")
        .run()
        .exits(101)
        .says("fill in the adapter")
        .omits("--> tests/queue.rs");

    // Types with destructors make rustc check each move and loan.
    fixture.replace("tests/queue.rs", "= ();", "= String;");
    fixture.replace(
        "tests/queue.rs",
        "= &'a ();",
        "= Box<dyn std::marker::Send + Sync + 'a>;",
    );
    fixture.syncpetri("generate --count 45").run().exits(0);
    fixture
        .syncpetri("list --suite queu")
        .run()
        .exits(1)
        .says("there is no suite `queu`; found queue");
    let suites = fixture.syncpetri("list --json").run().exits(0).json();
    assert_eq!(
        (&suites[0]["name"], &suites[0]["adapter"]["origin"]),
        (&"queue".into(), &"inline".into())
    );
    for family in ["legal", "near_legal", "concurrent"] {
        let scenarios = suites[0]["scenarios"].as_array().unwrap().iter();
        assert_eq!(
            scenarios
                .filter(|it| it["family"] == family && it["author"] == "template")
                .count(),
            15
        );
    }
}

#[test]
fn init_adds_a_suite_to_a_net_in_tests() {
    let fixture = Fixture::bare("local_nets");
    let net = |name| {
        format!("syncpetri::petri_net! {{ pub net {name} {{ handle H = 1; op go(&H) {{}} }} }}\n")
    };
    fixture.write("tests/own.rs", &net("own<const N: usize>"));
    fixture.write("tests/common/mod.rs", &net("queue"));
    let init = |arguments: &str| fixture.syncpetri(&format!("init {arguments}")).run();

    let unknown = init("--net other")
        .exits(1)
        .says("in tests/ are: queue, own");
    let frozen = Fixture::workspace().join("ui-tests/tests/released/stock_nets.txt");
    for line in std::fs::read_to_string(frozen).unwrap().lines() {
        if let Some((name, rest)) = line.split_once(": new(") {
            let parameters = rest.split_once(')').unwrap().0;
            let listed = format!(" {name}<{parameters}>").replace("<>", "");
            assert!(
                unknown.text.contains(&listed) || name == "mpsc_cap1",
                "`init` lacks{listed}"
            );
        }
    }

    init("--net own<1,2>").exits(1).says("cannot use the net");
    assert_eq!(fixture.read("tests/own.rs"), net("own<const N: usize>"));
    init("--net own").exits(0).says("own_suite in tests/own.rs");
    init("--net queue").exits(0).says("tests/queue_suite.rs");
    let built = fixture
        .cargo("test -- --list")
        .run()
        .exits(0)
        .omits("warning");
    built
        .says("own_suite::explore_1")
        .says("queue_suite::explore_1");
}
