//! What to synthesise, and how much of it.

use std::collections::BTreeSet;

use syncpetri_model::OpId;

/// Everything that decides which scenarios are drawn. Start from a preset.
#[derive(Clone, Debug, PartialEq)]
pub struct Settings {
    /// The same seed gives the same scenarios on every platform.
    pub seed: u64,
    /// The calls and probes to use, if not all. Drops are always available.
    pub available: Option<BTreeSet<OpId>>,
    /// How large scenarios get.
    pub limits: Limits,
    /// The share of each family in [`next_mixed`](super::Synthesizer::next_mixed).
    pub mix: Mix,
    /// The chance, in percent, that a probe follows an event outside the race.
    pub probe_percent: u32,
    /// The share of races, in percent, that follow a long cycle or a crowd of waiters. Twice as many
    /// start at a boundary that the library has shown.
    pub deep_race_percent: u32,
    /// Whether probes race too. They add synchronisation, which can hide a bug.
    pub probes_in_races: bool,
    /// Whether the engine switches inside calls, without which some races show nothing.
    pub calls_overlap: bool,
}

/// Upper bounds on the size of a scenario.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Limits {
    /// Its events, probes included.
    pub events: usize,
    /// The events of a long repetitive trace. There are none unless this exceeds `events`.
    pub long_events: usize,
    /// The events of a trace that goes to a bound which no long trace reaches. With 0 there are none.
    pub far_events: usize,
    /// The futures alive at once, except in a long trace.
    pub futures: usize,
    /// The tasks of a race. It has at least two, and at most [`MAX_TASKS`](syncpetri_model::scenario::MAX_TASKS).
    pub tasks: usize,
    /// The events of a race, in all tasks together. It has at least two.
    pub race_events: usize,
    /// The same, for a race in which a task must give back what it takes, or undoes its own calls.
    pub long_race_events: usize,
}

/// Relative shares of the families.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Mix {
    /// Legal traces, which aim for deep states.
    pub legal: u8,
    /// Legal traces that are built around blocking calls. There are none unless one is available.
    pub blocking: u8,
    /// Traces that break one precondition.
    pub near_legal: u8,
    /// Races.
    pub concurrent: u8,
}

impl Settings {
    /// For exploration on an engine that switches tasks between calls.
    pub fn between_calls(seed: u64) -> Self {
        Self {
            seed,
            available: None,
            limits: Limits {
                events: 40,
                long_events: 1000,
                // The most that a written scenario may have, so that a witness can be replayed.
                far_events: 10_000,
                futures: 4,
                tasks: 4,
                race_events: 6,
                long_race_events: 7,
            },
            mix: Mix {
                legal: 5,
                blocking: 0,
                near_legal: 2,
                concurrent: 3,
            },
            probe_percent: 45,
            deep_race_percent: 0,
            probes_in_races: false,
            calls_overlap: false,
        }
    }

    /// For exploration on an engine that switches inside calls: races of only two or three calls.
    pub fn inside_calls(seed: u64) -> Self {
        Self {
            limits: Limits {
                events: 20,
                long_events: 0,
                far_events: 0,
                futures: 3,
                tasks: 3,
                race_events: 3,
                long_race_events: 6,
            },
            mix: Mix {
                legal: 3,
                blocking: 0,
                near_legal: 1,
                concurrent: 4,
            },
            // Every schedule runs the prefix again.
            probe_percent: 15,
            calls_overlap: true,
            ..Self::between_calls(seed)
        }
    }

    /// For exploration of unmodified code at its atomic operations. Other engines cover calls in
    /// sequence, bar those that block. A probe is as likely as any call to read a torn state.
    pub fn at_atomics(seed: u64) -> Self {
        let inside_calls = Self::inside_calls(seed);
        Self {
            limits: Limits {
                long_events: 1000,
                race_events: 4,
                long_race_events: 7,
                ..inside_calls.limits
            },
            mix: Mix {
                legal: 1,
                blocking: 5,
                near_legal: 0,
                concurrent: 19,
            },
            deep_race_percent: 2,
            probes_in_races: true,
            ..inside_calls
        }
    }

    pub(crate) fn has_long_traces(&self) -> bool {
        self.limits.long_events > self.limits.events
    }

    /// For scenarios that people read.
    pub fn short(seed: u64) -> Self {
        Self {
            limits: Limits {
                events: 12,
                long_events: 0,
                far_events: 0,
                futures: 2,
                tasks: 3,
                race_events: 4,
                long_race_events: 4,
            },
            probe_percent: 0,
            ..Self::between_calls(seed)
        }
    }
}
