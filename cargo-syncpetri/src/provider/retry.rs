//! Finds the error in an HTTP response, and decides whether and when to retry.

use std::time::{Duration, SystemTime};

use serde_json::Value;
use ureq::http::HeaderMap;

pub const RETRIES: u32 = 3;
const FIRST_PAUSE: Duration = Duration::from_millis(500);
/// Rate limits are counted by the minute, and 10 + 20 + 40 seconds outlast one.
const FIRST_RATE_LIMIT_PAUSE: Duration = Duration::from_secs(10);

/// Phrases that mean the account is out of credit. Such errors have the status 429, like a rate
/// limit, but waiting does not help.
const OUT_OF_CREDIT: &[&str] = &[
    "insufficient_quota",
    "spend limit",
    "spend_limit",
    "usage limit",
    "credit balance",
];

/// An HTTP response that reports an error.
pub struct ErrorResponse {
    /// The HTTP status or, if that says success, the status in the body.
    pub status: u16,
    /// The error object. If the body has none, this is the body's text.
    pub error: Value,
}

impl ErrorResponse {
    /// Returns `None` if the response reports no error.
    pub fn parse(status: u16, body: &str) -> Option<Self> {
        let json: Value = serde_json::from_str(body).unwrap_or_default();
        // Gemini wraps its errors in an array.
        let json = json.get(0).unwrap_or(&json);
        // OpenRouter sends the status 200 before the model starts, so a later error is only in the
        // body.
        let choice = &json["choices"][0];
        let error = [&json["error"], &choice["error"]]
            .into_iter()
            .find(|error| !error.is_null());
        let status = match error {
            _ if !(200..300).contains(&status) => status,
            Some(error) => status_in(error).unwrap_or(status),
            // The model failed part way, with no error object. Treat that as a bad gateway, and
            // retry.
            None if choice["finish_reason"] == "error" => 502,
            None => return None,
        };
        let error = error.cloned().unwrap_or_else(|| body.into());
        Some(Self { status, error })
    }

    /// How long to wait after `retries` earlier retries. None if waiting would not help.
    pub fn pause(&self, headers: &HeaderMap, retries: u32) -> Option<Duration> {
        let text = self.error.to_string();
        let is_transient = matches!(self.status, 408 | 409 | 429 | 500..)
            && !OUT_OF_CREDIT.iter().any(|phrase| text.contains(phrase));
        let default = match self.status {
            429 => FIRST_RATE_LIMIT_PAUSE * 2_u32.pow(retries),
            _ => backoff(retries),
        };
        let asked = retry_after(headers).or_else(|| retry_delay(&self.error));
        is_transient.then(|| asked.unwrap_or(default))
    }
}

/// The pause after a broken connection or a server's fault.
pub fn backoff(retries: u32) -> Duration {
    FIRST_PAUSE * 2_u32.pow(retries)
}

/// The HTTP status in an error's `code`. That field may instead hold a word, or a number that is
/// not a status.
fn status_in(error: &Value) -> Option<u16> {
    let code = &error["code"];
    let text = code
        .as_str()
        .map_or_else(|| code.to_string(), str::to_owned);
    text.parse().ok().filter(|code| (400..600).contains(code))
}

fn retry_after(headers: &HeaderMap) -> Option<Duration> {
    let text = |name| headers.get(name)?.to_str().ok();
    let amount = |name, unit| duration(text(name)?, unit);
    amount("retry-after-ms", 0.001)
        .or(amount("retry-after", 1.0))
        .or_else(|| {
            let date = httpdate::parse_http_date(text("retry-after")?).ok()?;
            Some(date.duration_since(SystemTime::now()).unwrap_or_default())
        })
}

/// Google sends a `RetryInfo` in place of the header, with a delay such as `34s`.
fn retry_delay(error: &Value) -> Option<Duration> {
    let mut details = error["details"].as_array()?.iter();
    let delay = details.find_map(|detail| detail["retryDelay"].as_str())?;
    duration(delay.strip_suffix('s')?, 1.0)
}

fn duration(amount: &str, unit_in_seconds: f64) -> Option<Duration> {
    Duration::try_from_secs_f64(amount.trim().parse::<f64>().ok()? * unit_in_seconds).ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn total_pause(status: u16, body: &str) -> Option<Duration> {
        let response = ErrorResponse::parse(status, body).unwrap();
        let pauses = (0..RETRIES).map(|retries| response.pause(&HeaderMap::new(), retries));
        pauses.sum()
    }

    #[test]
    fn a_rate_limit_that_names_no_pause_is_outlasted() {
        let minute = Some(Duration::from_secs(60));
        assert!(total_pause(429, "slow down") > minute);
        assert!(total_pause(200, r#"{"error":{"code":429}}"#) > minute);
        assert!(total_pause(200, r#"{"error":{"code":"429"}}"#) > minute);
        assert_eq!(total_pause(503, "busy"), Some(Duration::from_millis(3500)));
    }

    #[test]
    fn only_the_error_decides_whether_to_ask_again() {
        assert_eq!(total_pause(200, r#"{"error":{"code":402}}"#), None);
        assert_eq!(total_pause(200, r#"{"error":{"code":1301}}"#), None);
        assert_eq!(total_pause(400, r#"{"error":{"code":500}}"#), None);
        let partial = r#"{"choices":[{"message":{"content":"usage limit"},"error":{"code":502}}]}"#;
        assert!(total_pause(200, partial).is_some());
        assert!(
            ErrorResponse::parse(200, r#"{"error":null,"choices":[{"error":null}]}"#).is_none()
        );
    }
}
