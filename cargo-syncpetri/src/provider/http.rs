//! Posts JSON, with retries, a deadline and a limit on size. It is the only module that speaks HTTP.

use std::fmt;
use std::io::ErrorKind;
use std::time::Duration;

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use ureq::Agent;
use ureq::http::{HeaderMap, Uri};

use super::MAX_REPLY;
use super::retry::{self, ErrorResponse, RETRIES};
use crate::settings::Settings;
use crate::ui;

/// If a server asks for a longer wait before a retry, the command fails rather than appear to hang.
const MAX_PAUSE: Duration = Duration::from_secs(120);

pub struct Endpoint {
    agent: Agent,
    url: String,
    /// The only part of the URL that messages show. The rest may contain a password or a key.
    host: String,
    headers: Vec<(String, String)>,
    settings: Settings,
}

/// An error that the server returned, with a message for the user.
#[derive(Debug)]
pub struct ApiError {
    pub status: u16,
    /// The API's error code, such as `content_filter`, if it sent one.
    pub code: Option<String>,
    pub message: String,
}

impl Endpoint {
    /// Appends `path` to the URL in the settings, leaving out the parts that the URL already ends
    /// with. So `…/v1` and `…/v1/messages` name the same endpoint.
    pub fn new(settings: &Settings, path: &[&str], key_header: &str) -> Result<Self> {
        let base = settings
            .url
            .as_deref()
            .context("give the API's address with `--url`; there is no default")?;
        let (base, query) = base
            .trim()
            .split_at(base.trim().find('?').unwrap_or(base.trim().len()));
        let base = base.trim_end_matches('/');
        let parts_present = (1..=path.len())
            .rfind(|count| base.ends_with(&path[..*count].concat()))
            .unwrap_or(0);
        let url = format!("{base}{}{query}", path[parts_present..].concat());
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let host = uri
            .as_ref()
            .and_then(Uri::host)
            .context("`--url` must begin with http:// or https:// and name a host")?;
        let key_header = settings
            .key_header
            .as_deref()
            .unwrap_or(key_header)
            .to_lowercase();
        let scheme = if key_header == "authorization" {
            "Bearer "
        } else {
            ""
        };
        Ok(Self {
            agent: super::agent::for_host(host, settings.timeout())?,
            headers: settings
                .key()
                .map(|key| (key_header, format!("{scheme}{key}")))
                .into_iter()
                .collect(),
            host: host.to_owned(),
            settings: settings.clone(),
            url,
        })
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// Posts `body`, and returns the JSON of the response. If the server reported an error, the
    /// result can be downcast to an [`ApiError`].
    pub fn post(&self, body: &Value) -> Result<Value> {
        let mut attempts = 0;
        loop {
            let retries = attempts;
            let is_last = retries == RETRIES;
            attempts += 1;
            let (status, headers, text) = match self.send(body) {
                Ok(response) => response,
                Err(error) if is_last || !is_broken_connection(&error) => {
                    return Err(self.explain(error));
                }
                Err(error) => {
                    wait_to_retry(self.explain(error), retry::backoff(retries));
                    continue;
                }
            };
            let Some(error_response) = ErrorResponse::parse(status, &text) else {
                return serde_json::from_str(&text).map_err(|_| {
                    anyhow!(
                        "the answer from {} is not JSON: {}",
                        self.host,
                        self.excerpt(&text)
                    )
                });
            };
            let api_error = self.api_error(&error_response);
            let Some(pause) = error_response.pause(&headers, retries).filter(|_| !is_last) else {
                bail!(api_error);
            };
            ensure!(
                pause <= MAX_PAUSE,
                "{api_error}; it asks for a pause of {} s",
                pause.as_secs()
            );
            wait_to_retry(api_error, pause);
        }
    }

    fn send(&self, body: &Value) -> Result<(u16, HeaderMap, String), ureq::Error> {
        let request = self.agent.post(&self.url).content_type("application/json");
        let request = self.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        request.send(body.to_string()).and_then(|response| {
            let (head, body) = response.into_parts();
            let bytes = body.into_with_config().limit(MAX_REPLY).read_to_vec()?;
            Ok((
                head.status.as_u16(),
                head.headers,
                String::from_utf8_lossy(&bytes).into_owned(),
            ))
        })
    }

    fn explain(&self, error: ureq::Error) -> anyhow::Error {
        let host = &self.host;
        let seconds = self.settings.timeout().as_secs();
        match error {
            ureq::Error::Timeout(_) => {
                anyhow!("{host} timed out after {seconds} s; see `--timeout`")
            }
            ureq::Error::BodyExceedsLimit(_) => anyhow!(
                "the answer from {host} is larger than {} MiB",
                MAX_REPLY >> 20
            ),
            error => anyhow!(
                "the request to {host} failed: {}",
                self.excerpt(&error.to_string())
            ),
        }
    }

    fn api_error(&self, error_response: &ErrorResponse) -> ApiError {
        let (status, error) = (error_response.status, &error_response.error);
        let message = error["message"].as_str().or(error.as_str());
        let message = message.map_or_else(|| error.to_string(), str::to_owned);
        let variable = self.settings.key_variable();
        let advice = match status {
            401 | 403 if self.settings.key().is_none() => {
                format!("; put the API key in {variable}")
            }
            401 | 403 => format!("; check the API key in {variable}"),
            300..=399 | 404 => "; check `--url` and `--model`".to_owned(),
            _ => String::new(),
        };
        ApiError {
            status,
            code: error["code"].as_str().map(str::to_owned),
            message: format!(
                "{} answered {status}: {}{advice}",
                self.host,
                self.excerpt(&message)
            ),
        }
    }

    /// The start of a server's text, on one line. The API key is redacted, in case the server
    /// echoed it.
    pub fn excerpt(&self, text: &str) -> String {
        let text = self.settings.redact(text);
        text.split_whitespace()
            .collect::<Vec<_>>()
            .join(" ")
            .chars()
            .take(300)
            .collect()
    }
}

/// Whether a retry may help. An invalid certificate is reported as `InvalidData`, and would fail
/// again.
fn is_broken_connection(error: &ureq::Error) -> bool {
    match error {
        ureq::Error::Io(error) => error.kind() != ErrorKind::InvalidData,
        ureq::Error::ConnectionFailed | ureq::Error::HostNotFound => true,
        _ => false,
    }
}

fn wait_to_retry(cause: impl fmt::Display, pause: Duration) {
    ui::warning(format_args!(
        "{cause}; trying again in {:.1} s",
        pause.as_secs_f64()
    ));
    std::thread::sleep(pause);
}

impl fmt::Display for ApiError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for ApiError {}
