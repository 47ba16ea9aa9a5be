//! A bound that lies far from the start, and one that no scenario can reach.

use std::collections::VecDeque;
use std::sync::Mutex;

use crate::child;

/// How many more messages than its capacity the queue takes.
const ERROR: &str = "CAPACITY_ERROR";

syncpetri::petri_net! {
    net line<const CAP: usize> {
        color Msg: fresh;
        handle Queue as q = 1;
        place Buf: fifo<Msg>;

        op push(&Queue, m: Msg) { Pushed { when Buf < CAP; put Buf(m); } Full { otherwise; } }
        op pop(&Queue) { Got(m) { take Buf(m); } Empty { otherwise; } }
    }
}

macro_rules! suite {
    ($name:ident: $cap:literal) => {
        #[syncpetri::scenarios(model = line<$cap>, budget = 80, engines = [steps])]
        mod $name {
            use super::*;

            pub struct Queue(Mutex<VecDeque<Msg>>, usize);

            fn new(cap: usize) -> Queue {
                let error = std::env::var(ERROR).map_or(0, |error| error.parse().unwrap());
                Queue(Mutex::default(), cap.saturating_add_signed(error))
            }
            fn push(q: &Queue, m: Msg) -> Push {
                let mut buf = q.0.lock().unwrap();
                if buf.len() == q.1 {
                    return Push::Full;
                }
                buf.push_back(m);
                Push::Pushed
            }
            fn pop(q: &Queue) -> Pop {
                q.0.lock().unwrap().pop_front().map_or(Pop::Empty, Pop::Got)
            }
        }
    };
}

suite!(thousand: 1024);
suite!(million: 1_000_000);

#[test]
fn a_capacity_that_is_off_by_one_is_found_at_a_thousand() {
    for (error, wrong) in [
        ("1", "m1025)` gave `Pushed`"),
        ("-1", "m1024)` gave `Full`"),
    ] {
        child::tests("thousand::explore_1")
            .env(ERROR, error)
            .env("SYNCPETRI_FAIL_FAST", "1")
            .fails()
            .says(wrong)
            .blames_only_the_library();
    }
}

#[test]
fn a_case_that_is_out_of_reach_is_named() {
    child::tests("million::explore")
        .passes()
        .says("million left out: no scenario reached push::Full");
}
