//! `blocking op` in nets, scenarios, adapters and cache files.

use std::sync::Arc;

use syncpetri_model::Model;
use syncpetri_model::replay::{Refusal, replay};
use syncpetri_syntax::analysis::{BUDGET, analyse};
use syncpetri_syntax::suite::{Cache, Defect, Instances};
use syncpetri_syntax::{compile, load};

fn source(members: &str) -> String {
    format!(
        "net lock {{
            handle Lock = 1;
            place Free = 1;
            op try_lock(&Lock) {{ Got {{ take Free; }} Busy {{ otherwise; }} }}
            blocking op lock = try_lock waits Busy;
            {members}
        }}"
    )
}

fn model(members: &str) -> Model {
    Model::new(Arc::new(load(&source(members)).unwrap().net), &[]).unwrap()
}

#[test]
fn each_mistake_has_one_clear_error() {
    for (members, expected) in [
        (
            "blocking op w(&Lock) { Done {} cancel {} }",
            "has no `cancel`",
        ),
        (
            "blocking op w(&Lock) { Done {} create {} }",
            "has no `create`",
        ),
        (
            "blocking op w = try_lock;",
            "`try_lock` is not an `async op`",
        ),
        ("blocking op w = w;", "`w` is not an `async op`"),
        ("blocking op w = trylock;", "`try_lock`"),
        (
            "async op a(&Lock) { Done {} create {} } blocking op w = a;",
            "`a` has a `create`",
        ),
        (
            "async op a(&Lock) { Done { take Gone; } } blocking op w = a;",
            "`Gone`",
        ),
        (
            "blocking op drop(Lock) { when Free > 0; } scenario s { lock(lock); }",
            "`lock` is dropped when the scenario ends, which may wait for ever",
        ),
        (
            "blocking op drop(Lock) { when Free > 0; } scenario s { lock(lock); drop lock; }",
            "`drop` may wait for ever",
        ),
        ("scenario s { lock(lock).await; }", "remove `.await`"),
        (
            "scenario s { lock(lock); lock(lock); }",
            "`lock` may wait for ever",
        ),
    ] {
        let error = compile(source(members).parse().unwrap()).error;
        let errors: Vec<_> = error
            .into_iter()
            .flatten()
            .map(|it| it.to_string())
            .collect();
        assert!(
            matches!(&errors[..], [only] if only.contains(expected)),
            "{members}: {errors:#?}"
        );
    }
}

#[test]
fn a_moved_handle_needs_no_cancel_rule() {
    let model = model("op drop(Lock) { put Free; } blocking op join(Lock) { when Free > 0; }");
    assert!(analyse(&model, BUDGET).findings.is_empty());
}

#[test]
fn analysis_runs_a_blocking_call_to_its_end() {
    let model = model(
        "place Marks;
         blocking op mark(&Lock) { when Free == 0; put Marks; }
         invariant unmarked: Marks == 0;",
    );
    let findings = analyse(&model, BUDGET).findings;
    let error = replay(&model, &findings[0].trace).unwrap_err();
    assert_eq!(error.event.number(), 2);
    assert_eq!(error.reason, Refusal::Invariant("unmarked".into()));
}

#[test]
fn a_cache_has_plain_steps_and_no_blocking_scenario() {
    let model = model("");
    let net = Arc::new(model.net().clone());
    let stale = |defect: Option<Defect>| match defect {
        Some(Defect::Stale(reason)) => reason,
        other => panic!("{other:?}"),
    };
    let header = |content| format!("syncpetri::cached! {{ format 1; by \"template\"; {content} }}");
    let adapter = header("adapter;") + "fn new() {} async fn lock(lock: &Lock) {}";
    assert!(stale(Cache::check_adapter(&adapter, &net).err()).contains("a plain `fn`"));

    let file = header("scenario s { lock(lock); }") + "fn run() {}";
    let instances = Instances {
        net,
        models: vec![model],
    };
    let defect = Cache::check_scenario("s.rs", &file, &instances, None).err();
    assert!(stale(defect).contains("`lock`, which is a `blocking op`"));
}
