//! A mock LLM on loopback. It refuses any request that the real API would.

use std::collections::BTreeMap;
use std::io::{self, BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::process::Command;
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};

use super::Fixture;

pub const KEY: &str = "key-for-the-mock-server-only";

#[derive(Clone, Copy, PartialEq)]
pub enum Api {
    OpenAi,
    /// It refuses `max_tokens`.
    NewerOpenAi,
    Anthropic,
}

#[derive(Clone)]
pub enum Answer {
    /// A reply that ends normally.
    Text(String),
    Json(Value),
    /// A status, more header lines, and a body.
    Status(u16, &'static str, String),
    Stall,
    HangUp,
    Endless,
}

pub struct Server {
    api: Api,
    url: String,
    prompts: Arc<Mutex<Vec<String>>>,
}

impl Server {
    /// Gives these answers in turn, and then the last one for ever.
    pub fn scripted(api: Api, answers: Vec<Answer>) -> Self {
        Self::new(api, move |count, _| {
            answers[count.min(answers.len() - 1)].clone()
        })
    }

    /// `answer` gets the number of earlier prompts, and this one.
    pub fn new(api: Api, answer: impl Fn(usize, &Value) -> Answer + Send + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let url = format!("http://{}/v1", listener.local_addr().unwrap());
        let prompts = Arc::new(Mutex::new(Vec::new()));
        let seen = Arc::clone(&prompts);
        std::thread::spawn(move || {
            for mut stream in listener.incoming().flatten() {
                let answer = read_prompt(api, &stream).map_or_else(
                    |refusal| refusal,
                    |prompt| {
                        let mut seen = seen.lock().unwrap();
                        // Words may follow the document, when the command tests the server's context.
                        let mut documents = serde_json::Deserializer::from_str(&prompt).into_iter();
                        let answer = answer(seen.len(), &documents.next().unwrap().unwrap());
                        seen.push(prompt);
                        answer
                    },
                );
                let _ = send(api, answer, &mut stream);
            }
        });
        Self { api, url, prompts }
    }

    pub fn prompts(&self) -> Vec<String> {
        self.prompts.lock().unwrap().clone()
    }

    /// A subcommand that asks this server.
    pub fn command(&self, fixture: &Fixture, arguments: &str) -> Command {
        let provider = if self.api == Api::Anthropic {
            "anthropic"
        } else {
            "openai"
        };
        let mut command = fixture.syncpetri(&format!(
            "{arguments} --provider {provider} --model mock --url {}",
            self.url
        ));
        command.env("SYNCPETRI_API_KEY", KEY);
        command
    }
}

impl Answer {
    pub fn error(status: u16, headers: &'static str, message: &str) -> Self {
        Self::Status(
            status,
            headers,
            json!({ "error": { "code": status, "message": message } }).to_string(),
        )
    }
}

fn read_prompt(api: Api, stream: &TcpStream) -> Result<String, Answer> {
    let mut reader = BufReader::new(stream);
    let head: Vec<_> = (&mut reader)
        .lines()
        .map_while(Result::ok)
        .take_while(|line| !line.is_empty())
        .collect();
    let headers: BTreeMap<_, _> = head
        .iter()
        .filter_map(|line| line.split_once(": "))
        .map(|(name, value)| (name.to_lowercase(), value))
        .collect();
    let header = |name: &str| headers.get(name).copied().unwrap_or_default();
    let mut body = Vec::new();
    reader
        .take(header("content-length").parse().unwrap_or(0))
        .read_to_end(&mut body)
        .unwrap();
    let body: Value = serde_json::from_slice(&body).unwrap_or_default();
    let require = |holds: bool, status, message: &str| {
        holds
            .then_some(())
            .ok_or_else(|| Answer::error(status, "", message))
    };
    let (path, key, limit) = match api {
        Api::OpenAi => (
            "chat/completions",
            header("authorization").strip_prefix("Bearer "),
            "max_tokens",
        ),
        Api::NewerOpenAi => (
            "chat/completions",
            header("authorization").strip_prefix("Bearer "),
            "max_completion_tokens",
        ),
        Api::Anthropic => ("messages", Some(header("x-api-key")), "max_tokens"),
    };
    require(
        head.first() == Some(&format!("POST /v1/{path} HTTP/1.1")),
        404,
        "no such path",
    )?;
    require(
        key == Some(KEY),
        401,
        &format!("wrong key: {}", key.unwrap_or_default()),
    )?;
    require(
        header("content-type") == "application/json",
        415,
        "not JSON",
    )?;
    require(
        api != Api::Anthropic || !header("anthropic-version").is_empty(),
        400,
        "no version",
    )?;
    require(
        body[limit].is_u64(),
        400,
        &format!("Unsupported parameter. Use '{limit}' instead."),
    )?;
    require(
        body["model"] == "mock" && body.as_object().unwrap().len() == 3,
        400,
        "unknown model or field",
    )?;
    let prompt = body["messages"][0]["content"].as_str().unwrap_or_default();
    require(
        body["messages"] == json!([{ "role": "user", "content": prompt }]),
        400,
        "malformed messages",
    )?;
    Ok(prompt.to_owned())
}

fn send(api: Api, answer: Answer, stream: &mut TcpStream) -> io::Result<()> {
    match answer {
        Answer::Text(text) if api == Api::Anthropic => {
            let content = json!([{ "type": "thinking", "thinking": "fn new" }, { "type": "text", "text": text }]);
            let usage = json!({ "input_tokens": 100, "output_tokens": 10 });
            send(
                api,
                Answer::Json(
                    json!({ "content": content, "stop_reason": "a_new_reason", "usage": usage }),
                ),
                stream,
            )
        }
        Answer::Text(text) => {
            let choices = json!([{ "message": { "content": text, "refusal": null }, "finish_reason": "stop" }]);
            let usage = json!({ "prompt_tokens": 100, "completion_tokens": 10 });
            send(
                api,
                Answer::Json(json!({ "choices": choices, "usage": usage })),
                stream,
            )
        }
        Answer::Json(body) => send(api, Answer::Status(200, "", body.to_string()), stream),
        Answer::Status(status, headers, body) => {
            write!(
                stream,
                "HTTP/1.1 {status} Mock\r\n{headers}content-length: {}\r\n\r\n{body}",
                body.len()
            )
        }
        Answer::Stall => stream.read(&mut [0]).map(drop),
        Answer::HangUp => Ok(()),
        Answer::Endless => {
            write!(
                stream,
                "HTTP/1.1 200 OK\r\ntransfer-encoding: chunked\r\n\r\n"
            )?;
            let chunk = format!("10000\r\n{}\r\n", " ".repeat(0x10000));
            loop {
                stream.write_all(chunk.as_bytes())?;
            }
        }
    }
}
