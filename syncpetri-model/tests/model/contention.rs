//! A `contended` case or step is allowed in a race, and never alone.

use syncpetri_model::Model;
use syncpetri_model::replay::{Refusal, replay};

use crate::support::*;

fn lock() -> Model {
    let source = "net lock {
        handle Lock = 1;
        handle Guard borrows Lock;
        place Visits;
        op try_lock(&Lock) {
            Got(Guard) { when Guard == 0; }
            contended Busy {}
            Busy { otherwise; }
        }
        async op lock = try_lock waits Busy;
        op visit(&Lock) { put Visits; }
    }";
    model(source, &[])
}

#[test]
fn it_is_allowed_only_in_a_race() {
    let model = &lock();
    let racing = "par { { try_lock(lock) => Got(g) | Busy; } { visit(lock); } }";
    replayed(model, &scenario(model, racing));
    let alone = scenario(model, "try_lock(lock) => Got(g) | Busy;");
    let reason = replay(model, &alone).unwrap_err().reason;
    assert_eq!(reason, Refusal::Mismatch("`Got(Guard)`".into()));
}

#[test]
fn it_does_not_excuse_a_waiter_that_could_go_on() {
    let model = &lock();
    let body = "par { { let Got(g) = lock(lock).await; } { visit(lock); } }";
    let facts = replayed(model, &scenario(model, body)).facts;
    assert!(facts.iter().all(|facts| !facts.may_stop));
}

#[test]
fn a_call_may_take_a_contended_step_only_in_a_race() {
    let source = "net gate {
        handle Gate = 1;
        place Visits;
        op pass(&Gate) {
            Direct {}
            contended step { goto Aside; }
            state Aside { Late {} }
        }
        op visit(&Gate) { put Visits; }
    }";
    let model = &model(source, &[]);
    let racing = "par { { pass(gate) => Direct | Late; } { visit(gate); } }";
    replayed(model, &scenario(model, racing));
    replayed(model, &scenario(model, "pass(gate) => Direct;"));
}
