//! A drop that blocks: that of a scope, which waits for its members and for its open jobs.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::{Arc, Condvar, Mutex};

use crate::child::{self, is_chosen};

const LAPSE: &str = "SCOPE_LAPSE";

#[derive(Debug)]
enum Lapse {
    /// The last member to leave wakes nobody.
    LeavesSilently,
    /// The scope's drop does not wait.
    Hurries,
}

#[derive(Default)]
struct Counts {
    members: usize,
    jobs: usize,
    is_over: bool,
}

#[derive(Default)]
struct Shared(Mutex<Counts>, Condvar);

pub struct Scope(Arc<Shared>);
pub struct Member(Arc<Shared>);
pub struct Desk(Arc<Shared>);

impl Drop for Scope {
    fn drop(&mut self) {
        let waits = !is_chosen(LAPSE, Lapse::Hurries);
        let is_busy = |counts: &mut Counts| waits && counts.members + counts.jobs > 0;
        let Shared(counts, idle) = &*self.0;
        let mut counts = idle.wait_while(counts.lock().unwrap(), is_busy).unwrap();
        counts.is_over = true;
    }
}

impl Drop for Member {
    fn drop(&mut self) {
        self.0.0.lock().unwrap().members -= 1;
        if !is_chosen(LAPSE, Lapse::LeavesSilently) {
            self.0.1.notify_all();
        }
    }
}

syncpetri::petri_net! {
    net scoped {
        // It is older than the scope, so teardown would come to it second if it went by age alone.
        handle Member = 1;
        handle Scope = 1;
        handle Desk = 1, max 1;
        place Jobs;
        place Over;

        op join(&Scope) -> Member {}
        op open_job(&Scope) { put Jobs; }
        op finish_job(&Desk) { Finished { take Jobs; } Idle { otherwise; } }
        blocking op drop(Scope) { when Member + Jobs == 0; put Over; }
        probe is_over(&Desk) = Over > 0 in (Over > 0)..=(Over > 0);

        scenario the_last_member_releases_it {
            par { { drop scope; } { drop member; } }
            is_over(desk) => true;
        }
    }
}

#[syncpetri::scenarios(model = scoped, budget = 400)]
mod scope {
    use super::{Arc, Desk, Member, Scope, Shared};

    fn new() -> (Member, Scope, Desk) {
        let shared = Arc::new(Shared::default());
        let scope = Scope(shared.clone());
        (join(&scope), scope, Desk(shared))
    }
    fn join(scope: &Scope) -> Member {
        scope.0.0.lock().unwrap().members += 1;
        Member(scope.0.clone())
    }
    fn open_job(scope: &Scope) {
        scope.0.0.lock().unwrap().jobs += 1;
    }
    fn finish_job(desk: &Desk) -> FinishJob {
        let mut counts = desk.0.0.lock().unwrap();
        let Some(left) = counts.jobs.checked_sub(1) else {
            return FinishJob::Idle;
        };
        counts.jobs = left;
        desk.0.1.notify_all();
        FinishJob::Finished
    }
    fn is_over(desk: &Desk) -> bool {
        desk.0.0.lock().unwrap().is_over
    }
}

fn explore(lapse: Lapse) -> child::Output {
    child::tests("blocking_drops::scope::explore")
        .env(LAPSE, &format!("{lapse:?}"))
        .env("SYNCPETRI_FAIL_FAST", "1")
        .fails()
}

#[test]
fn a_drop_that_is_never_woken_is_found() {
    explore(Lapse::LeavesSilently)
        .says("drop scope` is pending and has not been woken")
        .blames_only_the_library();
}

#[test]
fn a_drop_that_does_not_wait_is_found() {
    explore(Lapse::Hurries)
        .says("drop scope` gave `Done`")
        .blames_only_the_library();
}

#[test]
fn a_drop_blocks_on_real_threads_too() {
    child::tests("scope::the_last_member_releases_it")
        .env("SYNCPETRI_ENGINE", "threads")
        .passes();
}

#[test]
fn an_engine_that_cannot_block_says_so() {
    child::tests("blocking_drops::scope::explore")
        .env("SYNCPETRI_ENGINE", "steps")
        .passes()
        .says("no engine that can block for drop");
}
