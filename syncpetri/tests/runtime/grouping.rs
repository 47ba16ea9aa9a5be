//! One `accept!` covers all that its bug does, and no other bug.
//!
//! Each suite here has some faults always on, and accepts one witness. So its own tests show that one is enough.

use std::future::poll_fn;
use std::pin::Pin;
use std::sync::{Mutex, MutexGuard};
use std::task::{Context, Poll, Waker};

use self::Fault::*;
use crate::child;

const FAULT: &str = "DESK_FAULT";

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    CloseIsLost,
    DiscardReopens,
    AddIsSilent,
    AddTwoIsSilent,
    RefundIsSilent,
    AddTwoAddsOne,
    AddIsTorn,
    /// A poll that ends a wait for the closing takes a ticket.
    EndOfWatchTakes,
    /// So does the cancellation of such a wait.
    CancelledWatchTakes,
    /// `nudge` opens the desk again, though `get` does not notice.
    NudgeHalfReopens,
    /// `discard` opens a closed desk again, and also leaves a ticket if there was one.
    DiscardKeepsOneIfClosed,
}

syncpetri::petri_net! {
    net tickets<const START: usize> {
        handle Desk = 1;
        place Open = 1;
        place Left = START;

        op add(&Desk) { put Left; }
        op add_two(&Desk) { put Left * 2; }
        op refund(&Desk) { put Left; }
        op discard(&Desk) { Left = 0; }
        op close(&Desk) { Open = 0; }
        op try_get(&Desk) {
            Got { when Open > 0; take Left; }
            Closed { when Open == 0; }
            Empty { otherwise; }
        }
        async op get = try_get waits Empty;
        async op watch(&Desk) { when Open == 0; }
        op nudge(&Desk) {}

        probe left(&Desk) = Left;
        probe is_closed(&Desk) = Open == 0;
    }
}

pub struct Desk {
    state: Mutex<State>,
    known: &'static [Fault],
}

#[derive(Default)]
struct State {
    left: usize,
    closed: bool,
    is_half_open: bool,
    waiters: Vec<Waker>,
}

/// A wait for the closing, and whether it has ended.
struct Watch<'a>(&'a Desk, bool);

impl Future for Watch<'_> {
    type Output = ();

    fn poll(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<()> {
        let desk = self.0;
        let mut state = desk.lock();
        self.1 = state.closed;
        if state.closed {
            return Poll::Ready(());
        }
        state.waiters.push(cx.waker().clone());
        Poll::Pending
    }
}

impl Drop for Watch<'_> {
    fn drop(&mut self) {
        let fault = if self.1 {
            EndOfWatchTakes
        } else {
            CancelledWatchTakes
        };
        let mut state = self.0.lock();
        if state.closed && self.0.has(fault) {
            state.left = state.left.saturating_sub(1);
        }
    }
}

impl Desk {
    fn has(&self, fault: Fault) -> bool {
        self.known.contains(&fault) || child::is_chosen(FAULT, fault)
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap()
    }

    /// `silence` is the fault with which this caller wakes nobody.
    fn give(&self, count: usize, silence: Fault) {
        let mut state = self.lock();
        state.left += count;
        if !self.has(silence) {
            state.waiters.drain(..).for_each(Waker::wake);
        }
    }

    fn add(&self) {
        if self.has(AddIsTorn) {
            // It loses what others add in between.
            let left = self.lock().left;
            let mut state = self.lock();
            state.left = state.left.min(left);
        }
        self.give(1, AddIsSilent);
    }

    fn discard(&self) {
        let mut state = self.lock();
        let keeps_one = state.closed && self.has(DiscardKeepsOneIfClosed);
        state.left = state.left.min(usize::from(keeps_one));
        state.closed &= !(keeps_one || self.has(DiscardReopens));
    }

    fn close(&self) {
        if !self.has(CloseIsLost) {
            let mut state = self.lock();
            state.closed = true;
            state.waiters.drain(..).for_each(Waker::wake);
        }
    }

    /// Whether there was a ticket, or the desk is closed.
    fn get(&self, waker: Option<&Waker>) -> Poll<bool> {
        let mut state = self.lock();
        if state.closed && (waker.is_some() || !state.is_half_open) {
            return Poll::Ready(false);
        }
        if state.left == 0 {
            state.waiters.extend(waker.cloned());
            return Poll::Pending;
        }
        state.left -= 1;
        Poll::Ready(true)
    }
}

