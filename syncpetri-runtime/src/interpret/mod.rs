//! Runs a scenario that is data, through the adapter. It records through the same calls as a
//! cached scenario does, so one oracle judges both.

mod adapter;
mod erased;
mod future;
mod loans;
mod stepwise;
mod store;
#[cfg(test)]
mod tests;
mod thread_safety;
#[cfg(test)]
mod thread_tests;

use std::ops::Range;
use std::pin::Pin;
use std::sync::{Arc, Mutex};
use std::task::{Context, Poll};
use std::thread::ThreadId;

use syncpetri_model::scenario::{Action, Scenario, VarKind};
use syncpetri_model::{EventId, IndexVec, Value, VarId};

pub(crate) use self::adapter::Adapter;
pub use self::adapter::Steps;
pub use self::erased::{Held, Kind, Plain};
pub use self::future::StepFuture;
use self::future::StoredFuture;
pub(crate) use self::stepwise::Schedule;
use self::stepwise::{Tasks, Turn};
pub use self::store::{Args, Produced, Step};
use self::store::{Store, Vars};
use self::thread_safety::this_thread;
pub use self::thread_safety::{Probed, Unproven};
use crate::record::lock;
use crate::record::log::{Exit, Mark, Stop};
use crate::record::panics::refuse;
use crate::record::run::{Call, Job, Polled, Run};
use crate::record::session::{Plan, Session};

/// One execution of a scenario.
struct Interpreter<'a> {
    adapter: &'a Adapter,
    session: &'a Arc<Session>,
    scenario: &'a Scenario,
    store: &'a Store,
    /// The futures, by the event that made them. One is taken out while it is polled.
    futures: Mutex<IndexVec<EventId, Option<Call<BoundFuture<'a>>>>>,
}

/// A future whose handles go to the variables of whichever event polls it.
struct BoundFuture<'a> {
    future: StoredFuture<'a>,
    plan: &'a Plan,
    polled_by: EventId,
}

/// Runs the scenario. Given a `schedule`, the race is stepped through on this thread; otherwise its
/// tasks are threads of the session's engine.
pub(crate) fn execute(adapter: &Adapter, run: &Run, schedule: Option<&mut Schedule>) {
    let scenario = &*run.session.plan.scenario;
    let store = &Store::default();
    let futures = Mutex::new(scenario.events.iter().map(|_| None).collect());
    let interpreter = Interpreter {
        adapter,
        session: &run.session,
        scenario,
        store,
        futures,
    };
    interpreter.run_all(run, schedule);
    if run.session.is_broken() {
        // Dropping the library's values could now hang or abort.
        std::mem::forget(interpreter);
    } else {
        drop(interpreter);
        // A blocking drop may wait for the others. `Replay::check_teardown` counts on this order.
        let net = run.session.plan.model.net();
        store.clear_but(|var| scenario.blocking_drop(net, var).is_some());
        store.clear();
    }
}

impl<'a> Interpreter<'a> {
    fn run_all(&self, run: &Run, schedule: Option<&mut Schedule>) -> Option<()> {
        let race = self.scenario.race();
        self.construct(run)?;
        self.run_range(run, 0..race.start)?;
        match schedule {
            _ if race.is_empty() => {}
            Some(schedule) => stepwise::race(self.session, schedule, self)?,
            None => {
                let main = this_thread();
                let job = |_| -> Job<'_> { Box::new(move |run| self.run_task(run, main)) };
                let jobs = self.scenario.tasks().map(job).collect();
                self.store.during_race(|| run.fork(jobs))?;
            }
        }
        self.run_range(run, race.end..self.scenario.events.len())?;
        self.session.stop(Stop::Finished(0));
        Some(())
    }

    fn construct(&self, run: &Run) -> Option<()> {
        let model = &self.session.plan.model;
        let message = model.net().initial_message.map(|_| Value::Fresh(0));
        let args: Vec<_> = model
            .args()
            .iter()
            .copied()
            .map(Value::Int)
            .chain(message)
            .collect();
        let initial = |_: &Exit| {
            model
                .initial()
                .handles()
                .iter()
                .map(|handle| handle.var)
                .collect()
        };
        run.start(|| {
            drop(self.store.call(
                self.adapter.constructor,
                &args,
                &self.session.messages,
                initial,
            ))
        })
    }

    fn run_task(&self, run: &Run, main: ThreadId) {
        let mut events = self.scenario.events_of(run.task);
        let ran = events.try_for_each(|event| self.run_event(run, event));
        if ran.is_none() && !self.session.is_broken() && this_thread() != main {
            self.drop_confined();
        }
    }

