//! The firing rule. Replay holds each `=>` against exactly what the net allows.

use syncpetri_model::firing::Fault;
use syncpetri_model::replay::{Refusal, replay};
use syncpetri_model::{EventId, Model};

use crate::support::*;

#[track_caller]
fn allows(model: &Model, body: &str) {
    replayed(model, &scenario(model, body));
}

#[test]
fn a_fifo_place_keeps_push_order_and_drains_after_close() {
    allows(
        &channel(2),
        "
        try_reserve(tx) => Reserved(p);
        try_send(tx, m1) => Sent;
        try_send(tx, m2) => Full(m2);
        close(rx);
        try_send(tx, m3) => Closed(m3);
        commit(p, m4);
        try_recv(rx) => Got(m1);
        try_recv(rx) => Got(m4);
        try_recv(rx) => Disconnected;",
    );
}

#[test]
fn other_calls_come_between_the_steps_of_a_call() {
    let model = channel(1);
    let race = |ops: &str| {
        scenario(
            &model,
            &format!("par {{ {{ try_send(tx, m1); }} {{ {ops} }} }}"),
        )
    };
    // In sequence, a channel of capacity 1 is never both full and empty.
    let seen =
        race("try_send(tx, m2) => Sent | Full(m2); try_recv(rx) => Got(m1) | Got(m2) | Empty;");
    replayed(&model, &seen);
}

#[test]
fn auto_serves_the_oldest_poll_first() {
    allows(
        &semaphore(0),
        "
        let late = acquire_many(sem, 1);
        let early = acquire_many(sem, 1);
        poll early => Pending;
        poll late => Pending;
        add_permits(sem, 1);
        woken early;
        try_acquire_many(sem, 1) => NoPermits;
        poll late => Pending;
        poll early => Got(p);",
    );
}

#[test]
fn cancelling_returns_what_a_waiter_held() {
    allows(
        &semaphore(2),
        "
        let big = acquire_many(sem, 3);
        poll big => Pending;
        let small = acquire_many(sem, 1);
        poll small => Pending;
        forget_permits(sem, 1) => Forgot(0);
        drop big;
        woken small;
        poll small => Got(p);
        available_permits(sem) => 1;",
    );
}

#[test]
fn a_grant_races_close_and_no_permit_is_lost() {
    allows(
        &semaphore(0),
        "
        let f = acquire_many(sem, 1);
        poll f => Pending;
        par {
            { f.await => Got(p) | Closed; }
            { add_permits(sem, 2); close(sem); }
        }
        drop p?;
        available_permits(sem) => 2;",
    );
}

#[test]
fn a_pending_rule_allows_either_answer() {
    allows(
        &semaphore(0),
        "
        let one = acquire_many(sem, 1);
        poll one => Pending;
        let none = acquire_many(sem, 0);
        poll none => Got(p) | Pending;",
    );
}

#[test]
fn handles_carry_fields() {
    allows(
        &semaphore(3),
        "
        try_acquire_many(sem, 3) => Got(p);
        split(p, 1) => Part(q);
        split(q, 2) => TooFew;
        num_permits(p) => 2;
        merge(q, p);
        drop q;
        available_permits(sem) => 3;",
    );
}

#[test]
fn a_waits_call_may_hold_tokens_only_while_it_is_pending() {
    allows(
        &channel(1),
        "
        try_send(tx, m1) => Sent;
        let f = reserve(tx);
        poll f => Pending;
        try_recv(rx) => Got(m1);
        woken f;
        capacity(tx) => 0 | 1;
        drop f;
        capacity(tx) => 1;",
    );
}

#[test]
fn a_background_rule_may_fill_the_room_of_a_token_that_is_set_aside() {
    let source = "net n {
        handle H = 1;
        place Buf;
        op fill(&H) { Buf = 1; }
        async op send(&H) {
            step { goto Waiting; }
            state Waiting { Sent { when Buf == 0; put Buf; } may auto { when Buf == 0; put Buf; goto Delivered; } }
            state Delivered { Sent {} }
        }
        op try_recv(&H) { Got { take Buf; } Empty { otherwise; } }
        async op recv = try_recv waits Empty;
        probe delivered(&H) = send::Delivered;
    }";
    let sends = "fill(h); let s = send(h); poll s;";
    let model = model(source, &[]);
    allows(&model, &format!("{sends} delivered(h) => 0;"));
    let waits = "let r = recv(h); poll r => Pending;";
    allows(&model, &format!("{waits} {sends} delivered(h) => 0 | 1;"));
}

