//! What a panic carries.

use std::any::Any;

/// What stands for the message of a panic whose payload is no text.
pub const NO_MESSAGE: &str = "a panic without a message";

/// The text of a panic's payload.
pub fn panic_message(payload: &(dyn Any + Send)) -> &str {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    let text = payload.downcast_ref::<&str>().copied().or_else(owned);
    text.unwrap_or(NO_MESSAGE)
}
