//! The chat completions of OpenAI, which llama.cpp, Ollama and vLLM serve too.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::http::{ApiError, Endpoint};
use super::{EarlyStop, Provider, Reply, Request, Tokens};
use crate::settings::Settings;

/// The two names of the field that limits a reply's length. Older servers accept only the first,
/// and newer models only the second.
const LIMIT_FIELDS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

/// No model has a context this small. A lower token count means that the server has not counted the
/// part of the prompt that it had cached, not that it truncated the prompt.
const SMALLEST_CONTEXT: u64 = 250;

pub struct OpenAi {
    endpoint: Endpoint,
    model: String,
    max_tokens: u32,
    limit_field: &'static str,
}

impl OpenAi {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            endpoint: Endpoint::new(settings, &["/chat/completions"], "authorization")?,
            model: super::model(settings)?,
            max_tokens: settings.max_tokens(),
            limit_field: LIMIT_FIELDS[0],
        })
    }

    fn post(&mut self, prompt: &str, max_tokens: u32) -> Result<Value> {
        let messages = json!([{ "role": "user", "content": prompt }]);
        let body =
            json!({ "model": self.model, self.limit_field: max_tokens, "messages": messages });
        let wants_other_limit =
            |error: &ApiError| error.status == 400 && error.message.contains(LIMIT_FIELDS[1]);
        match self.endpoint.post(&body) {
            Err(error)
                if self.limit_field == LIMIT_FIELDS[0]
                    && error.downcast_ref().is_some_and(wants_other_limit) =>
            {
                self.limit_field = LIMIT_FIELDS[1];
                self.post(prompt, max_tokens)
            }
            response => response,
        }
    }

    /// Whether the server truncated the prompt. Ollama does so silently when the prompt exceeds the
    /// model's context, and the only sign is `count`, the number of prompt tokens that it reports.
    fn was_truncated(&mut self, prompt: &str, count: u64) -> bool {
        if count < SMALLEST_CONTEXT {
            return false;
        }
        // Each word takes at least one token.
        let words = prompt.split(|c: char| !c.is_ascii_alphabetic());
        if count < words.filter(|word| !word.is_empty()).count() as u64 {
            return true;
        }
        // Context sizes are usually multiples of 512, so a count within 8 of one is suspect. To
        // rule out chance, send a longer prompt: the count stays the same only if the server
        // truncates.
        let is_near_context_size = count.wrapping_add(8) % 512 <= 16;
        is_near_context_size && {
            let longer = self.post(&format!("{prompt}{}", " and so on".repeat(8)), 16);
            longer.is_ok_and(|response| response["usage"]["prompt_tokens"] == count)
        }
    }
}

impl Provider for OpenAi {
    fn ask(&mut self, request: &Request<'_>) -> Result<Option<Reply>> {
        // Azure's content filter rejects a single prompt with an HTTP error. Treat that as a
        // refused reply, so that the other files are still written.
        let is_filter = |error: &ApiError| error.code.as_deref() == Some("content_filter");
        let response = match self.post(request.prompt, self.max_tokens) {
            Err(error) if error.downcast_ref().is_some_and(is_filter) => {
                return Ok(Some(Reply {
                    early_stop: Some(EarlyStop::Refused(error.to_string())),
                    ..Reply::default()
                }));
            }
            response => response?,
        };
        let choice = &response["choices"][0];
        let usage = &response["usage"];
        let message = &choice["message"];
        ensure!(
            message.is_object(),
            "the answer has no `choices[0].message`: {}",
            self.endpoint.excerpt(&response.to_string())
        );
        let refusal = message["refusal"].as_str().filter(|text| !text.is_empty());
        let early_stop = match (refusal, choice["finish_reason"].as_str()) {
            (Some(why), _) | (_, Some(why @ "content_filter")) => {
                Some(EarlyStop::Refused(self.endpoint.excerpt(why)))
            }
            (_, Some("length")) => Some(EarlyStop::CutOff),
            _ => None,
        };
        let tokens = Tokens::read(&usage["prompt_tokens"], &usage["completion_tokens"]);
        ensure!(
            !self.was_truncated(request.prompt, tokens.prompt),
            "the server read only {} tokens of a prompt of {} bytes, and cut off the rest; give the \
             model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)",
            tokens.prompt,
            request.prompt.len()
        );
        Ok(Some(Reply {
            text: super::text_of(&message["content"]),
            early_stop,
            tokens,
        }))
    }
}
