//! Anthropic's Messages API.

use anyhow::{Result, ensure};
use serde_json::json;

use super::http::Endpoint;
use super::{EarlyStop, Provider, Reply, Request, Tokens};
use crate::settings::Settings;

pub struct Anthropic {
    endpoint: Endpoint,
    model: String,
    max_tokens: u32,
}

impl Anthropic {
    pub fn new(settings: &Settings) -> Result<Self> {
        let version = settings
            .anthropic_version
            .as_deref()
            .unwrap_or("2023-06-01");
        let endpoint = Endpoint::new(settings, &["/v1", "/messages"], "x-api-key")?;
        Ok(Self {
            endpoint: endpoint.with_header("anthropic-version", version),
            model: super::model(settings)?,
            max_tokens: settings.max_tokens(),
        })
    }
}

impl Provider for Anthropic {
    fn ask(&mut self, request: &Request<'_>) -> Result<Option<Reply>> {
        let messages = json!([{ "role": "user", "content": request.prompt }]);
        let response = self.endpoint.post(
            &json!({ "model": self.model, "max_tokens": self.max_tokens, "messages": messages }),
        )?;
        ensure!(
            response.get("content").is_some(),
            "the answer has no `content`: {}",
            self.endpoint.excerpt(&response.to_string())
        );
        let text = super::text_of(&response["content"]);
        let early_stop = match response["stop_reason"].as_str() {
            Some("max_tokens" | "model_context_window_exceeded") => Some(EarlyStop::CutOff),
            Some("refusal") => Some(EarlyStop::Refused(self.endpoint.excerpt(&text))),
            _ => None,
        };
        let tokens = Tokens::read(
            &response["usage"]["input_tokens"],
            &response["usage"]["output_tokens"],
        );
        Ok(Some(Reply {
            text,
            early_stop,
            tokens,
        }))
    }
}
