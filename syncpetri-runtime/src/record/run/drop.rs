//! The drop of a handle, and the checks of what the suite promises for it.

use syncpetri_model::firing::Phase;

use super::Run;
use crate::record::injection::Injection;
use crate::record::log::{Exit, Mark, Record, Via};
use crate::record::observe::Observed;
use crate::record::session::Plan;

impl Run {
    /// Drops a handle.
    pub fn drop<H>(&self, event: usize, handle: H) -> Option<()> {
        self.drop_with(Mark(event), || drop(handle))
    }

    pub(crate) fn drop_with(&self, mark: Mark, drop: impl FnOnce()) -> Option<()> {
        let Plan {
            model,
            scenario,
            checks,
            ..
        } = &*self.session.plan;
        let net = model.net();
        let event = mark.event(scenario);
        let unwinds = checks.injection == Injection::DestructorPanic
            && event.is_some_and(|event| checks.must_survive_unwinding(net, scenario, event));
        let call = || {
            if unwinds {
                self.drop_unwinding(mark, drop)
            } else {
                drop()
            }
        };
        if event.is_some_and(|event| net.ops[scenario.op_of(event)].is_blocking()) {
            self.drop_blocking(mark, call)?;
        } else {
            self.single(mark, Via::Drop, Phase::Invoke, call, |()| Exit::Done)?;
        }
        if let Some(handle) = event.and_then(|event| checks.must_free_wakers(net, scenario, event))
        {
            self.session.note_kept_waker(mark, handle);
        }
        Some(())
    }

    /// The net sees a blocking call as a future that is made, and then polled once.
    fn drop_blocking(&self, mark: Mark, drop: impl FnOnce()) -> Option<()> {
        self.session
            .begin(self.task, mark, Via::Drop, Some(Phase::Create))?;
        self.session.exit(self.task, Exit::Done)?;
        self.session.enter_poll(self.task, mark)?;
        self.inside(drop, |()| Exit::Returned("drop", Observed::done()))?;
        self.session.end(self.task, mark, None)
    }

    fn drop_unwinding(&self, mark: Mark, drop: impl FnOnce()) {
        if let Some(message) = self.session.messages.with_one_panic(drop) {
            self.session
                .record(Record::DestructorPanicked(mark, message));
        }
    }
}
