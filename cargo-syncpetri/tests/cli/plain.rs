//! `pin --plain`.

use crate::support::{Fixture, Run};

#[test]
fn a_plain_test_needs_no_syncpetri_and_fails_until_the_bug_is_mended() {
    let fixture = Fixture::inline("plain");
    let (correct, faulty) = ("Some(_) => Err(letter)", "Some(_) => Ok(())");
    let pin = || fixture.syncpetri("pin --plain report.txt").run();
    fixture.write(
        "report.txt",
        "scenario witness { par { { post(mailbox, m1); } { post(mailbox, m2); } } }",
    );
    pin().exits(1).says("shows no failure");

    fixture.replace("src/lib.rs", correct, faulty);
    pin().exits(0).says("reproduced in round 1");
    pin().exits(1).says("witness.rs exists");
    let text = fixture.read("tests/witness.rs");
    for part in [
        "with plain 0.0.0",
        "gave `Stored`",
        "the net allows `Full(m",
    ] {
        assert!(text.contains(part), "{text}");
    }
    assert!(!text.contains("syncpetri::"), "{text}");

    fixture.replace("src/lib.rs", faulty, correct);
    fixture
        .cargo("test --test witness")
        .run()
        .exits(0)
        .says("1 passed")
        .omits("warning");
}
