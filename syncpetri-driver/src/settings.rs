//! The environment variables that steer a run.

use std::path::PathBuf;
use std::sync::Once;
use std::time::Duration;

use syncpetri_protocol::{EngineName, Limits, emulator, env};

use crate::{fail, terminal};

const DEFAULT_LIMITS: Limits = Limits {
    timeout: Duration::from_secs(10),
    memory: 2 << 30,
    // A busy machine does hold a thread up for this long. Most tests that sleep to let another
    // thread finish sleep for longer.
    hold_up: Duration::from_millis(25),
};

/// A variable this few edits away from one of ours is taken for a slip.
const SLIP: usize = 2;

/// Whether to build the twin.
pub(crate) enum Twin {
    Off,
    /// In this folder, or in the usual one.
    In(Option<PathBuf>),
}

/// How much a suite explores, in all its parts together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Budget {
    /// This multiple of the suite's default.
    Times(f64),
    /// This many scenarios, or schedules of a test function.
    Scenarios(usize),
    /// As many as fit in this time.
    Time(Duration),
}

impl Budget {
    fn parse(text: &str) -> Option<Self> {
        let (number, unit) = text.split_at(text.find(char::is_alphabetic).unwrap_or(text.len()));
        let number = number.trim().replace('_', "");
        let amount = number.parse().ok().filter(|amount: &f64| *amount > 0.0)?;
        let time = |seconds: f64| {
            Duration::try_from_secs_f64(amount * seconds)
                .ok()
                .map(Self::Time)
        };
        match unit {
            "" => number.parse().ok().map(Self::Scenarios),
            "x" => Some(Self::Times(amount)),
            "s" => time(1.0),
            "m" => time(60.0),
            "h" => time(3600.0),
            _ => None,
        }
    }
}

/// The variable is one budget, or a list such as `2x, preempt=0.5x`.
pub fn budget(engine: EngineName) -> Budget {
    let forms = "a number of scenarios (5000), a multiple of the default (10x) or a time (90s, 20m, 2h), \
                 or a list of them for single engines (2x, preempt=0.5x)";
    read(env::BUDGET, forms, |list| budget_in(list, engine)).unwrap_or(Budget::Times(1.0))
}

fn budget_in(list: &str, engine: EngineName) -> Option<Budget> {
    let mut own = None;
    let mut common = None;
    for item in list.split(',') {
        match item.split_once('=') {
            Some((name, budget)) => {
                let budget = Budget::parse(budget.trim())?;
                own = own.or((name.parse::<EngineName>().ok()? == engine).then_some(budget));
            }
            // `5,000` is no list.
            None if common.is_some() => return None,
            None => common = Some(Budget::parse(item.trim())?),
        }
    }
    Some(own.or(common).unwrap_or(Budget::Times(1.0)))
}

/// How far an execution may go.
pub fn limits() -> Limits {
    let time = |text: &str| match Budget::parse(text)? {
        Budget::Time(time) => Some(time),
        Budget::Scenarios(seconds) => Some(Duration::from_secs(seconds as u64)),
        Budget::Times(_) => None,
    };
    Limits {
        timeout: read(env::TIMEOUT, "a time (30s, 5m)", time)
            .unwrap_or_else(|| emulator::scale_limit(DEFAULT_LIMITS.timeout)),
        memory: read(env::MEMORY, "a size (500M, 8G)", size).unwrap_or(DEFAULT_LIMITS.memory),
        hold_up: read(env::HOLD_UP, "a time (100ms, 2s) or 0", delay)
            .unwrap_or(DEFAULT_LIMITS.hold_up),
    }
}

fn delay(text: &str) -> Option<Duration> {
    let (number, unit) = match text.strip_suffix("ms") {
        Some(number) => (number, 1e-3),
        None => (
            text.strip_suffix('s').or((text == "0").then_some(text))?,
            1.0,
        ),
    };
    Duration::try_from_secs_f64(number.trim().replace('_', "").parse::<f64>().ok()? * unit).ok()
}

fn size(text: &str) -> Option<usize> {
    let text = text.trim_end_matches(['b', 'i']);
    let (number, shift) = match text.strip_suffix('g') {
        Some(number) => (number, 30),
        None => (text.strip_suffix('m')?, 20),
    };
    let bytes = number.trim().parse::<f64>().ok()? * (1_u64 << shift) as f64;
    (bytes >= 1.0).then_some(bytes as usize)
}

