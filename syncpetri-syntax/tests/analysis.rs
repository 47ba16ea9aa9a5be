//! What exploring a net finds, and what it must not claim.

use std::sync::Arc;

use syncpetri_model::Model;
use syncpetri_model::net::RuleKind;
use syncpetri_model::replay::{Refusal, replay};
use syncpetri_syntax::analysis::{Analysis, BUDGET, Problem, analyse, never_enabled};

fn model(source: &str) -> Model {
    let instance = syncpetri_syntax::load(source).unwrap();
    Model::new(Arc::new(instance.net), &instance.args).unwrap()
}

fn explore(source: &str) -> Analysis {
    analyse(&model(source), BUDGET)
}

/// The one finding's length in events, and why replay refuses its trace.
fn confirmed(source: &str) -> (usize, Refusal) {
    let model = model(source);
    let findings = analyse(&model, BUDGET).findings;
    assert_eq!(findings.len(), 1, "{findings:?}");
    let error = replay(&model, &findings[0].trace).unwrap_err();
    assert_eq!(error.event, findings[0].trace.events.last_idx());
    (error.event.number(), error.reason)
}

#[test]
fn a_broken_invariant_has_a_shortest_trace_that_replays_to_it() {
    let source = "net leak {
        handle Sem = 1;
        place Free = 1;
        place Held;
        op grab(&Sem) { Got { take Free; put Held; } Busy { otherwise; } }
        op release(&Sem) requires Held > 0 { take Held; put Free; }
        async op acquire(&Sem) {
            step { goto Queue(0); }
            state Queue(got: u32): fifo {
                auto { when got == 0; take Free; got += 1; }
                Got { when got == 1; put Held; }
            }
        }
        invariant kept: Free + Held + Queue.sum(|w| w.got) == 1;
    }";
    // grab, create, poll, release, cancel
    assert_eq!(confirmed(source), (5, Refusal::Invariant("kept".into())));
}

#[test]
fn a_call_without_an_outcome_and_a_fault_replay_too() {
    let stuck = "net n { handle H = 1; place P = 2; op get(&H) { take P; } }";
    assert_eq!(confirmed(stuck), (3, Refusal::NoOutcome("get".into())));
    let negative = "net n { handle H = 1; place P = 1; op get(&H) { P -= 1; } }";
    assert!(matches!(confirmed(negative), (2, Refusal::Fault(_))));
}

#[test]
fn it_stays_within_borrows_requires_ranges_and_max() {
    let source = |borrows| {
        format!(
            "net n {{
                handle Pool = 1;
                handle Item {borrows}, max 2;
                place Level;
                place Spare = 1;
                op get(&Pool) -> Item {{}}
                op set(&Pool, n: 0..=2) {{ Level = n; }}
                op spend(&Pool) requires Spare > 0 {{ take Spare; }}
                invariant bounded: Item <= 2 && Level <= 2;
                invariant lent: Item == 0 || Pool == 1;
            }}"
        )
    };
    let analysis = explore(&source("borrows Pool"));
    assert!(analysis.findings.is_empty() && analysis.spent < BUDGET);
    let unborrowed = explore(&source("")).findings;
    assert_eq!(unborrowed.len(), 1);
    assert_eq!(unborrowed[0].problem, Problem::BrokenInvariant(1));
}

#[test]
fn renaming_messages_and_handles_lets_the_search_close() {
    let analysis = explore(
        "net n {
            color Msg: fresh;
            handle Tx = 1, max 3;
            place Buf: fifo<Msg>;
            clone copy(Tx);
            op send(&Tx, m: Msg) { Sent { when Buf < 2; put Buf(m); } Full { otherwise; } }
            op recv(&Tx) { Got(m) { take Buf(m); } Empty { otherwise; } }
        }",
    );
    assert!(analysis.spent < 100, "{}", analysis.spent);
}

