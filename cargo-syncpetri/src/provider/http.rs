//! Posts JSON, with retries, a deadline and a limit on size. It is the only module that speaks HTTP.

use std::fmt;
use std::sync::Arc;
use std::time::{Duration, SystemTime};

use anyhow::{Context, Result, anyhow, bail, ensure};
use serde_json::Value;
use ureq::http::{HeaderMap, Uri};
use ureq::tls::TlsConfig;
use ureq::{Agent, Proxy};

use super::MAX_REPLY;
use crate::settings::Settings;
use crate::ui;

const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
const LONGEST_PAUSE: Duration = Duration::from_secs(120);

/// Errors that come with 429, and that waiting does not mend.
const OUT_OF_CREDIT: &[&str] = &[
    "insufficient_quota",
    "spend limit",
    "spend_limit",
    "usage limit",
    "credit balance",
];

pub struct Endpoint {
    agent: Agent,
    url: String,
    /// All of the address that is safe to show.
    host: String,
    headers: Vec<(String, String)>,
    settings: Settings,
}

/// An answer with an error's status.
#[derive(Debug)]
pub struct Refusal {
    pub status: u16,
    pub message: String,
}

impl Endpoint {
    /// `path` completes the address in the settings; whatever part of it is there already is not repeated.
    pub fn new(settings: &Settings, path: &[&str], key_header: &str) -> Result<Self> {
        let base = settings
            .url
            .as_deref()
            .context("give the API's address with `--url`; there is no default")?;
        let (base, query) = base
            .trim()
            .split_at(base.trim().find('?').unwrap_or(base.trim().len()));
        let base = base.trim_end_matches('/');
        let given = (1..=path.len())
            .rfind(|count| base.ends_with(&path[..*count].concat()))
            .unwrap_or(0);
        let url = format!("{base}{}{query}", path[given..].concat());
        let uri = url
            .parse::<Uri>()
            .ok()
            .filter(|uri| matches!(uri.scheme_str(), Some("http" | "https")));
        let host = uri
            .as_ref()
            .and_then(Uri::host)
            .context("`--url` must begin with http:// or https:// and name a host")?;
        let is_local = host == "localhost"
            || host
                .trim_matches(['[', ']'])
                .parse()
                .is_ok_and(|ip: std::net::IpAddr| ip.is_loopback());
        #[allow(deprecated, reason = "only for its lack of post-quantum key exchange")]
        let tls = TlsConfig::builder()
            .unversioned_rustls_crypto_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let config = Agent::config_builder()
            .http_status_as_error(false)
            // A redirect could carry the key to another host.
            .max_redirects(0)
            .max_idle_connections(0)
            .proxy(Proxy::try_from_env().filter(|_| !is_local))
            .timeout_global(Some(settings.timeout()))
            .tls_config(tls.build())
            .user_agent(concat!("cargo-syncpetri/", env!("CARGO_PKG_VERSION")));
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
            agent: config.build().into(),
            headers: Vec::from_iter(
                settings
                    .key()
                    .map(|key| (key_header, format!("{scheme}{key}"))),
            ),
            host: host.to_owned(),
            settings: settings.clone(),
            url,
        })
    }

    pub fn with_header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_owned(), value.to_owned()));
        self
    }

    /// The JSON of a successful answer. The error is a [`Refusal`] if the server gave one.
    pub fn post(&self, body: &Value) -> Result<Value> {
        let mut retries = 0;
        loop {
            let (status, headers, text) = self.send(body)?;
            let json = serde_json::from_str::<Value>(&text);
            let is_success = (200..300).contains(&status);
            // Some gateways send an error with the status 200.
            if is_success && !json.as_ref().is_ok_and(|json| !json["error"].is_null()) {
                return json.map_err(|_| {
                    anyhow!(
                        "the answer from {} is not JSON: {}",
                        self.host,
                        self.excerpt(&text)
                    )
                });
            }
            let refusal = self.refusal(status, &json.unwrap_or_default(), &text);
            let may_pass = matches!(status, 408 | 409 | 429 | 500..)
                && !OUT_OF_CREDIT.iter().any(|sign| text.contains(sign));
            if !may_pass || retries == RETRIES {
                bail!(refusal);
            }
            let pause = retry_after(&headers).unwrap_or(FIRST_PAUSE * 2_u32.pow(retries));
            ensure!(
                pause <= LONGEST_PAUSE,
                "{refusal}; it asks for a pause of {} s",
                pause.as_secs()
            );
            ui::warning(format_args!(
                "{refusal}; trying again in {:.1} s",
                pause.as_secs_f64()
            ));
            std::thread::sleep(pause);
            retries += 1;
        }
    }

    fn send(&self, body: &Value) -> Result<(u16, HeaderMap, String)> {
        let request = self.agent.post(&self.url).content_type("application/json");
        let request = self.headers.iter().fold(request, |request, (name, value)| {
            request.header(name, value)
        });
        let answer = request.send(body.to_string()).and_then(|response| {
            let (head, body) = response.into_parts();
            let bytes = body.into_with_config().limit(MAX_REPLY).read_to_vec()?;
            Ok((
                head.status.as_u16(),
                head.headers,
                String::from_utf8_lossy(&bytes).into_owned(),
            ))
        });
        let (host, seconds) = (&self.host, self.settings.timeout().as_secs());
        answer.map_err(|error| match error {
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
        })
    }

    fn refusal(&self, status: u16, json: &Value, text: &str) -> Refusal {
        let said = json["error"]["message"]
            .as_str()
            .or(json["error"].as_str())
            .unwrap_or(text);
        let variable = self.settings.key_variable();
        let advice = match status {
            401 | 403 if self.settings.key().is_none() => {
                format!("; put the API key in {variable}")
            }
            401 | 403 => format!("; check the API key in {variable}"),
            300..=399 | 404 => "; check `--url` and `--model`".to_owned(),
            _ => String::new(),
        };
        Refusal {
            status,
            message: format!(
                "{} answered {status}: {}{advice}",
                self.host,
                self.excerpt(said)
            ),
        }
    }

    /// The start of what a server said, on one line. It may have echoed the key.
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

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let amount = |name, unit: f64| {
        Duration::try_from_secs_f64(text(name)?.trim().parse::<f64>().ok()? * unit).ok()
    };
    amount("retry-after-ms", 0.001)
        .or(amount("retry-after", 1.0))
        .or_else(|| {
            let date = httpdate::parse_http_date(text("retry-after")?).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        })
}

impl fmt::Display for Refusal {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)
    }
}

impl std::error::Error for Refusal {}
