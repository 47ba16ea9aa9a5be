//! The `steps` engine: every order of a race's calls and polls, on one thread.
//!
//! It can run only an interpreted scenario, whose tasks need no stacks. In the twin, that thread
//! is a task of the machine, for its fresh state, its virtual time, its threads and its checks.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use syncpetri_synthesis::Settings;
use syncpetri_synthesis::shaping::Variant;
use syncpetri_worker::Machine;

use super::{Abilities, Engine, Explored, preempt};
use crate::interpret::Schedule;
use crate::record::{Inline, lock};
use crate::report::Granularity;
use crate::trial::{Tally, Trial};

pub(super) struct Steps;

impl Engine for Steps {
    fn abilities(&self) -> Abilities {
        Abilities {
            can_block: false,
            runs_sequences: true,
            chooses_reentrant_calls: true,
            is_systematic: true,
            scenarios: 16_000,
            drawn_limit: 400,
            named_limit: 20_000,
            synthesis: Settings::between_calls,
        }
    }

    fn granularity(&self, _: &Trial) -> Granularity {
        Granularity::Steps
    }

    fn explore(
        &self,
        trial: &Trial,
        tally: &Arc<Mutex<Tally>>,
        mut machine: Option<&mut Machine>,
    ) -> Explored {
        trial.in_variants(tally, |variant| {
            lock(tally).report.variants += 1;
            Ok(match &mut machine {
                Some(machine) => preempt::step_through(machine, trial, tally, variant),
                None => step_through(trial, tally, variant),
            })
        })
    }
}

fn step_through(trial: &Trial, tally: &Mutex<Tally>, variant: Variant) -> ControlFlow<()> {
    let plan = trial.plan(Variant::default());
    let mut schedule = Schedule::first(variant);
    for _ in 0..trial.limit {
        trial.execute(tally, &plan, Inline::here(), Some(&mut schedule))?;
        if !schedule.advance() {
            return ControlFlow::Continue(());
        }
    }
    ControlFlow::Break(())
}
