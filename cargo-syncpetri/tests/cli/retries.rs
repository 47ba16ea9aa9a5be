//! Errors that are not where OpenAI puts them are read, and tried again.

use serde_json::json;

use crate::support::{Answer, Api, Fixture, Run, Server};

#[test]
fn errors_of_openrouter_and_gemini_are_tried_again() {
    let fixture = Fixture::new("retries");
    let at_once =
        |body: serde_json::Value| Answer::Status(200, "retry-after-ms: 1\r\n", body.to_string());
    let error = json!({ "code": 502, "message": "Provider went away" });
    let partial = json!({ "content": "fn new(" });
    let delay =
        json!({ "@type": "type.googleapis.com/google.rpc.RetryInfo", "retryDelay": "0.1s" });
    let gemini =
        json!([{ "error": { "code": 429, "message": "Exhausted", "details": [{}, delay] } }]);
    for (answer, warning) in [
        (
            at_once(json!({ "error": error })),
            "502: Provider went away; trying again",
        ),
        (
            at_once(json!({ "choices": [{ "message": partial, "error": error }] })),
            "502: Provider went away; trying again",
        ),
        (
            at_once(json!({ "choices": [{ "message": partial, "finish_reason": "error" }] })),
            "answered 502",
        ),
        (
            Answer::Status(429, "", gemini.to_string()),
            "429: Exhausted; trying again in 0.1 s",
        ),
    ] {
        let server = Server::scripted(Api::OpenAi, vec![answer]);
        let ended = server.command(&fixture, "generate").run();
        ended.exits(1).says(warning);
        assert_eq!(server.prompts().len(), 4, "{warning}");
    }
}