#[test]
fn a_case_is_dead_only_if_no_bound_could_hide_it() {
    let net = |params: &str, members: &str, guard: &str| {
        format!(
            "net n{params} {{
                handle H = 1;
                place P;
                {members}
                op look(&H) {{ Rare {{ when {guard}; }} Usual {{ otherwise; }} }}
            }}"
        )
    };
    let dead = explore(&net("", "op set(&H) { P = 1; }", "P == 2"));
    assert_eq!(dead.dead_cases.len(), 1);
    let hidden = [
        net("", "clone copy(H);", "H == 5"),
        net("", "op set(&H, n: 0..=1) { P = n; }", "P == 2"),
        net("", "op add(&H) { put P; }", "P == 100000"),
        net(
            "",
            "async op wait(&H) { Done { when P == 1; } }",
            "New == 3",
        ),
        net(
            "",
            "op blink(&H) { step { P = 1; goto On; } state On { Done { P = 0; } } }",
            "P == 1",
        ),
        net("<const N: u32>", "", "N == 2") + "net one = n<1>;",
    ];
    for source in hidden {
        assert_eq!(explore(&source).dead_cases, [], "{source}");
    }
    let cut_short = analyse(&model(&net("", "op set(&H) { P = 1; }", "P == 1")), 4);
    assert_eq!(cut_short.dead_cases, []);
}

#[test]
fn endless_steps_and_huge_amounts_end_with_the_budget() {
    let sources = [
        "net n { handle H = 1; place P; op spin(&H) { may step { put P; } Done {} } }",
        "net n { handle H = 1; place P = 4000000000;
            op get(&H, n: 0..=4000000000) { Got { take P * n; } No { otherwise; } }
            async op wait = get waits No;
            op close(&H) { P = 0; }
            op fill(&H) { P = 4000000000; } }",
    ];
    for source in sources {
        assert!(explore(source).findings.is_empty());
    }
}

/// The cases that are proved dead in a net with these members, which has no instance.
fn never(members: &str) -> Vec<String> {
    let source = format!(
        "net n<const N: u32> {{ handle H = 1; place P = N; place Q: fifo<bool>; place Open = 1;
            op churn(&H) {{ take P; put P * 2; take Q(_); put Q(true); }}
            {members} }}"
    );
    let net = syncpetri_syntax::load(&source).unwrap().net;
    let name = |(state, position): (syncpetri_model::StateId, usize)| {
        let state = &net.states[state];
        let RuleKind::Case(class, _) = state.rules[position].kind else {
            panic!("only cases are reported");
        };
        net.ops[state.op].classes[class].name.clone()
    };
    never_enabled(&net).into_iter().map(name).collect()
}

#[test]
fn the_rules_alone_prove_a_case_dead() {
    for cases in [
        "Dead { when Q == 0; take Q(x); }",
        "Dead { when P > 0 && !(P >= 1); }",
        "Dead { when P + Q == 0; when Q > 0; }",
        "Dead { when Open == 0; }",
        "Dead { take Open; take Open; }",
        "Dead { when H == 0; }",
        "Always { put P; } Dead { otherwise; }",
        "Some { take Q(x); } None { when Q == 0; } Dead { otherwise; }",
        "state Nowhere { Dead {} } Done {}",
    ] {
        assert_eq!(
            never(&format!("op f(&H) {{ {cases} }}")),
            ["Dead"],
            "{cases}"
        );
    }
}

#[test]
fn the_rules_claim_nothing_that_could_happen() {
    for cases in [
        "A { when P == 7 && N == 0 && n > 5; }",
        "A { when Q == 0; put Q(true); take Q(x); }",
        "A { when P == 0; if n > 0 { put P; } when P == 1; }",
        "A { when Open == 5; } B { Open = n; }",
        "A { when H == 9; }",
        "may A {} B { otherwise; }",
        "A { take Q(true); } B { when Q == 0; } C { otherwise; }",
        "A { take P * n; } B { when P == 0; } C { otherwise; }",
        "A { for x in Q { when x; } } B { otherwise; }",
        "A { when P <= 2; } B { when P > 3; } C { otherwise; }",
        "A { when P - Q < 0; }",
    ] {
        let dead = never(&format!("op f(&H, n: 0..=1) {{ {cases} }}"));
        assert!(dead.is_empty(), "{cases}: {dead:?}");
    }
}