#[test]
fn a_lagging_receiver_skips_to_the_oldest_retained_message() {
    allows(
        &broadcast(3),
        "
        send(tx, m1) => Sent(1); send(tx, m2); send(tx, m3); send(tx, m4); send(tx, m5);
        let tail = resubscribe(rx);
        len(rx) => 5;
        try_recv(rx) => Lagged(1);
        try_recv(rx) => Got(m2);
        let f = recv(tail);
        poll f => Pending;
        drop tx;
        woken f;
        poll f => Closed;",
    );
}

#[test]
fn a_loop_moves_other_calls_and_a_cancel_passes_the_turn_on() {
    allows(
        &notify(),
        "
        let unpolled = notified(notify);
        notify_waiters(notify);
        poll unpolled => Done;
        let a = notified(notify);
        let b = notified(notify);
        poll a => Pending;
        poll b => Pending;
        notify_one(notify);
        woken a;
        poll b => Pending;
        drop a;
        woken b;
        poll b => Done;",
    );
}

#[test]
fn a_bag_gives_any_token_that_matches() {
    allows(
        &pool(),
        "
        insert(pool, (1, m1)); insert(pool, (2, m2)); insert(pool, (1, m3));
        remove(pool, 1) => Got(m1) | Got(m3);
        remove(pool, 2) => Got(m2);
        remove(pool, 2) => Missing;",
    );
}

#[test]
fn a_stale_case_reaches_back_to_the_start_of_the_race_and_no_further() {
    allows(
        &pool(),
        "par { { raise(pool); is_raised(pool) => Yes | No; } { remove(pool, 1); } } is_raised(pool) => Yes;",
    );
    allows(
        &pool(),
        "raise(pool); par { { remove(pool, 1); is_raised(pool) => Yes; } { remove(pool, 1); } }",
    );
}

#[test]
fn facts_tell_of_stalls_panics_and_max() {
    let last = |model: Model, body| {
        replayed(&model, &scenario(&model, body))
            .facts
            .pop()
            .unwrap()
    };
    assert!(last(channel(1), "recv(rx).await;").may_stop);
    assert!(
        !last(
            channel(1),
            "par { { try_send(tx, m1); } { recv(rx).await; } }"
        )
        .may_stop
    );
    assert!(last(pool(), "lower(pool);").may_stop);
    assert!(!last(broadcast(1), "let a = clone_sender(tx);").may_exceed_max);
    assert!(
        last(
            broadcast(1),
            "let a = clone_sender(tx); let b = clone_sender(tx);"
        )
        .may_exceed_max
    );
}

#[test]
fn broken_preconditions_are_found_behind_steps() {
    let broken = |model: Model, body| {
        let scenario = scenario(&model, body);
        let (event, markings) = markings_before(&model, &scenario).pop().unwrap();
        let activity = scenario.activity(model.net(), event, &markings[0]);
        let unmet = model.broken_preconditions(&markings[0], activity).unwrap();
        Vec::from_iter(unmet.iter().map(|unmet| unmet.text.to_owned()))
    };
    assert_eq!(broken(channel(1), "try_send(tx, m1);"), [""; 0]);
    assert_eq!(
        broken(channel(1), "try_send(tx, m1); try_send(tx, m2);"),
        ["take Cap"]
    );
    assert_eq!(
        broken(channel(1), "try_send(tx, m1); close(rx); try_send(tx, m2);"),
        ["Open > 0", "take Cap"]
    );
    assert_eq!(
        broken(semaphore(1), "try_acquire_many(sem, 3);"),
        ["take Free * n"]
    );
    assert_eq!(
        broken(semaphore(1), "acquire_many(sem, 3).await;"),
        ["got >= n"]
    );
}

#[test]
fn endless_auto_rules_are_the_nets_fault() {
    let model = model(
        "net n { handle H = 1; place P; async op spin(&H) { auto { P = 1 - P; } Done {} } }",
        &[],
    );
    let error = replay(&model, &scenario(&model, "let f = spin(h);")).unwrap_err();
    assert_eq!(
        (error.event, error.reason),
        (EventId::new(0), Refusal::Fault(Fault::Restless))
    );
}
