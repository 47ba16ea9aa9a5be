//! What a finding prints can be used as it stands.

use crate::support::{Fixture, Run};

#[test]
fn the_replay_command_and_the_pasted_witness_fail_until_the_bug_is_mended() {
    let fixture = Fixture::inline("replayed").with_twin();
    let (correct, faulty) = ("Some(_) => Err(letter)", "Some(_) => Ok(())");
    fixture.replace("src/lib.rs", correct, faulty);
    let finding = "`2: post(mailbox, m2)` gave `Stored`";
    let report = fixture.cargo("test").run().exits(101).says(finding).stdout;
    let start = report.find("scenario witness").unwrap();
    let (witness, rest) = report[start..].split_once("\n\nreplay: ").unwrap();
    let replay = || {
        let mut shell = fixture.command("sh", "-c");
        shell.arg(rest.lines().next().unwrap()).run()
    };

    replay().exits(101).says(finding).says("0 passed; 1 failed");

    let pasted = format!("mod letters {{ syncpetri::scenario! {{ {witness} }}");
    fixture.replace("tests/suite.rs", "mod letters {", &pasted);
    let own_test = || fixture.cargo("test letters::witness").run();
    own_test().exits(101).says(finding);

    fixture.replace("src/lib.rs", faulty, correct);
    own_test().exits(0).says("1 passed");
    replay().exits(0).says("replay_witness ... ok");
}
