//! The suites are in `tests/`, one for each primitive of `tokio::sync`.
//!
//! Where tokio does less than its docs say, a suite extends the stock net by just that, so that it
//! can look for other faults. This crate's own tests show each such finding against the stock net.

#[cfg(test)]
mod findings;
