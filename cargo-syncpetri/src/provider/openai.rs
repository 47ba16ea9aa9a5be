//! The chat completions of OpenAI, which llama.cpp, Ollama and vLLM serve too.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::http::{Endpoint, Refusal};
use super::{Flaw, Provider, Reply, Request, Tokens};
use crate::settings::Settings;

/// Older servers know only the first name of the limit, and newer models only the second.
const LIMITS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

/// A smaller count of a prompt's tokens is no context's size: the server has left out what it had cached.
const SMALLEST_CONTEXT: u64 = 250;

pub struct OpenAi {
    endpoint: Endpoint,
    model: String,
    max_tokens: u32,
    limit_name: &'static str,
}

impl OpenAi {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            endpoint: Endpoint::new(settings, &["/chat/completions"], "authorization")?,
            model: super::model(settings)?,
            max_tokens: settings.max_tokens(),
            limit_name: LIMITS[0],
        })
    }

    fn post(&mut self, prompt: &str, max_tokens: u32) -> Result<Value> {
        let messages = json!([{ "role": "user", "content": prompt }]);
        let body =
            json!({ "model": self.model, self.limit_name: max_tokens, "messages": messages });
        let wants_other_limit =
            |refusal: &Refusal| refusal.status == 400 && refusal.message.contains(LIMITS[1]);
        match self.endpoint.post(&body) {
            Err(error)
                if self.limit_name == LIMITS[0]
                    && error.downcast_ref().is_some_and(wants_other_limit) =>
            {
                self.limit_name = LIMITS[1];
                self.post(prompt, max_tokens)
            }
            answer => answer,
        }
    }

    /// Ollama cuts a prompt down to its context, and tells of that only by the `count` of its tokens.
    fn was_cut(&mut self, prompt: &str, count: u64) -> bool {
        if count < SMALLEST_CONTEXT {
            return false;
        }
        // Each word takes at least one token.
        let words = prompt.split(|c: char| !c.is_ascii_alphabetic());
        if count < words.filter(|word| !word.is_empty()).count() as u64 {
            return true;
        }
        // A count that looks like a context's size may be chance. If so, a longer prompt counts more.
        let is_round = count.wrapping_add(8) % 512 <= 16;
        is_round && {
            let longer = self.post(&format!("{prompt}{}", " and so on".repeat(8)), 16);
            longer.is_ok_and(|answer| answer["usage"]["prompt_tokens"] == count)
        }
    }
}

impl Provider for OpenAi {
    fn ask(&mut self, request: &Request<'_>) -> Result<Option<Reply>> {
        // Azure's filter refuses one prompt, and may pass the others.
        let is_filter = |refusal: &Refusal| refusal.code.as_deref() == Some("content_filter");
        let answer = match self.post(request.prompt, self.max_tokens) {
            Err(error) if error.downcast_ref().is_some_and(is_filter) => {
                return Ok(Some(Reply {
                    flaw: Some(Flaw::Refused(error.to_string())),
                    ..Reply::default()
                }));
            }
            answer => answer?,
        };
        let choice = &answer["choices"][0];
        let usage = &answer["usage"];
        let message = &choice["message"];
        ensure!(
            message.is_object(),
            "the answer has no `choices[0].message`: {}",
            self.endpoint.excerpt(&answer.to_string())
        );
        let refusal = message["refusal"].as_str().filter(|text| !text.is_empty());
        let flaw = match (refusal, choice["finish_reason"].as_str()) {
            (Some(why), _) | (_, Some(why @ "content_filter")) => {
                Some(Flaw::Refused(self.endpoint.excerpt(why)))
            }
            (_, Some("length")) => Some(Flaw::CutOff),
            _ => None,
        };
        let tokens = Tokens::read(&usage["prompt_tokens"], &usage["completion_tokens"]);
        ensure!(
            !self.was_cut(request.prompt, tokens.prompt),
            "the server read only {} tokens of a prompt of {} bytes, and cut off the rest; give the \
             model a larger context (for Ollama, set OLLAMA_CONTEXT_LENGTH)",
            tokens.prompt,
            request.prompt.len()
        );
        Ok(Some(Reply {
            text: super::text_of(&message["content"]),
            flaw,
            tokens,
        }))
    }
}
