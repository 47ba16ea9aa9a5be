//! Each suite in `tests` is named after the one with a net that it stands in for.
