//! Schedules, and the sleep sets that keep one from repeating another.

use std::sync::Arc;

use smallvec::SmallVec;

use crate::choice::{Chooser, Decision, Question, Trace};
use crate::step::{Footprint, Mode, Role, Step};

/// A set of more footprints than this stands for everything, which only ends a sleep early.
const MAX_FOOTPRINTS: usize = 48;

/// The decisions, by number, that do not take the default. After those, it chooses no thread that sleeps.
#[derive(Clone, Debug, Default)]
pub(super) struct Schedule {
    /// In the order of their numbers.
    deviations: SmallVec<[(u32, u16); 8]>,
    next: usize,
    /// How many decisions it fixes, whether they deviate or not.
    fixed: usize,
    pub(super) sleepers: SleepSet,
}

/// Threads whose next turn has been tried earlier on. To run one gives nothing new, until a step conflicts with that turn.
#[derive(Clone, Debug, Default)]
pub(super) struct SleepSet(Vec<Sleeper>);

#[derive(Clone, Debug)]
struct Sleeper {
    thread: u16,
    /// The decision at which another thread was chosen in its place.
    decision: u32,
    footprints: Arc<Footprints>,
    /// No step from that decision up to this one conflicts.
    checked: u32,
    /// Whether that one does.
    is_woken: bool,
}

/// All that a turn has touched, in any of the executions that had it.
#[derive(Clone, Debug, Default)]
pub(super) struct Footprints(SmallVec<[Footprint; 4]>);

impl Footprints {
    pub(super) fn add(&mut self, steps: &[Step]) {
        for step in steps.iter().filter(|step| step.touches()) {
            if self.0.len() == MAX_FOOTPRINTS {
                return self.0[0] = Footprint::EVERYTHING;
            }
            let mut footprint = step.footprint;
            // After other counts, this one may be the one that reaches zero.
            if footprint.mode == Mode::Count && step.role == Role::Access {
                footprint.mode = Mode::Write;
            }
            if !self.0.contains(&footprint) {
                self.0.push(footprint);
            }
        }
    }

    #[inline]
    fn conflict_with(&self, step: &Step) -> bool {
        step.role == Role::Barrier
            || step.touches()
                && self
                    .0
                    .iter()
                    .any(|footprint| footprint.conflicts(step.footprint))
    }
}

impl SleepSet {
    /// `thread` sleeps from the decision with this number, which so many steps come before.
    pub(super) fn add(
        &mut self,
        thread: u16,
        (decision, steps): (u32, u32),
        footprints: &Arc<Footprints>,
    ) {
        self.0.push(Sleeper {
            thread,
            decision,
            footprints: Arc::clone(footprints),
            checked: steps,
            is_woken: false,
        });
    }

    /// Whether it sleeps once so many decisions and so many steps of the trace have been made.
    pub(super) fn has(
        &mut self,
        thread: u16,
        trace: &Trace,
        (decisions, steps): (u32, u32),
    ) -> bool {
        self.0.iter_mut().any(|sleeper| {
            if sleeper.thread != thread || sleeper.decision >= decisions {
                return false;
            }
            while !sleeper.is_woken && sleeper.checked < steps {
                sleeper.is_woken = sleeper
                    .footprints
                    .conflict_with(&trace.steps[sleeper.checked as usize]);
                sleeper.checked += u32::from(!sleeper.is_woken);
            }
            sleeper.checked >= steps
        })
    }
}

impl Schedule {
    /// The one that repeats this execution.
    pub(super) fn of(trace: &Trace) -> Self {
        let mut schedule = Self::default();
        for (number, choice) in (0..).zip(&trace.choices) {
            schedule.fix(number, choice.chosen, choice.offer.default);
        }
        schedule
    }

    /// The decisions must be fixed in order. Those that are left out take their default.
    pub(super) fn fix(&mut self, number: u32, chosen: u16, default: u16) {
        self.fixed = number as usize + 1;
        if chosen != default {
            self.deviate(number, chosen);
        }
    }

    pub(super) fn deviate(&mut self, number: u32, chosen: u16) {
        self.deviations.push((number, chosen));
    }
}

impl Chooser for Schedule {
    #[inline]
    fn choose(&mut self, decision: Decision<'_>) -> u16 {
        let Decision {
            number,
            options,
            trace,
            ..
        } = decision;
        match (self.deviations.get(self.next), decision.question) {
            (Some((at, chosen)), _) if *at as usize == number => {
                self.next += 1;
                *chosen
            }
            (_, Question::Next { free, .. }) if number >= self.fixed => {
                let now = (number as u32, trace.steps.len() as u32);
                let mut free = options[..free.into()].iter().copied();
                let awake = free.find(|thread| !self.sleepers.has(*thread, trace, now));
                awake.unwrap_or(options[0])
            }
            _ => options[0],
        }
    }
}
