//! The chat completions of OpenAI, which llama.cpp, Ollama and vLLM serve too.

use anyhow::{Result, ensure};
use serde_json::{Value, json};

use super::http::{Endpoint, Refusal};
use super::{Flaw, Provider, Reply, Request, Tokens};
use crate::settings::Settings;

/// Older servers know only the first name of the limit, and newer models only the second.
const LIMITS: [&str; 2] = ["max_tokens", "max_completion_tokens"];

pub struct OpenAi {
    endpoint: Endpoint,
    model: String,
    limit: (&'static str, u32),
}

impl OpenAi {
    pub fn new(settings: &Settings) -> Result<Self> {
        Ok(Self {
            endpoint: Endpoint::new(settings, &["/chat/completions"], "authorization")?,
            model: super::model(settings)?,
            limit: (LIMITS[0], settings.max_tokens()),
        })
    }

    fn post(&self, prompt: &str) -> Result<Value> {
        let (name, limit) = self.limit;
        self.endpoint.post(&json!({ "model": self.model, name: limit, "messages": [{ "role": "user", "content": prompt }] }))
    }
}

impl Provider for OpenAi {
    fn ask(&mut self, request: &Request<'_>) -> Result<Option<Reply>> {
        let wants_other_limit =
            |refusal: &Refusal| refusal.status == 400 && refusal.message.contains(LIMITS[1]);
        let answer = match self.post(request.prompt) {
            Err(error)
                if self.limit.0 == LIMITS[0]
                    && error.downcast_ref().is_some_and(wants_other_limit) =>
            {
                self.limit.0 = LIMITS[1];
                self.post(request.prompt)?
            }
            answer => answer?,
        };
        let (choice, usage) = (&answer["choices"][0], &answer["usage"]);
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
        Ok(Some(Reply {
            text: super::text_of(&message["content"]),
            flaw,
            tokens,
        }))
    }
}
