//! Each reason for which replay refuses a scenario, and the event that it blames.

use syncpetri_model::replay::Refusal::{self, *};
use syncpetri_model::replay::replay;
use syncpetri_model::{Model, firing};

use crate::support::*;

#[track_caller]
fn refuses(model: &Model, body: &str, number: usize, reason: Refusal) {
    let error = replay(model, &scenario(model, body)).expect_err("it replays");
    assert_eq!((error.event.number(), error.reason), (number, reason));
}

#[test]
fn what_the_borrow_checker_would_refuse() {
    let model = &channel(1);
    refuses(model, "drop tx; capacity(tx);", 2, Gone("tx".into()));
    refuses(
        model,
        "try_send(tx, m1); let f = recv(rx); poll f; poll f;",
        4,
        Gone("f".into()),
    );
    refuses(
        model,
        "let Reserved(p) = try_reserve(tx); drop tx;",
        2,
        Borrowed("tx".into(), "p".into()),
    );
    refuses(
        model,
        "let f = recv(rx); len(rx);",
        2,
        Borrowed("rx".into(), "f".into()),
    );
    refuses(
        model,
        "par { { close(rx); } { len(rx); } }",
        2,
        Contended("rx".into()),
    );
    let escape = "par { { let own = clone_sender(tx); let Reserved(p) = try_reserve(own); } { close(rx); } }";
    refuses(model, escape, 1, Escapes("p".into(), "own".into()));
    refuses(
        &semaphore(1),
        "let Got(p) = try_acquire_many(sem, 1); merge(p, p);",
        2,
        Aliased("p".into()),
    );
}

#[test]
fn what_send_and_sync_would_refuse() {
    let first = |event| format!("let g = lock(pool); par {{ {{ {event}; }} {{ raise(pool2); }} }}");
    let second =
        |event| format!("let g = lock(pool); par {{ {{ raise(pool2); }} {{ {event}; }} }}");
    let model = &pool();
    refuses(model, &second("drop g"), 3, NotSend("g".into()));
    refuses(model, &second("peek(g)"), 3, NotSync("g".into()));
    let kept = "par { { raise(pool2); } { let g = lock(pool); } }";
    refuses(model, kept, 2, NotSend("g".into()));
    for event in ["drop g", "peek(g)"] {
        replayed(model, &scenario(model, &first(event)));
    }
}

#[test]
fn what_is_not_sync_has_one_user_in_a_race() {
    let source = "net n {
        handle Cell = 2, !Sync;
        op get(&Cell) {}
        async op wait(&Cell) {}
    }";
    let model = &model(source, &[]);
    replayed(
        model,
        &scenario(model, "par { { get(cell); } { get(cell2); } }"),
    );
    let shared = "par { { get(cell); } { get(cell); } }";
    refuses(model, shared, 2, NotSync("cell".into()));
    let borrowed = "let f = wait(cell2); par { { get(cell); } { get(cell2); } }";
    refuses(model, borrowed, 3, NotSync("cell2".into()));
    let escaping = "par { { get(cell); } { let f = wait(cell2); } }";
    refuses(model, escaping, 2, NotSend("f".into()));
}

#[test]
fn missing_marks_and_names() {
    let race = "par { { let Reserved(p) = try_reserve(tx); } { close(rx); } } drop p;";
    refuses(&channel(1), race, 3, MayBeAbsent("p".into()));
    refuses(
        &channel(1),
        "try_reserve(tx);",
        1,
        Unbound("Reserved".into()),
    );
    let merge = "let Got(p) = try_acquire_many(sem, 1);
        par { { let Got(q) = try_acquire_many(sem, 1); } { close(sem); } }
        merge(q?, p);";
    refuses(&semaphore(2), merge, 4, SkipLoses("p".into()));
}

#[test]
fn calls_that_cannot_be_made() {
    refuses(
        &pool(),
        "let g = lock(pool); insert(pool, (1, m1));",
        2,
        Requires("Guard == 0".into()),
    );
    refuses(&channel(1), "recv(rx).await; close(rx);", 2, Unreachable);
    refuses(&pool(), "lower(pool); raise(pool);", 2, Unreachable);
    let partial = model(
        "net n { handle H = 1; place P; op get(&H) { take P; } }",
        &[],
    );
    refuses(&partial, "get(h);", 1, NoOutcome("get".into()));
}

#[test]
fn wrong_expectations() {
    refuses(
        &channel(1),
        "try_recv(rx) => Disconnected;",
        1,
        Mismatch("`Empty`".into()),
    );
    refuses(
        &channel(1),
        "try_recv(rx) => Empty | Disconnected;",
        1,
        Mismatch("`Empty`".into()),
    );
    refuses(
        &channel(1),
        "let f = recv(rx); poll f; woken f;",
        2,
        NotWoken("f".into()),
    );
}

#[test]
fn mistakes_in_the_net() {
    let source = "net n {
        handle H = 1;
        place P;
        op leak(&H) { put P; }
        op owe(&H) { P = P - 1; }
        invariant empty: P == 0;
    }";
    refuses(
        &model(source, &[]),
        "leak(h);",
        1,
        Invariant("empty".into()),
    );
    refuses(
        &model(source, &[]),
        "owe(h);",
        1,
        Fault(firing::Fault::Negative(-1)),
    );
}

#[test]
fn a_race_with_too_many_interleavings() {
    let task = |first: usize| {
        let sends: String = (first..first + 4)
            .map(|m| format!("send(tx, m{m});"))
            .collect();
        format!("{{ {sends} }}")
    };
    let tasks: String = [1, 5, 9, 13].map(task).concat();
    refuses(&broadcast(1), &format!("par {{ {tasks} }}"), 1, TooLarge);
}

#[test]
fn more_hand_overs_than_can_be_followed() {
    let net = |place: &str, fill: &str, take: &str| {
        let source = format!(
            "net n {{
                handle H = 1;
                place {place};
                op fill(&H) {{ {fill} }}
                op try_get(&H) {{ Got {{ {take} }} Empty {{ otherwise; }} }}
                async op get = try_get waits Empty;
            }}"
        );
        model(&source, &[])
    };
    for model in [
        net("P", "P = 4000000000;", "when P % 2 == 0; take P * 2;"),
        net("P: bag<bool>", "put P(true) * 40;", "take P(_); take P(_);"),
    ] {
        let body = "let f = get(h); poll f; fill(h); try_get(h);";
        refuses(&model, body, 4, Fault(firing::Fault::Crowded("P".into())));
    }
}
