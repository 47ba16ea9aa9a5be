//! Runs one scenario on the `preempt` engine, and confirms and shortens a failing schedule.

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex};

use syncpetri_model::scenario::Scenario;
use syncpetri_synthesis::shaping::Variant;

use crate::engine::preempt::{
    self, Bound, Care, Ending, Executed, Picker, Preempt, Schedule, Search,
};
use crate::engine::{Abilities, Engine, Explored};
use crate::record::lock;
use crate::record::log::Crash;
use crate::record::session::{Plan, Session};
use crate::report::{Finding, Granularity};
use crate::trial::Tally;
use crate::trial::{Depth, Trial};
use syncpetri_synthesis::Settings;

/// Beyond the bound, each race gets this many random schedules, with up to this many preemptions.
const RANDOM_SCHEDULES: u64 = 12;
const RANDOM_PREEMPTIONS: u64 = 4;
/// Lazy statics and thread-locals change what the first executions do.
const WARM_UPS: usize = 3;

struct Hunt<'a> {
    trial: &'a Trial,
    tally: &'a Mutex<Tally>,
    plan: Arc<Plan>,
}

/// An execution that the oracle rejects.
struct Failing {
    finding: Finding,
    executed: Executed,
}

impl Depth {
    fn bound(self, scenario: &Scenario) -> Bound {
        let preemptions = self.preemptions(scenario);
        // Between two tasks, it costs little more to interrupt the same one again.
        let one_thread = preemptions == 1 && scenario.tasks().len() == 2;
        Bound {
            preemptions: preemptions + usize::from(one_thread),
            one_thread,
        }
    }
}

impl Engine for Preempt {
    fn abilities(&self) -> Abilities {
        Abilities {
            can_block: true,
            tests_unwinding: false,
            is_systematic: true,
            scenarios: 24_000,
            drawn_limit: 5_000,
            named_limit: 20_000,
            synthesis: Settings::at_atomics,
        }
    }

    fn granularity(&self, trial: &Trial) -> Granularity {
        let preemptions = trial.depth.preemptions(&trial.scenario);
        Granularity::Preempt { preemptions }
    }

    fn explore(&self, trial: &Trial, tally: &Arc<Mutex<Tally>>) -> Explored {
        lock(tally).report.variants += 1;
        let plan = trial.plan(Variant::default());
        let hunt = Hunt { trial, tally, plan };
        let bound = trial.depth.bound(&trial.scenario);
        let verdict = hunt.explore(bound, Care::Quick);
        let verdict = verdict.or_else(|suspect| hunt.confirm(suspect, bound));
        let report = &mut lock(tally).report;
        report.abandoned |= preempt::is_worn_out();
        Ok(verdict.unwrap_or_else(|failing| {
            let mut finding = failing.finding;
            let switches = failing.executed.switches.iter();
            finding.notes.extend(switches.map(ToString::to_string));
            report.finding = Some(finding);
            ControlFlow::Break(())
        }))
    }
}

impl Hunt<'_> {
    /// Runs a failing schedule again without short cuts. If it has left the library in the middle of
    /// a call, that is for another process, which the driver starts with [`Trial::exact_from`].
    fn confirm(
        &self,
        suspect: Box<Failing>,
        bound: Bound,
    ) -> Result<ControlFlow<()>, Box<Failing>> {
        if !suspect.finding.unconfirmed || lock(self.tally).report.abandoned {
            return Err(suspect);
        }
        let searched = self.trial.depth.preemptions(&self.trial.scenario);
        let schedule = self.shortened(suspect.executed.trace.schedule(), searched);
        self.execute(Picker::Follow(schedule), Care::Exact)?;
        // New thread-locals can take other steps to the same failure.
        self.explore(bound, Care::Exact)
    }

    fn explore(&self, bound: Bound, care: Care) -> Result<ControlFlow<()>, Box<Failing>> {
        let (flow, decisions) = self.search(bound, care)?;
        for seed in (0..RANDOM_SCHEDULES).filter(|_| decisions > 0) {
            let changes = 2 + seed % (RANDOM_PREEMPTIONS - 1);
            self.execute(Picker::random(seed, changes as usize, decisions), care)?;
        }
        Ok(flow)
    }

    /// Gives whether it was complete, and how many decisions the default schedule has.
    fn search(&self, bound: Bound, care: Care) -> Result<(ControlFlow<()>, usize), Box<Failing>> {
        let (mut search, mut warm_ups) = (Search::new(bound), 0);
        let (mut flow, mut decisions) = (ControlFlow::Continue(()), None);
        for _ in 0..self.trial.limit {
            let Some(schedule) = search.next() else {
                return Ok((flow, decisions.unwrap_or(0)));
            };
            let trace = self.execute(Picker::Follow(schedule.clone()), care)?.trace;
            decisions.get_or_insert(trace.decisions());
            if trace.follows(&schedule) {
                search.branch(&schedule, &trace);
            } else if warm_ups < WARM_UPS {
                (search, decisions, warm_ups) = (Search::new(bound), None, warm_ups + 1);
            } else {
                // The library is not deterministic, so some schedules will be missed.
                search.branch(&schedule, &trace);
                lock(self.tally).report.diverged = true;
                flow = ControlFlow::Break(());
            }
        }
        Ok((ControlFlow::Break(()), decisions.unwrap_or(0)))
    }

    /// A failing schedule with as few preemptions as the limit lets the search find.
    fn shortened(&self, schedule: Schedule, searched: usize) -> Schedule {
        if schedule.preemptions <= searched + 1 {
            return schedule;
        }
        let fewer = Bound {
            preemptions: schedule.preemptions - 1,
            one_thread: false,
        };
        let shorter = self.search(fewer, Care::Quick).err();
        shorter.map_or(schedule, |failing| failing.executed.trace.schedule())
    }

    fn execute(&self, picker: Picker, care: Care) -> Result<Executed, Box<Failing>> {
        let session = Arc::new(Session::new(Arc::clone(&self.plan), Box::new(Preempt)));
        lock(self.tally).begin(&session);
        let executions = lock(self.tally).report.executions;
        let is_exact = self.trial.exact_from.is_some_and(|from| executions >= from);
        let care = if is_exact { Care::Exact } else { care };
        let (body, main) = (self.trial.body.clone(), Arc::clone(&session));
        let executed = preempt::execute(picker, care, Box::new(move || body.execute(&main, None)));
        match &executed.ending {
            Ending::Finished | Ending::Halted(_) => {}
            Ending::Stuck(threads) => session.note_blocked(threads),
            Ending::Spinning => session.note_crash(None, Crash::Spin),
            Ending::Crashed(crash) => session.note_crash(None, crash.clone()),
        }
        let mut tally = lock(self.tally);
        tally.report.preemptible |= executed.trace.could_preempt();
        match tally
            .conclude()
            .break_value()
            .and_then(|()| tally.retract())
        {
            Some(mut finding) => {
                tally.report.abandoned |= !matches!(executed.ending, Ending::Finished);
                finding.unconfirmed = care == Care::Quick;
                Err(Box::new(Failing { finding, executed }))
            }
            None => Ok(executed),
        }
    }
}
