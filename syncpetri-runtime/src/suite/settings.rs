//! The environment variables that steer exploration.

use std::time::Duration;

use syncpetri_suite::EngineName;
use syncpetri_suite::env;

/// How much a suite explores, in all its parts together.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Budget {
    /// This multiple of the suite's default.
    Times(f64),
    Scenarios(usize),
    Time(Duration),
}

impl Budget {
    pub(super) fn from_env() -> Self {
        let forms = "a number of scenarios (5000), a multiple of the default (10x) or a time (90s, 20m, 2h)";
        read(env::BUDGET, forms, Self::parse).unwrap_or(Self::Times(1.0))
    }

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

pub(super) fn engine() -> Option<EngineName> {
    read(env::ENGINE, EngineName::CHOICES, |name| name.parse().ok())
}

pub(super) fn seed() -> u64 {
    read(env::SEED, "a whole number", |text| text.parse().ok()).unwrap_or(0)
}

/// An unset or empty variable gives none. A wrong one fails the test, so it cannot pass unnoticed.
fn read<T>(name: &str, forms: &str, parse: impl FnOnce(&str) -> Option<T>) -> Option<T> {
    let value = std::env::var_os(name)?;
    let text = value.to_string_lossy();
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    Some(
        parse(&text.to_lowercase())
            .unwrap_or_else(|| panic!("{name} is `{text}`, but must be {forms}")),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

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
