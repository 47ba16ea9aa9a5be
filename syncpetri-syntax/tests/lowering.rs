//! What the shorter forms of the language stand for.

use syncpetri_model::net::{Net, Pattern, RuleKind, Stmt};
use syncpetri_model::scenario::Printer;
use syncpetri_syntax::{ScenarioSyntax, compile, load, load_named};

fn net(members: &str) -> Net {
    let declarations = "color Msg: fresh; handle Tx = 1; handle Permit;
        place Open = 1; place Cap = 1; place Buf: fifo<Msg>;";
    let source = format!("net n {{ {declarations} {members} }}");
    load(&source).unwrap().net
}

fn body<'a>(net: &'a Net, op: &str) -> &'a [Stmt] {
    &net.states[net.ops[net.op_named(op).unwrap()].start].rules[0].body
}

fn scenario_names(source: &str, name: &str) -> Vec<(String, Vec<i64>)> {
    let scenarios = load_named(source, name).unwrap().net.scenarios;
    scenarios.into_iter().map(|it| (it.name, it.args)).collect()
}

#[test]
fn built_in_schemas_equal_what_one_would_write() {
    let with_schemas = net("
        clone copy(Tx);
        reserve hold(&Tx) -> Permit { while Open else Closed; from Cap else Full; }
        consume commit(Permit, m: Msg) -> Tx { into Buf; }
        close close(&mut Tx) { Open }");
    let written = net("
        op copy(original: &Tx) -> Tx {}
        op hold(&Tx) {
            Reserved(Permit) { when Open > 0; take Cap; }
            Closed { when Open == 0; }
            Full { otherwise; }
        }
        op drop(Permit) { put Cap; }
        op commit(Permit, m: Msg) -> Tx { put Buf(m); }
        op close(&mut Tx) { Open = 0; }");
    assert_eq!(with_schemas, written);
}

#[test]
fn the_conditions_of_reserve_take_precedence_as_written() {
    let source = |conditions: &str, class: &str| {
        format!(
            "net n {{ handle Tx = 1; handle Permit; place Open; place Cap;
                reserve hold(&Tx) -> Permit {{ {conditions} }}
                op open(&Tx) {{ Open = 1; }}
                op fill(&Tx) {{ Cap = 1; }}
                scenario both_fail {{ hold(tx) => {class}; }} }}"
        )
    };
    let compiles = |source: String| compile(source.parse().unwrap()).error.is_none();
    let open_first = "while Open else Closed; from Cap else Full;";
    let pool_first = "from Cap else Full; while Open else Closed;";
    assert!(compiles(source(open_first, "Closed")) && !compiles(source(open_first, "Full")));
    assert!(compiles(source(pool_first, "Full")) && !compiles(source(pool_first, "Closed")));
}

