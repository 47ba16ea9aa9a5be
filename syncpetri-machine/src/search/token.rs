//! One execution as a short word, which replays it in another process of the same program.

use std::fmt;
use std::str::FromStr;

use super::replay::{Replay, Strategy};
use super::schedule::Schedule;
use crate::config::Config;
use crate::outcome::Outcome;

/// So much of the digest of an execution's decisions is kept, to tell when the program has changed.
const CHECK: u64 = 0xffff;

/// The choices of one execution. It is written as hexadecimal numbers between dots.
#[derive(Clone, Debug, PartialEq)]
pub struct Token {
    check: u64,
    reuses_blocks: bool,
    seed: u64,
    /// The decisions that do not take their default, by number.
    deviations: Vec<(u32, u16)>,
}

/// A text that is no [`Token`].
#[derive(Debug)]
pub struct BadToken;

impl Token {
    /// That of an execution which has run from this replay. Its configuration must omit no rare event.
    pub fn of(outcome: &Outcome, replay: &Replay) -> Self {
        let choices = (0..).zip(&outcome.trace.choices);
        let deviations = choices.filter(|(_, choice)| choice.chosen != choice.offer.default);
        Self {
            check: outcome.trace.digest() & CHECK,
            reuses_blocks: replay.config.reuses_blocks,
            seed: if outcome.counts.draws > 0 {
                replay.config.seed
            } else {
                0
            },
            deviations: deviations
                .map(|(number, choice)| (number, choice.chosen))
                .collect(),
        }
    }

    /// The execution, for a program that otherwise has this configuration.
    pub fn replay(&self, config: Config) -> Replay {
        let mut schedule = Schedule::default();
        self.deviations
            .iter()
            .for_each(|(number, chosen)| schedule.deviate(*number, *chosen));
        Replay {
            strategy: Strategy::Follow(schedule),
            config: Config {
                reuses_blocks: self.reuses_blocks,
                seed: self.seed,
                ..config
            },
        }
    }

    /// Whether that has had the decisions that it had when this was made.
    pub fn matches(&self, outcome: &Outcome) -> bool {
        outcome.trace.digest() & CHECK == self.check
    }
}

impl fmt::Display for Token {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(
            f,
            "{:x}.{:x}",
            self.check << 1 | u64::from(self.reuses_blocks),
            self.seed
        )?;
        let mut last = 0;
        for (number, chosen) in &self.deviations {
            write!(
                f,
                ".{:x}-{chosen:x}",
                number - std::mem::replace(&mut last, *number)
            )?;
        }
        Ok(())
    }
}

impl FromStr for Token {
    type Err = BadToken;

    fn from_str(text: &str) -> Result<Self, BadToken> {
        let number = |text: Option<&str>| u64::from_str_radix(text?, 16).ok();
        let mut parts = text.trim().split('.');
        let (first, seed) = number(parts.next())
            .zip(number(parts.next()))
            .ok_or(BadToken)?;
        let mut last = 0_u32;
        let deviation = |part: &str| {
            let (distance, chosen) = part.split_once('-')?;
            last = last.checked_add(number(Some(distance))?.try_into().ok()?)?;
            Some((last, number(Some(chosen))?.try_into().ok()?))
        };
        Ok(Self {
            check: first >> 1,
            reuses_blocks: first & 1 == 1,
            seed,
            deviations: parts
                .map(deviation)
                .collect::<Option<_>>()
                .ok_or(BadToken)?,
        })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_token_is_read_as_it_was_written() {
        let token = Token {
            check: 0xbeef,
            reuses_blocks: true,
            seed: 77,
            deviations: vec![(0, 1), (300, 17)],
        };
        assert_eq!(token.to_string().parse::<Token>().unwrap(), token);
        for wrong in ["", "12", "1.2.3", "1.2.3-x", "1.2.ffffffff-1.1-1"] {
            assert!(wrong.parse::<Token>().is_err(), "{wrong}");
        }
    }
}
