//! Records what the oracle must know of time, in a scenario with a call that may give up.

use std::time::Duration;

use syncpetri_model::scenario::{MAX_TASKS, Task};

use super::Session;
use crate::record::Thread;
use crate::record::log::{Mark, Record};

#[derive(Default)]
pub(super) struct Timing {
    /// For each such call, the event that started it and the earliest time to give up.
    deadlines: Vec<(Mark, Duration)>,
    /// The clock's count of sleeps when it was last read.
    sleeps: Option<[u64; MAX_TASKS]>,
}

impl Session {
    /// The event `mark` is about to begin.
    pub(super) fn start_timer(&self, mark: Mark) {
        let net = self.plan.model.net();
        let scenario = &self.plan.scenario;
        let Some(event) = mark.event(scenario) else {
            return;
        };
        let (started_by, op, args) = scenario.call_of(event);
        if let Some(time_limit) = net.ops[op].patience(args).filter(|_| started_by == event) {
            let now = self.scheduler.now();
            let timing = &mut self.state().timing;
            timing.deadlines.push((mark, now.time + time_limit));
            timing.sleeps.get_or_insert(now.sleeps);
        }
    }

    /// `task` is about to leave the library.
    pub(super) fn check_timers(&self, task: Task) {
        let now = self.scheduler.now();
        let scenario = &self.plan.scenario;
        let mut state = self.state();
        let before = state
            .timing
            .sleeps
            .replace(now.sleeps)
            .unwrap_or(now.sleeps);
        for sleeper in (0..=MAX_TASKS as u8).map(Task) {
            let thread = Thread::of(sleeper).0;
            if state.tasks[sleeper.index()].is_inside && before[thread] != now.sleeps[thread] {
                state.record(Record::Slept(sleeper));
            }
        }
        let event = state.tasks[task.index()]
            .current
            .and_then(|mark| mark.event(scenario));
        let call = event.map(|event| Mark::of(scenario.call_of(event).0));
        let has_passed = |(mark, at): &(Mark, Duration)| Some(*mark) == call && *at <= now.time;
        if state.timing.deadlines.iter().any(has_passed) {
            state.record(Record::TimeLimitReached(task));
        }
    }
}
