//! Runs one scenario on one engine.

mod tally;

use std::ops::ControlFlow;
use std::sync::{Arc, Mutex, Weak};

use syncpetri_model::Model;
use syncpetri_model::scenario::{Scenario, Task};
use syncpetri_synthesis::conflict::Conflicts;
use syncpetri_synthesis::shaping::{Variant, shape};

pub(crate) use self::tally::Tally;
use crate::engine::loom::{self, Library};
use crate::engine::threads::Threads;
use crate::engine::{retire_worker, supervise};
use crate::interpret::Schedule;
use crate::interpret::{self, Adapter};
use crate::record::lock;
use crate::record::log::{Crash, Record};
use crate::record::promises::{Destructors, PromiseChecks};
use crate::record::run::Run;
use crate::record::session::{Plan, Session};
use crate::record::{Inline, Scheduler};
use crate::report::{Granularity, Report};

/// The body of a cached scenario.
pub type CachedBody = fn(&Run) -> Option<()>;

/// The code that makes a scenario's calls.
#[derive(Clone)]
pub(crate) enum Body {
    /// With the number of variables that it must pass to `finish`.
    Cached(CachedBody, usize),
    Interpreted(Arc<Adapter>),
}

/// What schedules the tasks. `Steps` can run only an interpreted body.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Engine {
    Steps,
    Loom(Library),
    Preempt(Depth),
    Threads,
}

/// How many preemptions the `preempt` engine tries in every combination.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Depth {
    /// Two.
    Full,
    /// Two in a race of two events, and otherwise one: more races find more than deeper ones do.
    BySize,
}

/// One scenario, ready to run.
#[derive(Clone)]
pub(crate) struct Trial {
    pub(crate) model: Arc<Model>,
    pub(crate) conflicts: Arc<Conflicts>,
    pub(crate) scenario: Arc<Scenario>,
    pub(crate) body: Body,
    pub(crate) engine: Engine,
    /// The most executions of one variant.
    pub(crate) limit: usize,
    pub(crate) checks: PromiseChecks,
}

impl Body {
    pub(crate) fn execute(&self, session: &Arc<Session>, schedule: Option<&mut Schedule>) {
        let run = Run::new(Arc::clone(session), Task::MAIN);
        run.guard(|| match self {
            Self::Cached(body, _) => _ = body(&run),
            Self::Interpreted(adapter) => interpret::execute(adapter, &run, schedule),
        });
        session.close();
    }

    /// Constructs the resource outside loom. A library that is written on loom's primitives refuses.
    pub(crate) fn detect_library(&self, model: &Arc<Model>, scenario: &Arc<Scenario>) -> Library {
        let plan = Plan {
            model: Arc::clone(model),
            scenario: Arc::clone(scenario),
            variant: Variant::default(),
            checks: PromiseChecks::default(),
        };
        let session = Arc::new(Session::rehearsal(Arc::new(plan)));
        let (body, rehearsal) = (self.clone(), Arc::clone(&session));
        // Any other failure will show again in the real run, which can report it.
        let _ = supervise(move || body.execute(&rehearsal, None), || Some(()));
        let refused = session.with_log(|log| {
            log.iter()
                .any(|record| matches!(record, Record::Crash(_, Crash::OutsideLoom)))
        });
        if refused {
            Library::Instrumented
        } else {
            Library::Plain
        }
    }
}

impl Engine {
    /// Whether other tasks go on while one blocks its thread.
    pub(crate) fn can_block(self) -> bool {
        !matches!(self, Self::Steps | Self::Loom(_))
    }

    fn granularity(self, scenario: &Scenario) -> Granularity {
        match self {
            Self::Steps => Granularity::Steps,
            Self::Threads => Granularity::Threads,
            Self::Preempt(depth) => Granularity::Preempt {
                preemptions: depth.preemptions(scenario),
            },
            Self::Loom(library) => {
                let bound = loom::preemption_bound(library);
                bound.map_or(Granularity::LoomCalls, |preemptions| {
                    Granularity::LoomOperations { preemptions }
                })
            }
        }
    }
}

impl Depth {
    pub(crate) fn preemptions(self, scenario: &Scenario) -> usize {
        match self {
            Self::BySize if scenario.race().len() > 2 => 1,
            Self::BySize | Self::Full => 2,
        }
    }
}

impl Trial {
    pub(crate) fn run(&self) -> Report {
        let report = self.run_schedules();
        let unwinding = self.unwinding().filter(|_| report.finding.is_none());
        let failed = unwinding.map(|trial| trial.run_schedules());
        failed.filter(|it| it.finding.is_some()).unwrap_or(report)
    }

    /// The same scenario with destructors that panic, if it drops an `unwind_safe` handle.
    ///
    /// Such a drop is outside the race, so few schedules do, and engines that are for races pass it over.
    fn unwinding(&self) -> Option<Self> {
        let (net, scenario) = (self.model.net(), &self.scenario);
        let is_promised = |event| self.checks.must_survive_unwinding(net, scenario, event);
        let applies = matches!(self.engine, Engine::Steps | Engine::Loom(_))
            && scenario.events.indices().any(is_promised);
        applies.then(|| Self {
            limit: 1,
            checks: PromiseChecks {
                destructors: Destructors::Panic,
                ..self.checks.clone()
            },
            ..self.clone()
        })
    }

