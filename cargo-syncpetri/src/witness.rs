//! Finds the scenario in the input of `pin`, which may be a whole failure report.
//!
//! A report quotes the library's panic messages, and one of those could contain text that looks
//! like a scenario. Quoted text is always indented. So the witness is the scenario that starts at
//! the report's left margin, preferably one that is followed by the replay command.

use syncpetri_suite::env;
use syncpetri_syntax::ScenarioSyntax;

const VERDICTS: [&str; 3] = ["SemanticFailure", "ConcretizationError", "Inconclusive"];
const FAMILIES: [&str; 4] = ["", "legal", "near_legal", "concurrent"];

/// A stretch of text that parses as a scenario.
struct Candidate<'a> {
    /// What precedes it on its line.
    prefix: &'a str,
    text: &'a str,
    /// The next line that is not empty.
    next_line: &'a str,
}

/// The first witness, if `input` is a report. Otherwise, the first scenario in it.
pub fn find(input: &str) -> Option<&str> {
    let input = input.trim_start_matches('\u{feff}');
    let starts = input.match_indices("scenario");
    let mut candidates = starts.filter_map(|(start, _)| Candidate::at(input, start));
    let is_headline = |line: &&str| {
        VERDICTS
            .iter()
            .any(|verdict| line.trim_start().starts_with(verdict))
    };
    // The margin is the indent of the headline. It need not be 0, since nextest indents a test's
    // output.
    let Some(margin) = input.lines().filter(is_headline).map(indent).min() else {
        return candidates.next().map(|candidate| candidate.text);
    };
    candidates
        .filter(|candidate| {
            FAMILIES.contains(&candidate.prefix.trim()) && indent(candidate.prefix) <= margin
        })
        .min_by_key(|candidate| {
            !(candidate.next_line.starts_with("replay: ")
                && candidate.next_line.contains(env::REPLAY))
        })
        .map(|candidate| candidate.text)
}

impl<'a> Candidate<'a> {
    fn at(input: &'a str, start: usize) -> Option<Self> {
        let (before, rest) = input.split_at(start);
        let mut depth = 0_usize;
        let end = rest.find(|c| {
            match c {
                '{' => depth += 1,
                '}' => depth = depth.saturating_sub(1),
                _ => {}
            }
            c == '}' && depth == 0
        })?;
        let (text, after) = rest.split_at(end + 1);
        syn::parse_str::<ScenarioSyntax>(text).ok()?;
        Some(Self {
            prefix: before.rsplit('\n').next().unwrap_or_default(),
            next_line: after.trim_start().lines().next().unwrap_or_default(),
            text,
        })
    }
}

fn indent(line: &str) -> usize {
    line.len() - line.trim_start().len()
}

#[cfg(test)]
mod tests {
    use super::find;

    const WITNESS: &str = "scenario witness { bump(c); }";

    fn report(message: &str) -> String {
        format!(
            "SemanticFailure: `1: bump(c)` panicked: {message}\n\n{WITNESS}\n\nreplay: SYNCPETRI_REPLAY='…' cargo test\n"
        )
    }

    #[test]
    fn text_in_a_panic_message_is_not_the_witness() {
        for message in [
            "scenario evil { get(c); }",
            "x\nscenario evil { get(c); }\nreplay: echo hi",
            "x\n    SemanticFailure\n    scenario evil { get(c); }\n    replay: SYNCPETRI_REPLAY=",
        ] {
            assert_eq!(find(&report(message)), Some(WITNESS), "{message}");
            let indented = format!("\n{}", report(message)).replace('\n', "\r\n    ");
            assert_eq!(find(&indented), Some(WITNESS), "{message}");
        }
    }

    #[test]
    fn a_report_that_is_cut_off_has_no_witness() {
        let report = report("x\n    scenario evil { get(c); }");
        assert_eq!(find(report.split_once(WITNESS).unwrap().0), None);
    }

    #[test]
    fn a_scenario_needs_no_report_around_it() {
        assert_eq!(find(&format!("  scenario! {{ {WITNESS} }}")), Some(WITNESS));
    }
}