macro_rules! suite {
    (mod $name:ident on $engine:ident with $faults:expr; $($item:item)*) => {
        #[syncpetri::scenarios(model = tickets<{0, 1}>, budget = 400, engines = [$engine])]
        mod $name {
            use super::*;

            fn new(start: usize) -> Desk {
                let state = State { left: start, ..State::default() };
                Desk { state: Mutex::new(state), known: &$faults }
            }
            fn add(desk: &Desk) {
                desk.add();
            }
            fn add_two(desk: &Desk) {
                desk.give(2 - usize::from(desk.has(AddTwoAddsOne)), AddTwoIsSilent);
            }
            fn refund(desk: &Desk) {
                desk.give(1, RefundIsSilent);
            }
            fn discard(desk: &Desk) {
                desk.discard();
            }
            fn close(desk: &Desk) {
                desk.close();
            }
            fn try_get(desk: &Desk) -> TryGet {
                match desk.get(None) {
                    Poll::Ready(true) => TryGet::Got,
                    Poll::Ready(false) => TryGet::Closed,
                    Poll::Pending => TryGet::Empty,
                }
            }
            fn get(desk: &Desk) -> impl Future<Output = Get> {
                poll_fn(|cx| desk.get(Some(cx.waker())))
                    .outcome(|got| if got { Get::Got } else { Get::Closed })
            }
            fn left(desk: &Desk) -> usize {
                desk.lock().left
            }
            fn is_closed(desk: &Desk) -> bool {
                let state = desk.lock();
                state.closed && !state.is_half_open
            }
            fn watch(desk: &Desk) -> impl Future<Output = ()> {
                super::Watch(desk, false)
            }
            fn nudge(desk: &Desk) {
                let mut state = desk.lock();
                state.is_half_open = state.closed && desk.has(NudgeHalfReopens);
            }

            $($item)*
        }
    };
}

suite! {
    mod an_awaited_call_shows_a_broken_count on steps with [CloseIsLost];
    syncpetri::accept! {
        "known";
        scenario known for tickets<1> { close(desk); get(desk).await; }
    }
    // A written scenario is covered too, though it has a race that the bug does not need.
    syncpetri::scenario! {
        scenario in_a_race { par { { close(desk); } { add(desk); } } is_closed(desk); }
    }
}

suite! {
    mod a_needed_call_counts_whatever_it_changes on steps with [DiscardReopens];
    syncpetri::accept! {
        "known";
        scenario known for tickets<0> { close(desk); discard(desk); is_closed(desk); }
    }
}

suite! {
    mod a_call_that_should_change_nothing_is_to_blame on steps with [NudgeHalfReopens];
    syncpetri::accept! {
        "known";
        scenario known for tickets<0> { close(desk); nudge(desk); is_closed(desk); }
    }
}

suite! {
    mod such_a_call_is_to_blame_for_other_counts_too on steps with [DiscardKeepsOneIfClosed];
    syncpetri::accept! {
        "known";
        scenario known for tickets<0> { close(desk); discard(desk); is_closed(desk); }
    }
    syncpetri::scenario! {
        scenario another_count for tickets<1> { close(desk); discard(desk); left(desk); }
    }
}

suite! {
    mod a_completion_takes on steps with [EndOfWatchTakes];
    syncpetri::accept! {
        "known";
        scenario known for tickets<1> { close(desk); watch(desk).await; left(desk); }
    }
}

suite! {
    mod nobody_wakes on steps with [AddIsSilent, AddTwoIsSilent, RefundIsSilent];
    syncpetri::accept! {
        "known";
        scenario known for tickets<0> { let f = get(desk); poll f; add(desk); }
    }
}

suite! {
    mod one_call_does_not_wake on steps with [AddIsSilent];
    syncpetri::accept! {
        "known";
        scenario known for tickets<0> { let f = get(desk); poll f; add(desk); }
    }
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
suite! {
    mod in_sequence on preempt with [AddTwoAddsOne];
    syncpetri::accept! {
        "known";
        scenario known for tickets<0> { add_two(desk); left(desk); }
    }
}

/// The events of the shortest witness that a suite prints once it also has `fault`.
fn reported(suite: &str, fault: Fault) -> String {
    let tests = child::tests(&format!("{suite}::explore_"));
    let output = tests.env(FAULT, &format!("{fault:?}")).fails();
    output.blames_only_the_library();
    output.witnesses()[0].join("; ")
}

#[test]
fn a_completion_does_not_cover_a_cancellation_for_the_same_count() {
    let witness = reported("a_completion_takes", CancelledWatchTakes);
    assert!(witness.contains("drop f"), "{witness}");
}

#[test]
fn two_calls_that_do_not_wake_are_two_bugs_if_a_third_does() {
    let witness = reported("one_call_does_not_wake", RefundIsSilent);
    assert!(witness.contains("refund(desk)"), "{witness}");
}

#[cfg(all(target_os = "linux", target_env = "gnu"))]
#[test]
fn a_bug_that_needs_no_race_does_not_cover_a_race_for_the_same_count() {
    let witness = reported("in_sequence", AddIsTorn);
    assert!(witness.contains("add(desk)"), "{witness}");
}

syncpetri::petri_net! {
    net lamp {
        handle Plug = 1, max 1;
        handle Bulb = 1;
        place Lit = 1;

        op drop(Plug) { Lit = 0; }
        op pull(Plug) { Lit = 0; }
        probe is_lit(&Bulb) = Lit > 0;
    }
}

/// The bulb never goes out, however the plug goes.
#[syncpetri::scenarios(model = lamp, budget = 40, engines = [steps])]
mod a_call_that_consumes_a_handle_may_drop_it {
    struct Plug;
    struct Bulb;

    fn new() -> (Plug, Bulb) {
        (Plug, Bulb)
    }
    fn pull(_: Plug) {}
    fn is_lit(_: &Bulb) -> bool {
        true
    }

    syncpetri::accept! { "known"; scenario known { drop plug; is_lit(bulb); } }
    syncpetri::scenario! { scenario pulled { pull(plug); is_lit(bulb); } }
}
