//! Whatever happens to a run, the cache stays whole.

use std::process::Stdio;

use crate::support::{ADAPTER, Answer, Api, Ended, Fixture, Run, Server, wait_until};

/// Fills in a prompt's outline with the adapter's steps.
fn complete(prompt: &serde_json::Value) -> String {
    let outline = prompt["outline"]
        .as_array()
        .unwrap()
        .iter()
        .map(|line| line.as_str().unwrap());
    outline
        .collect::<Vec<_>>()
        .join("\n")
        .replace("todo!(\"", "adapter::")
        .replace(")\")", ")")
}

#[test]
fn nonsense_and_failed_repairs_change_nothing() {
    let fixture = Fixture::cached("nonsense");
    // The index must go on listing it.
    fixture.remove(&Fixture::in_cache("near_post_full.rs"));
    let before = fixture.cache();
    let server = Server::new(Api::OpenAi, |count, prompt| {
        Answer::Text(match count {
            0 => "fn run }{ \u{1b}[2J".to_owned(),
            _ => complete(prompt).replace("Option<()>", "Option<u8>"),
        })
    });
    let ended = server
        .command(&fixture, "generate --count 3 --rounds 2")
        .run()
        .exits(3);
    ended
        .says("could not write")
        .says("mismatched types")
        .omits("\u{1b}");
    assert_eq!(server.prompts().len(), 2);
    assert_eq!(fixture.cache(), before);
    let tested = fixture.cargo("test").run().exits(101);
    tested
        .says("near_post_full.rs is missing")
        .says("; 1 failed");
}

#[cfg(unix)]
#[test]
fn after_an_interrupt_no_reply_is_asked_for_twice() {
    let fixture = Fixture::cached("ctrl_c");
    let before = fixture.cache();
    let server = Server::new(Api::OpenAi, |count, prompt| {
        if count == 1 {
            Answer::Stall
        } else {
            Answer::Text(complete(prompt))
        }
    });
    let mut child = server
        .command(&fixture, "generate --count 5")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| server.prompts().len() == 2 || child.try_wait().unwrap().is_some());
    // The command handles neither signal, and a job in the background inherits an ignored SIGINT.
    std::process::Command::new("sh")
        .args(["-c", &format!("kill -TERM {}", child.id())])
        .run()
        .exits(0);
    assert!(!child.wait().unwrap().success());
    assert_eq!(fixture.cache(), before);

    server
        .command(&fixture, "generate --count 5")
        .run()
        .exits(0)
        .says("2 files written; 1 attempt");
    let prompts = server.prompts();
    assert!(prompts.len() == 3 && prompts[2] == prompts[1]);
}

#[test]
fn a_kill_while_files_are_written_leaves_the_crate_passing() {
    let fixture = Fixture::cached("kill");
    let before = fixture.cache();
    let entries = || {
        std::fs::read_dir(fixture.root.join(Fixture::in_cache("")))
            .unwrap()
            .count()
    };
    let mut child = fixture
        .syncpetri("generate --count 20")
        .stderr(Stdio::null())
        .spawn()
        .unwrap();
    wait_until(|| entries() > before.len() || child.try_wait().unwrap().is_some());
    child.kill().unwrap();
    child.wait().unwrap();
    // What a kill in the middle of one file leaves, in case this one fell between two.
    fixture.write(
        &Fixture::in_cache(".half.rs.1.unfinished"),
        "syncpetri::cached! {",
    );
    let after = fixture.cache();
    assert!(
        before
            .iter()
            .all(|(name, text)| name == "index.txt" || after[name] == *text)
    );
    fixture.assert_tests_pass();

    fixture.syncpetri("generate --count 20").run().exits(0);
    assert_eq!(
        fixture.cache().len(),
        20 + ["adapter", "pinned", "index"].len()
    );
}

#[test]
fn two_runs_at_once_take_turns() {
    let fixture = Fixture::new("twice");
    let server = Server::scripted(Api::OpenAi, vec![Answer::Text(ADAPTER.into())]);
    let spawn = || {
        server
            .command(&fixture, "generate --count 0")
            .stderr(Stdio::piped())
            .spawn()
            .unwrap()
    };
    let ended = [spawn(), spawn()]
        .map(|child| Ended::from(child.wait_with_output().unwrap()).exits(0).text)
        .concat();
    assert!(
        ended.contains("1 file written") && ended.contains("0 files written"),
        "{ended}"
    );
    assert_eq!(server.prompts().len(), 1);
    fixture.assert_tests_pass();
}
