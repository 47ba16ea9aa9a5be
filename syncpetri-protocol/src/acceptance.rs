//! The findings of a test function that its user knows of.

use crate::{Verdict, wire};

/// An entry of `syncpetri.toml` that applies to the test at hand.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Acceptance {
    /// A part of the path at which a panic begins or a race has an access, with or without a line.
    pub place: Option<String>,
    /// A part of the finding's summary.
    pub finding: Option<String>,
    /// Why it is accepted.
    pub reason: String,
}

wire!(struct Acceptance { place, finding, reason });

/// The findings that one [`Acceptance`] has covered.
#[derive(Debug)]
pub struct Accepted {
    /// That of the first.
    pub summary: String,
    /// Why they are accepted.
    pub reason: String,
}

wire!(struct Accepted { summary, reason });

impl Acceptance {
    /// Whether it covers a finding that has these places, each as `file:line` or `file:line:column`.
    pub fn covers(&self, verdict: Verdict, summary: &str, places: &[String]) -> bool {
        let is_there = |wanted: &String| places.iter().any(|place| names(wanted, place));
        verdict == Verdict::SemanticFailure
            && self
                .finding
                .as_ref()
                .is_none_or(|text| summary.contains(text))
            && self.place.as_ref().is_none_or(is_there)
    }
}

/// A report prints a line as `./src/lib.rs:8:5`, but a panic gives its own as `src/lib.rs:8`. Either
/// spelling names the panic's place.
fn names(wanted: &str, place: &str) -> bool {
    if without_column(place) != place {
        return is_part_of(wanted, place);
    }
    // Only the files of the workspace have relative paths.
    let own = wanted
        .strip_prefix("./")
        .filter(|_| !place.starts_with('/'));
    is_part_of(without_column(own.unwrap_or(wanted)), place)
}

fn without_column(place: &str) -> &str {
    match place.rsplit_once(':') {
        Some((line, _)) if line.contains(':') => line,
        _ => place,
    }
}

/// True if `part` is whole names of the path, where a package's folder may lack its version.
fn is_part_of(part: &str, place: &str) -> bool {
    let part = part.trim_end_matches('/');
    place.match_indices(part).any(|(start, _)| {
        let (before, after) = (&place[..start], &place[start + part.len()..]);
        let is_version = |rest: &str| rest.starts_with(|c: char| c.is_ascii_digit());
        (before.is_empty() || before.ends_with('/'))
            && (after.is_empty()
                || after.starts_with(['/', ':'])
                || after.strip_prefix('-').is_some_and(is_version))
    })
}

#[cfg(test)]
mod tests {
    use super::{is_part_of, names};

    #[test]
    fn a_panic_is_named_as_a_report_prints_its_line() {
        for wanted in ["./tests/a.rs:8:5", "./tests/a.rs:8", "tests/a.rs:8:5"] {
            assert!(names(wanted, "tests/a.rs:8"), "{wanted}");
            assert!(names(wanted, "member/tests/a.rs:8"), "{wanted}");
            assert!(!names(wanted, "tests/a.rs:80"), "{wanted}");
        }
        assert!(!names("./src/a.rs:8", "/registry/ring-1.0.0/src/a.rs:8"));
        assert!(!names("./src/a.rs:8", "ring-1.0.0/src/a.rs:8:5"));
        assert!(!names("./src/a.rs:8:5", "./src/a.rs:8:9"));
    }

    #[test]
    fn a_place_is_made_of_whole_names() {
        let place = "ring-buffer-1.2.0/src/lib.rs:120:9";
        for part in [
            "ring-buffer",
            "ring-buffer-1.2.0/",
            "src/lib.rs",
            "lib.rs:120",
            place,
        ] {
            assert!(is_part_of(part, place), "{part}");
        }
        for part in ["ring", "buffer", "b.rs", "lib.rs:12", "ring-buffer-1.2"] {
            assert!(!is_part_of(part, place), "{part}");
        }
    }
}