pub(crate) fn twin() -> Twin {
    let value = std::env::var_os(env::TWIN).filter(|value| !value.is_empty());
    match value.map(PathBuf::from) {
        Some(word) if word.as_os_str().eq_ignore_ascii_case("off") => Twin::Off,
        // Tests run in their package's folder, which must not be written to.
        Some(folder) if folder.is_relative() => fail(format!(
            "{} is `{}`, but must be `off` or an absolute path",
            env::TWIN,
            folder.display()
        )),
        folder => Twin::In(folder),
    }
}

/// Whether a test stops at its first finding.
pub fn fail_fast() -> bool {
    flag(env::FAIL_FAST)
}

/// Gives the text of the failure of a test that would check less for this reason, unless that is allowed.
pub(crate) fn refuse_unchecked(why: &str) -> Result<(), String> {
    if flag(env::ALLOW_UNCHECKED) {
        return Ok(());
    }
    let variable = env::ALLOW_UNCHECKED;
    Err(format!(
        "this test would check less than it should: {why}\nto run it so, set {variable}=1"
    ))
}

fn flag(name: &str) -> bool {
    let truth = |text: &str| match text {
        "1" | "true" => Some(true),
        "0" | "false" => Some(false),
        _ => None,
    };
    read(name, "`1` or `0`", truth).unwrap_or(false)
}

/// Fails the test for a misspelt variable. Any other that is unknown may be the user's own, and is only named.
pub fn check_names() {
    static NAME_UNKNOWN: Once = Once::new();
    let mut unknown = Vec::new();
    for (name, _) in std::env::vars_os() {
        let name = name.to_string_lossy();
        if !name.starts_with("SYNCPETRI_") || env::ALL.contains(&&*name) {
            continue;
        }
        let edits = |known: &str| strsim::damerau_levenshtein(&name.to_uppercase(), known);
        let nearest = env::ALL.iter().min_by_key(|known| edits(known));
        let nearest = nearest.expect("there are variables");
        let text = format!("{name} is not a setting; did you mean {nearest}?");
        if edits(nearest) <= SLIP {
            fail(text);
        }
        unknown.push(text);
    }
    NAME_UNKNOWN.call_once(|| unknown.iter().for_each(|text| terminal::note(text)));
}

/// The one engine to use, if one is chosen.
pub fn engine() -> Option<EngineName> {
    read(env::ENGINE, EngineName::CHOICES, |name| name.parse().ok())
}

/// Decides what is explored.
pub fn seed() -> u64 {
    read(env::SEED, "a whole number", |text| text.parse().ok()).unwrap_or(0)
}

/// An unset or empty variable gives none. A wrong one fails the test, so it cannot pass unnoticed.
fn read<T>(name: &str, forms: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let value = std::env::var_os(name)?;
    let text = value.to_string_lossy();
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    Some(
        parse(&text.to_lowercase())
            .unwrap_or_else(|| fail(format!("{name} is `{text}`, but must be {forms}"))),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_engine_may_have_a_budget_of_its_own() {
        let budget = |list| budget_in(list, EngineName::Preempt);
        assert_eq!(budget("2x, preempt = 80"), Some(Budget::Scenarios(80)));
        assert_eq!(budget("steps=80,2x"), Some(Budget::Times(2.0)));
        assert_eq!(budget("steps=80"), Some(Budget::Times(1.0)));
        assert_eq!(
            (budget("5,000"), budget("5,100"), budget("step=80")),
            (None, None, None)
        );
    }

    #[test]
    fn delays() {
        let milliseconds = |text| delay(text).map(|time| time.as_millis());
        let texts = ["0", "0ms", "100 ms", "1.5s", "100", "-1s"];
        assert_eq!(
            texts.map(milliseconds),
            [Some(0), Some(0), Some(100), Some(1_500), None, None]
        );
    }

    #[test]
    fn sizes() {
        assert_eq!(
            ["500m", "1.5 gib", "500", "0m"].map(size),
            [Some(500 << 20), Some(3 << 29), None, None]
        );
    }

    #[test]
    fn budgets() {
        assert_eq!(Budget::parse("5_000"), Some(Budget::Scenarios(5000)));
        assert_eq!(Budget::parse("0.5x"), Some(Budget::Times(0.5)));
        assert_eq!(
            Budget::parse("20 m"),
            Some(Budget::Time(Duration::from_secs(1200)))
        );
        for wrong in ["0", "0x", "-1", "1.5", "x", "10 days", "1e3"] {
            assert_eq!(Budget::parse(wrong), None, "{wrong}");
        }
    }
}
