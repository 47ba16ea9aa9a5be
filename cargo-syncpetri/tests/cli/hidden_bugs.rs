//! The repair loop cannot hide a bug, since it never learns of one.

use std::collections::BTreeMap;
use std::fs;

use crate::support::{Answer, Api, Fixture, MAKES_M1_TWICE, Run, Server};

const CACHE: &str = "tests/scenarios/channel";

#[test]
fn a_faulty_channel_gets_the_same_prompts_and_a_cache_that_fails() {
    let (fixture, example) = (
        Fixture::bare("seeded"),
        Fixture::workspace().join("examples/seeded-channel"),
    );
    fixture.copy(&example.join("src"), "src");
    fixture.replace("Cargo.toml", "\ntest = false", "");
    fixture.append("Cargo.toml", "loom = '0.7'\n");
    // The model's replies are the example's own code for two scenarios that send on a closed channel.
    let files = fs::read_dir(example.join(CACHE))
        .unwrap()
        .flatten()
        .map(|entry| (entry.file_name().into_string().unwrap(), entry.path()));
    let files = files.filter(|(name, _)| {
        ["near_try_send_closed.rs", "permit_survives_close.rs"].contains(&name.as_str())
    });
    let files: BTreeMap<_, _> = files
        .map(|(name, path)| (name, fs::read_to_string(path).unwrap()))
        .collect();
    assert_eq!(files.len(), 2);

    let generate = |fault: Option<&str>| {
        for (name, text) in &files {
            fixture.write(
                &format!("{CACHE}/{name}"),
                text.split_once("fn run").unwrap().0,
            );
        }
        let replies = files.clone();
        let server = Server::new(Api::OpenAi, move |_, prompt| {
            let text = &replies[&format!("{}.rs", prompt["name"].as_str().unwrap())];
            let code = &text[text.find("fn run").unwrap()..];
            // One reply has a mistake that only a run shows, so the library does run before a prompt.
            Answer::Text(match prompt.get("repair") {
                None if prompt["name"] == "permit_survives_close" => {
                    code.replace("t.message(1)", MAKES_M1_TWICE)
                }
                _ => code.to_owned(),
            })
        });
        let mut command = server.command(&fixture, "generate --force --count 1");
        command
            .envs(fault.map(|fault| ("SEEDED_FAULT", fault)))
            .run()
            .exits(0)
            .omits("SemanticFailure");
        (server.prompts(), fixture.files(CACHE))
    };
    let (correct, faulty) = (generate(None), generate(Some("IgnoresClose")));
    assert!(
        faulty
            .0
            .iter()
            .any(|prompt| prompt.contains("must make m1"))
    );
    assert!(
        correct == faulty,
        "what the library answered has changed a prompt or the cache"
    );

    let test = || fixture.cargo("test channel::near_");
    test().run().exits(0).omits(" 0 passed");
    test()
        .env("SEEDED_FAULT", "IgnoresClose")
        .run()
        .exits(101)
        .says("SemanticFailure")
        .omits("ConcretizationError");
}