    /// A task that is cut short leaves values behind. This drops those that the main task could not.
    fn drop_confined(&self) {
        let is_confined = |call: &mut Call<BoundFuture<'_>>| {
            call.future_mut()
                .is_some_and(|bound| bound.future.thread_safety.is_confined_here())
        };
        let confined: Vec<_> = lock(&self.futures)
            .iter_mut()
            .filter_map(|slot| slot.take_if(is_confined))
            .collect();
        drop(confined);
        self.store.clear_confined();
    }

    fn run_range(&self, run: &Run, events: Range<usize>) -> Option<()> {
        events
            .map(EventId::new)
            .try_for_each(|event| self.run_event(run, event))
    }

    fn run_event(&self, run: &Run, event: EventId) -> Option<()> {
        if self.is_skipped(event) {
            return Some(());
        }
        let mut turn = self.first_turn(run, event)?;
        while let Turn::Waits(wait) = turn {
            run.await_turn(wait)?;
            turn = self.next_turn(run, event)?;
        }
        Some(())
    }

    fn create(&self, event: EventId) -> BoundFuture<'a> {
        let (_, _, args) = self.scenario.call_of(event);
        let future = self
            .store
            .create(self.step(event), args, &self.session.messages);
        BoundFuture {
            future,
            plan: &self.session.plan,
            polled_by: event,
        }
    }

    fn step(&self, event: EventId) -> Step {
        self.adapter.ops[self.scenario.op_of(event)]
            .unwrap_or_else(|| refuse("the adapter has no step for it"))
    }

    /// Lends out the future that `event` continues, without holding the table.
    fn with_future<T>(
        &self,
        event: EventId,
        use_it: impl FnOnce(&mut Call<BoundFuture<'a>>) -> Option<T>,
    ) -> Option<T> {
        let started_by = self.scenario.call_of(event).0;
        let mut call = self.take_future(started_by)?;
        call.future_mut()?.polled_by = event;
        let result = use_it(&mut call);
        if !call.has_ended() {
            self.put_future(started_by, call);
        }
        result
    }

    fn take_future(&self, started_by: EventId) -> Option<Call<BoundFuture<'a>>> {
        lock(&self.futures)[started_by].take()
    }

    /// The slot is empty, so no future is dropped under the lock.
    fn put_future(&self, started_by: EventId, call: Call<BoundFuture<'a>>) {
        lock(&self.futures)[started_by] = Some(call);
    }

    fn holds(&self, var: VarId) -> bool {
        match self.scenario.vars[var].kind {
            VarKind::Handle(_) => self.store.holds(var),
            VarKind::Future(event) => lock(&self.futures)[event].is_some(),
        }
    }
}

impl Tasks for Interpreter<'_> {
    fn is_skipped(&self, event: EventId) -> bool {
        let net = self.session.plan.model.net();
        let is_conditional = net.ops[self.scenario.op_of(event)].requires.is_some();
        let mut inputs = self.scenario.events[event].inputs(net);
        inputs.any(|(var, _)| !self.holds(var))
            || is_conditional && self.session.has_injected_panic()
    }

    fn first_turn(&self, run: &Run, event: EventId) -> Option<Turn> {
        self.begin(run, event).or_else(|| self.recover(run, event))
    }

    fn next_turn(&self, run: &Run, event: EventId) -> Option<Turn> {
        match self.with_future(event, |call| run.poll_awaited(Mark::of(event), call)) {
            Some(Polled::Ready(_)) => Some(Turn::Ended),
            Some(Polled::Pending(wait)) => Some(Turn::Waits(wait)),
            None => self.recover(run, event),
        }
    }
}

impl Interpreter<'_> {
    fn begin(&self, run: &Run, event: EventId) -> Option<Turn> {
        let plan = &*self.session.plan;
        let mark = Mark::of(event);
        match &self.scenario.events[event].action {
            Action::Call(op, args) => match (&plan.model.net().ops[*op], args.first()) {
                (op, Some(Value::Handle(var))) if op.is_drop() => {
                    run.drop_with(mark, || self.store.drop_handle(*var))?
                }
                (op, _) if op.can_wait() => {
                    let call = run.begin_wait(mark, || self.create(event))?;
                    self.put_future(event, call);
                    return self.next_turn(run, event);
                }
                _ => {
                    let bind = |exit: &Exit| result_vars(plan, event, exit);
                    run.invoke(mark, || {
                        self.store
                            .call(self.step(event), args, &self.session.messages, bind)
                    })?;
                }
            },
            Action::Create(..) => {
                let call = run.create_any(mark, || self.create(event))?;
                self.put_future(event, call);
            }
            Action::Poll(_, waker) => {
                drop(self.with_future(event, |call| run.poll_any(mark, call, *waker))?)
            }
            Action::Await(_) => {
                self.with_future(event, |call| run.begin_resume(mark, call))?;
                return self.next_turn(run, event);
            }
            Action::Cancel(var) => {
                let call = self.take_future(self.scenario.creator(*var))?;
                run.cancel(mark.0, call)?;
            }
        }
        Some(Turn::Ended)
    }

    /// Ends an event that a callback's panic has cut short. A future that has panicked is not polled again.
    fn recover(&self, run: &Run, event: EventId) -> Option<Turn> {
        if !self.session.survives_panic() {
            return None;
        }
        let future = self.take_future(self.scenario.call_of(event).0);
        run.guard(|| drop(future)).map(|()| Turn::Ended)
    }
}

impl Future for BoundFuture<'_> {
    type Output = Exit;

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<Exit> {
        let Self {
            future,
            plan,
            polled_by,
        } = &mut *self;
        future.poll(cx, |exit| result_vars(plan, *polled_by, exit))
    }
}

/// The variables for the handles that `event` has returned.
fn result_vars(plan: &Plan, event: EventId, exit: &Exit) -> Vars {
    let Exit::Returned(_, observed) = exit else {
        return Vars::new();
    };
    let classes = &plan.model.net().ops[plan.scenario.op_of(event)].classes;
    let class = classes.position(|class| class.name == observed.class);
    class
        .map(|class| plan.scenario.events[event].bound_by(class).into())
        .unwrap_or_default()
}
