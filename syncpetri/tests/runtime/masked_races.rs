//! A bug that shows after a race in every schedule does not keep the race from being explored.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

use crate::child::{self, is_chosen};

const FAULT: &str = "TICKET_FAULT";

#[derive(Debug)]
struct TornGrab;

syncpetri::petri_net! {
    net single {
        handle Ticket = 1;
        place Left = 1;

        op grab(&Ticket) { Got { take Left; } Gone { otherwise; } }
        probe is_left(&Ticket) = Left > 0;
    }
}

/// Every race is followed by `is_left`, which is wrong once the ticket has gone.
#[syncpetri::scenarios(model = single, budget = 200, engines = [preempt])]
mod ticket {
    use super::*;

    type Ticket = AtomicBool;

    fn new() -> Ticket {
        Ticket::new(true)
    }
    fn grab(ticket: &Ticket) -> Grab {
        let was_left = is_chosen(FAULT, TornGrab).then(|| ticket.load(SeqCst));
        let is_left = ticket.swap(false, SeqCst);
        if was_left.unwrap_or(is_left) {
            Grab::Got
        } else {
            Grab::Gone
        }
    }
    fn is_left(_: &Ticket) -> bool {
        true
    }

    syncpetri::accept! { "known"; scenario known { grab(ticket); is_left(ticket); } }
}

#[test]
fn the_race_runs_again_without_the_call_that_fails() {
    let output = child::tests("masked_races::ticket::explore")
        .env(FAULT, "TornGrab")
        .fails();
    output.says("gave `Got`").blames_only_the_library();
}
