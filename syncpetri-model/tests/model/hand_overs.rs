//! Skipping the views that a rule cannot tell apart loses no move.

use std::collections::HashSet;

use syncpetri_model::firing::{Move, Progress};
use syncpetri_model::{ClassId, Marking, Model, Outcome, Value};

use crate::support::*;

const BODIES: [&str; 7] = [
    "A { take P * n; } B { otherwise; }",
    "A { when P == n; } B { when n < P; put P; } C { otherwise; }",
    "A { when P != n && P <= 2 * n; take P; take P * n; } B { otherwise; }",
    "A(min(n, P)) { take P * min(P, n); }",
    "A { when P >= n; P = 1; } B { otherwise; }",
    "A { when P > Q; take Q * n; } B { when min(P, Q) == n; } C { otherwise; }",
    "A { take Q * n; put P * 2; when P > 4; } B { when Q >= 1; take P * 3; } C { otherwise; }",
];

/// A net in which `get` waits and claims both places, and `act` has the cases in `body`.
fn with_cases(body: &str, tokens: i64) -> Model {
    let source = format!(
        "net n {{
            handle H = 1;
            place P = {tokens};
            place Q = 4;
            op try_get(&H, n: 1..=2) {{ Got {{ take Q * 9; take P * n; }} Empty {{ otherwise; }} }}
            async op get = try_get waits Empty;
            op act(&H, n: 0..=5) {{ {body} }}
            probe count(&H) = P;
        }}"
    );
    model(&source, &[])
}

fn moves(model: &Model, call: &str) -> Vec<Move> {
    let scenario = scenario(model, &format!("let f = get(h, 1); poll f; {call};"));
    let (event, markings) = markings_before(model, &scenario).pop().unwrap();
    let activity = scenario.activity(model.net(), event, &markings[0]);
    model.moves(&markings[0], activity).unwrap().into_vec()
}

fn ends(moves: Vec<Move>) -> HashSet<(Marking, Progress)> {
    let ends = moves.into_iter().map(|it| (it.marking, it.progress));
    ends.collect()
}

#[test]
fn the_moves_are_those_of_all_views() {
    for body in BODIES {
        let skipping = with_cases(body, 7);
        // A rule that computes with a count leaves no margin, so every view is visited.
        let body = body.replacen("{ ", "{ when P + Q >= 0; ", 1);
        let exhaustive = with_cases(&body, 7);
        for n in 0..=5 {
            let call = format!("act(h, {n})");
            let all = moves(&exhaustive, &call);
            assert!(all.len() >= 8 * 5);
            assert_eq!(ends(moves(&skipping, &call)), ends(all), "{body} {n}");
        }
    }
}

#[test]
fn their_number_does_not_grow_with_the_count() {
    let count = |tokens| moves(&with_cases(BODIES[0], tokens), "act(h, 3)").len();
    assert_eq!([count(10), count(4_000_000_000)], [2, 2]);
}

#[test]
fn a_probe_may_read_what_any_view_holds() {
    let model = &with_cases(BODIES[0], 1000);
    let scenario = scenario(model, "let f = get(h, 1); poll f; count(h);");
    let (event, markings) = markings_before(model, &scenario).pop().unwrap();
    let activity = scenario.activity(model.net(), event, &markings[0]);
    let may_read = |number| {
        let outcome = Outcome {
            class: ClassId::new(0),
            values: [Value::Int(number)].into_iter().collect(),
        };
        model
            .probe_may_read(&markings[0], activity, &outcome)
            .unwrap()
    };
    assert_eq!(
        [1001, 1000, 400, 0, -1].map(may_read),
        [false, true, true, true, false]
    );
}