#[test]
fn an_explicit_drop_replaces_different_defaults() {
    let net = net("
        reserve a(&Tx) -> Permit { from Cap else Full; }
        reserve b(&Tx) -> Permit { from Open else Full; }
        op drop(Permit) {}");
    let drop = &net.ops[net.handles.last().unwrap().drop];
    assert_eq!(net.states[drop.start].rules[0].body, []);
}

#[test]
fn guards_split_into_tidy_conjuncts() {
    let net = net("op f(&Tx) { when Buf==0&&(Cap>0||!(Open<1))&&min(Cap,1)*2>=Tx.len(); }");
    let texts = body(&net, "f").iter().map(|stmt| match stmt {
        Stmt::When(condition) => condition.text.as_str(),
        other => panic!("{other:?}"),
    });
    let expected = [
        "Buf == 0",
        "Cap > 0 || !(Open < 1)",
        "min(Cap, 1) * 2 >= Tx.len()",
    ];
    assert_eq!(texts.collect::<Vec<_>>(), expected);
}

#[test]
fn a_name_in_scope_is_compared_and_a_new_one_is_bound() {
    let net = net("place Pool: bag<(u32, Msg)>; op f(&Tx, k: 0..=1) -> m { take Pool((k, m)); }");
    let [
        Stmt::Take {
            pattern: Pattern::Tuple(parts),
            text,
            ..
        },
    ] = body(&net, "f")
    else {
        panic!("{:?}", body(&net, "f"));
    };
    assert!(matches!(parts[..], [Pattern::Equal(_), Pattern::Bind(_)]));
    assert_eq!(text, "take Pool((k, m))");
}

#[test]
fn waits_leaves_a_pending_rule_in_place_of_the_class() {
    let net = net("
        op get(&Tx, n: 1..=2) { Got { take Cap * n; take Open; } No { when Open > 0; } Closed { otherwise; } }
        async op wait = get waits No;");
    let op = &net.ops[net.op_named("wait").unwrap()];
    let classes: Vec<_> = op.classes.iter().map(|class| &class.name).collect();
    assert_eq!(classes, ["Got", "Closed"]);
    assert_eq!(net.states[op.start].rules[1].kind, RuleKind::Pending);
    let weighted: Vec<_> = op.hand_overs.iter().map(|it| it.weighted).collect();
    assert_eq!(weighted, [true, false]);
}

#[test]
fn a_shared_state_is_read_through_the_slots_of_each_operation() {
    let source = "net n {
        handle Tx = 1;
        async op one(&Tx) { step { goto Queue(1); } state Queue(got: u32): fifo { Done { when got > 9; } } }
        async op two(&Tx, n: 0..=0) { step { goto Queue(2); } state Queue(got: u32): fifo { Done { when got > 9; } } }
        op bump(&Tx) { for w in last Queue { w.got += 4; } }
        probe totals(&Tx) = (Queue, Queue.sum(|w| w.got), two::Queue.sum(|w| w.got), New);
        scenario both {
            let a = one(tx); let b = two(tx, 0); let c = one(tx);
            poll a; poll b; bump(tx);
            totals(tx) => (2, 7, 6, 1);
        }
    }";
    assert!(compile(source.parse().unwrap()).error.is_none());
    let wrong = source.replace("(2, 7, 6, 1)", "(2, 3, 2, 1)");
    assert!(compile(wrong.parse().unwrap()).error.is_some());
}

#[test]
fn scenarios_are_inherited_where_they_correspond_and_replay() {
    let source = "
        net base<const N: u32> {
            handle H = 1;
            probe size(&H) = N;
            scenario one for base<1> { size(h) => 1; }
            scenario any { size(h); }
        }
        net same<const K: u32> extends base<K> {}
        net fixed extends base<1> {}
        net other extends base<2> {}
        net shifted<const K: u32> extends base<K + 1> {}
        net changed extends base<1> { probe size(&H) = 7; }
        net retyped extends base<1> { probe size(&H, n: 0..=1) = n; }";
    let (one, any) = (|args| ("one".to_owned(), args), ("any".to_owned(), vec![]));
    assert_eq!(scenario_names(source, "same"), [one(vec![1]), any.clone()]);
    assert_eq!(scenario_names(source, "fixed"), [one(vec![]), any.clone()]);
    for name in ["other", "shifted", "changed"] {
        assert_eq!(scenario_names(source, name), std::slice::from_ref(&any));
    }
    assert_eq!(scenario_names(source, "retyped"), []);
    for module in compile(source.parse().unwrap()).modules {
        let (instance, text) = module.content.unwrap();
        assert_eq!(load(&text).unwrap(), instance);
    }
}

#[test]
fn every_form_of_line_prints_as_it_was_read() {
    let net = net("
        color Mode: enum { Fast, Slow };
        clone copy(Tx);
        op own(Tx, x: (Mode, bool, Msg)) { Held(Permit, 1) { take Cap; } Full(Tx) { otherwise; } }
        async op hold(&Tx) { Held(Permit) { take Cap; } Closed { when Open == 0; } }");
    let text = "near_legal scenario all_forms {
    1: let tx2 = copy(tx);
    2: let Held(p, _) | Full(tx3) = own(tx2, (Mode::Slow, true, m2));
    3: let f = hold(tx);
    par {
        {
            4: let Held(q) = poll f with new_waker;
            5: drop f?;
        }
        {
            6: let g = hold(tx3?);
            7: let Held(r) = g?.await;
        }
    }
    8: drop p?;
    9: hold(tx).await;
}";
    let syntax: ScenarioSyntax = syn::parse_str(text).unwrap();
    let scenario = &syntax.resolve(&net).unwrap().scenario;
    assert_eq!(
        Printer {
            net: &net,
            scenario
        }
        .text(),
        text
    );
}

#[test]
fn a_range_has_the_type_of_its_probe() {
    let loads = |probe| load(&format!("net n {{ handle Tx = 1; place Cap; {probe} }}")).is_ok();
    assert!(loads("probe full(&Tx) = Cap == 0 in (Cap == 0)..=true;"));
    assert!(!loads("probe full(&Tx) = Cap == 0 in 0..=1;"));
    assert!(!loads("probe free(&Tx) = Cap in false..=true;"));
    assert!(!loads("probe both(&Tx) = (Cap, 1) in (0, 0)..=(1, 1);"));
}

#[test]
fn an_effect_stands_for_its_statements_and_shares_no_names_with_its_rule() {
    let rule = |middle| format!("op f(&Tx) -> k {{ let k = 1; {middle} put Cap * k; }}");
    let effect = "effect refill { let k = Open; put Cap * k; }";
    assert_eq!(
        net(&format!("{effect} {}", rule("refill;"))),
        net(&rule("let j = Open; put Cap * j;"))
    );
}

#[test]
fn a_mistake_in_an_effect_is_reported_once() {
    for (effect, message) in [
        ("effect e { put Cap * n; }", "`n`"),
        ("effect e { e; }", "cannot use another"),
        ("effect e { goto New; }", "no call to move"),
    ] {
        let source = format!(
            "net n {{ handle Tx = 1; place Cap; {effect} op f(&Tx, n: 0..=1) {{ e; e; }} }}"
        );
        let errors = compile(source.parse().unwrap()).error.unwrap();
        let errors: Vec<_> = errors.into_iter().map(|it| it.to_string()).collect();
        assert!(
            matches!(&errors[..], [only] if only.contains(message)),
            "{errors:?}"
        );
    }
}

#[test]
fn max_is_the_largest_term_or_zero() {
    let source = "net n {
        handle Tx = 1; handle Permit(n: u32);
        op hold(&Tx, n: 0..=3) -> Permit(n) {}
        probe largest(&Tx) = Permit.max(|p| p.n);
        scenario s { largest(tx) => 0; let a = hold(tx, 3); let b = hold(tx, 2); largest(tx) => 3; }
    }";
    assert!(compile(source.parse().unwrap()).error.is_none());
}
