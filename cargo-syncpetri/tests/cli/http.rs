//! Each way in which a server can answer ends in success, or in an error that names the cause.

use serde_json::json;

use crate::support::{ADAPTER, Answer, Api, Fixture, KEY, Run, Server};

fn choice(message: serde_json::Value, finish_reason: &str) -> Answer {
    Answer::Json(json!({ "choices": [{ "message": message, "finish_reason": finish_reason }] }))
}

fn having_read(tokens: u64) -> Answer {
    let usage = json!({ "prompt_tokens": tokens });
    Answer::Json(json!({ "choices": [{ "message": { "content": "" } }], "usage": usage }))
}

#[test]
fn failures_name_their_cause_and_write_nothing() {
    let fixture = Fixture::new("http_failures");
    let stopped = |reason: &str| Answer::Json(json!({ "content": [], "stop_reason": reason }));
    let at_once = "retry-after-ms: 1\r\n";
    // The answer, the exit code, what the command says, and how often it asks.
    let openai = [
        (
            choice(json!({ "content": "```rust\nfn new(" }), "length"),
            3,
            "cut off at the limit of 8192 tokens",
            2,
        ),
        (
            choice(json!({ "content": "" }), "stop"),
            3,
            "the reply is empty",
            2,
        ),
        (
            choice(
                json!({ "content": null, "reasoning_content": ADAPTER }),
                "stop",
            ),
            3,
            "the reply is empty",
            2,
        ),
        (
            choice(json!({ "content": null, "refusal": "Not today." }), "stop"),
            3,
            "refused to answer: Not today.",
            2,
        ),
        (
            choice(json!({ "content": null }), "content_filter"),
            3,
            "refused to answer: content_filter",
            2,
        ),
        (
            Answer::Text(format!("<think>{ADAPTER}")),
            3,
            "cut off inside its <think> block",
            2,
        ),
        (
            Answer::Text("Lovely weather.".into()),
            3,
            "no code with `fn new`; it begins: Lovely",
            2,
        ),
        (
            Answer::Json(json!({ "choices": [] })),
            1,
            "has no `choices[0].message`",
            1,
        ),
        (
            Answer::Status(200, "", "<html>".into()),
            1,
            "is not JSON: <html>",
            1,
        ),
        (Answer::error(200, "", "no credit"), 1, "no credit", 1),
        (
            Answer::error(400, "", "context is too small"),
            1,
            "400: context is too small",
            1,
        ),
        (
            Answer::error(307, "location: /v2\r\n", "moved"),
            1,
            "check `--url`",
            1,
        ),
        (
            Answer::error(429, at_once, "insufficient_quota"),
            1,
            "429: insufficient_quota",
            1,
        ),
        (
            Answer::error(429, "retry-after: 3600\r\n", "slow down"),
            1,
            "a pause of 3600 s",
            1,
        ),
        (Answer::error(503, at_once, "loading"), 1, "503: loading", 4),
        (
            Answer::Status(
                400,
                "",
                json!({ "error": { "code": "content_filter", "message": "Filtered." } })
                    .to_string(),
            ),
            3,
            "refused to answer: 127.0.0.1 answered 400: Filtered.",
            2,
        ),
        (having_read(300), 1, "read only 300 tokens of a prompt", 1),
        (having_read(1024), 1, "read only 1024 tokens of a prompt", 2),
        (having_read(1100), 3, "the reply is empty", 2),
        (Answer::Endless, 1, "larger than 4 MiB", 1),
    ];
    let anthropic = [
        (stopped("max_tokens"), 3, "cut off at the limit", 2),
        (stopped("refusal"), 3, "refused to answer", 2),
        (stopped("end_turn"), 3, "the reply is empty", 2),
        (
            Answer::error(529, at_once, "Overloaded"),
            1,
            "529: Overloaded",
            4,
        ),
    ];
    let cases = openai
        .map(|case| (Api::OpenAi, case))
        .into_iter()
        .chain(anthropic.map(|case| (Api::Anthropic, case)));
    for (api, (answer, code, cause, requests)) in cases {
        let server = Server::scripted(api, vec![answer]);
        server
            .command(&fixture, "generate --rounds 2")
            .run()
            .exits(code)
            .says(cause);
        assert_eq!(server.prompts().len(), requests, "{cause}");
    }

    let server = Server::scripted(Api::OpenAi, vec![Answer::Stall]);
    let ended = server.command(&fixture, "generate --timeout 1").run();
    ended
        .exits(1)
        .says("timed out after 1 s")
        .omits("trying again");

    let server = Server::scripted(Api::OpenAi, vec![Answer::Text(ADAPTER.into())]);
    let generate = || server.command(&fixture, "generate");
    let wrong = generate().env("SYNCPETRI_API_KEY", "a-wrong-secret").run();
    wrong
        .exits(1)
        .says("401")
        .says("check the API key in SYNCPETRI_API_KEY")
        .omits("a-wrong-secret");
    generate()
        .env_remove("SYNCPETRI_API_KEY")
        .run()
        .exits(1)
        .says("put the API key in");
    fixture
        .syncpetri("generate --provider openai --model mock")
        .run()
        .exits(1)
        .says("there is no default");
    assert!(!fixture.has("tests/scenarios"));
}

#[test]
fn openai_gets_through_retries_and_repairs() {
    let fixture = Fixture::new("http_openai");
    let misspelt = ADAPTER.replace("mailbox.fetch()", "mailbox.fetsch()");
    let server = Server::scripted(
        Api::NewerOpenAi,
        vec![
            Answer::HangUp,
            Answer::error(429, "retry-after: 1\r\n", "slow down"),
            Answer::error(
                500,
                "retry-after: Thu, 01 Jan 1970 00:00:00 GMT\r\n",
                "oops",
            ),
            Answer::Text(ADAPTER.replace("mailbox.fetch()", "None")),
            Answer::Text(misspelt),
            Answer::Text(format!(
                "<think>```\nfn new() {{}}\n```</think>Here:\n```rust\n// {KEY}\n{ADAPTER}```\nEnjoy!"
            )),
        ],
    );
    let ended = server
        .command(&fixture, "generate --count 0 --exchange exchange")
        .run()
        .exits(0);
    ended
        .says("trying again in 1.0 s")
        .says("3 attempts, 2 repairs")
        .says("300 tokens in, 30 out")
        .omits(KEY);

    assert!(
        fixture
            .read("exchange/letters/answered/adapter.2.reply.txt")
            .contains("fetsch")
    );
    let prompts = server.prompts();
    assert!(!prompts[3].contains("\"repair\""));
    assert!(prompts[4].contains("`fetch`: it never uses `mailbox`"));
    assert!(
        prompts[5].contains("no method named `fetsch`") && prompts[5].contains("--> adapter.rs:")
    );
    assert!(fixture.cache()["adapter.rs"].contains("by \"mock\";"));
    assert!(
        prompts
            .iter()
            .chain(fixture.files("").values())
            .all(|text| !text.contains(KEY))
    );
    fixture.assert_tests_pass();
}

#[test]
fn anthropic_writes_an_adapter() {
    let fixture = Fixture::new("http_anthropic");
    let server = Server::scripted(
        Api::Anthropic,
        vec![Answer::Text(format!("Certainly.\n{ADAPTER}\nDone."))],
    );
    let summary = server
        .command(&fixture, "generate --count 0 --json")
        .run()
        .exits(0)
        .json();
    assert_eq!(summary["written"][0]["rounds"], 1);
    assert_eq!(summary["tokens"], json!({ "prompt": 100, "reply": 10 }));
    assert!(fixture.cache()["adapter.rs"].ends_with(ADAPTER));
}
