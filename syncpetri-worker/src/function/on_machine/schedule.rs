//! The value of `SYNCPETRI_SCHEDULE`: the machine's token, and the limit on hold-ups that it was made under.

use std::time::Duration;

use syncpetri_machine::search::Token;
use syncpetri_protocol::env::SCHEDULE;

pub(super) fn write(token: &Token, hold_up: Duration) -> Box<str> {
    format!("{:x}:{token}", hold_up.as_micros()).into()
}

pub(super) fn parse(text: &str) -> Result<(Token, Duration), String> {
    let parts = text.trim().split_once(':').and_then(|(hold_up, token)| {
        Some((
            token.parse().ok()?,
            Duration::from_micros(u64::from_str_radix(hold_up, 16).ok()?),
        ))
    });
    parts.ok_or_else(|| {
        format!("{SCHEDULE} is `{text}`, but must be what a failure's `replay` line has")
    })
}