    fn run_schedules(&self) -> Report {
        let survivors = match self.body {
            Body::Cached(_, survivors) => Some(survivors),
            Body::Interpreted(_) => None,
        };
        let shared = Arc::new(Mutex::new(Tally::new(
            &self.scenario,
            self.engine.granularity(&self.scenario),
            survivors,
        )));
        let (trial, worker_tally) = (self.clone(), Arc::clone(&shared));
        // A task that is preempted may hold a global lock, on which another test's would seem to deadlock.
        static PREEMPTING: Mutex<()> = Mutex::new(());
        let _alone = matches!(self.engine, Engine::Preempt(_)).then(|| lock(&PREEMPTING));
        let explored = supervise(
            move || trial.run_variants(&worker_tally),
            || lock(&shared).progress(),
        );
        let mut tally = lock(&shared);
        let hung = matches!(explored, Err(Crash::Hang));
        match explored.and_then(|explored| explored) {
            Ok(flow) => {
                tally.report.complete = tally.conclude().is_continue() && flow.is_continue()
            }
            Err(Crash::Hang) if self.engine == Engine::Threads => {
                tally.conclude_with(Crash::Overdue)
            }
            Err(crash) => tally.conclude_with(crash),
        }
        if let Some(finding) = &mut tally.report.finding {
            finding.hung |= hung;
            retire_worker();
        }
        if tally.misjudged_library {
            return Self {
                engine: Engine::Loom(Library::Instrumented),
                ..self.clone()
            }
            .run_schedules();
        }
        tally.report.clone()
    }

    /// Continues if the unshaped variant ran to its end.
    fn run_variants(&self, tally: &Arc<Mutex<Tally>>) -> Result<ControlFlow<()>, Crash> {
        match self.engine {
            Engine::Steps => {
                self.run_shaped(tally, |variant| Ok(self.run_on_steps(tally, variant)))
            }
            Engine::Threads => Ok(self.run_on_threads(tally)),
            Engine::Loom(library) => {
                self.run_shaped(tally, |variant| self.run_on_loom(tally, library, variant))
            }
            #[cfg(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu"))]
            Engine::Preempt(depth) => Ok(crate::engine::preempt::search::run(self, tally, depth)),
            #[cfg(not(all(target_os = "linux", target_arch = "x86_64", target_env = "gnu")))]
            Engine::Preempt(_) => unreachable!("the engine has refused this platform"),
        }
    }

    /// The unshaped variant has every order, so the others run only if it is cut short.
    fn run_shaped(
        &self,
        tally: &Mutex<Tally>,
        run: impl Fn(Variant) -> Result<ControlFlow<()>, Crash>,
    ) -> Result<ControlFlow<()>, Crash> {
        if run(Variant::default())?.is_continue() {
            return Ok(ControlFlow::Continue(()));
        }
        for variant in shape(&self.scenario, &self.conflicts) {
            if lock(tally).conclude().is_break() {
                break;
            }
            let _ = run(variant)?;
        }
        Ok(ControlFlow::Break(()))
    }

    fn run_on_threads(&self, tally: &Mutex<Tally>) -> ControlFlow<()> {
        let plan = self.plan(Variant::default());
        self.start_variant(tally);
        let repeats = if self.scenario.race().is_empty() {
            1
        } else {
            self.limit
        };
        for seed in (0..).take(repeats) {
            let session = Arc::new_cyclic(|session: &Weak<Session>| {
                let session = session.clone();
                let threads = Threads::new(seed, move |crash| {
                    session
                        .upgrade()
                        .inspect(|session| session.note_crash(None, crash));
                });
                Session::new(Arc::clone(&plan), Box::new(threads))
            });
            lock(tally).begin(&session);
            self.body.execute(&session, None);
            lock(tally).conclude()?;
        }
        ControlFlow::Break(())
    }

    fn run_on_loom(
        &self,
        tally: &Arc<Mutex<Tally>>,
        library: Library,
        variant: Variant,
    ) -> Result<ControlFlow<()>, Crash> {
        let (body, shared, plan) = (self.body.clone(), Arc::clone(tally), self.plan(variant));
        let last = self.start_variant(tally);
        loom::explore(
            library,
            self.scenario.events.len(),
            self.limit,
            move |scheduler| execute_once(&body, &shared, &plan, scheduler, None, last),
        )
    }

    fn run_on_steps(&self, tally: &Mutex<Tally>, variant: Variant) -> ControlFlow<()> {
        let (plan, mut schedule) = (self.plan(Variant::default()), Schedule::first(variant));
        let last = self.start_variant(tally);
        loop {
            execute_once(
                &self.body,
                tally,
                &plan,
                Box::new(Inline),
                Some(&mut schedule),
                last,
            )?;
            if !schedule.advance() {
                return ControlFlow::Continue(());
            }
        }
    }

    /// Counts a variant, and gives the number of its last permitted execution.
    pub(crate) fn start_variant(&self, tally: &Mutex<Tally>) -> usize {
        let report = &mut lock(tally).report;
        report.variants += 1;
        report.executions + self.limit
    }

    pub(crate) fn plan(&self, variant: Variant) -> Arc<Plan> {
        Arc::new(Plan {
            model: Arc::clone(&self.model),
            scenario: Arc::clone(&self.scenario),
            variant,
            checks: self.checks.clone(),
        })
    }
}

fn execute_once(
    body: &Body,
    tally: &Mutex<Tally>,
    plan: &Arc<Plan>,
    scheduler: Box<dyn Scheduler>,
    schedule: Option<&mut Schedule>,
    last: usize,
) -> ControlFlow<()> {
    if lock(tally).report.executions >= last {
        return ControlFlow::Break(());
    }
    let session = Arc::new(Session::new(Arc::clone(plan), scheduler));
    lock(tally).begin(&session);
    body.execute(&session, schedule);
    lock(tally).conclude()
}
