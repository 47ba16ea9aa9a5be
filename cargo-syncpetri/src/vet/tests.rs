use std::sync::Arc;

use cargo_metadata::Edition;
use syncpetri_model::Model;
use syncpetri_syntax::suite::Instances;
use syncpetri_synthesis::{Settings as Synthesis, Synthesizer};

use super::vet;
use crate::cache::Goal;
use crate::settings::Settings;
use crate::template::{Calls, Script};

const NET: &str = "net channel {
    color Msg: fresh;
    handle Sender as tx = 1;
    handle Receiver as rx = 1;
    handle Permit borrows Sender;
    place Open = 1;
    place Cap = 1;
    place Buf: fifo<Msg>;
    reserve try_reserve(&Sender) -> Permit { while Open else Closed; from Cap else Full; }
    consume commit(Permit, m: Msg) { into Buf; }
    close close(&mut Receiver) { Open }
    op try_recv(&mut Receiver) { Got(m) { take Buf(m); put Cap; } Empty { otherwise; } }
    async op recv = try_recv waits Empty;
    probe len(&Receiver) = Buf;
    scenario race {
        try_reserve(tx) => Reserved(p);
        par { { commit(p, m1); } { close(rx); } }
        try_recv(rx);
        len(rx);
    }
}";

const ADAPTER: &str = "
use std::{future::Future, sync::Arc};
type Sender = lib::Sender<Msg>;
type Receiver = lib::Receiver<Msg>;
type Permit<'a> = lib::Permit<'a, Msg>;
fn new() -> (Sender, Receiver) { lib::channel() }
fn try_reserve(tx: &Sender) -> TryReserve<Permit<'_>> {
    match tx.try_reserve() {
        Ok(permit) => TryReserve::Reserved(permit),
        Err(error) if error.is_full() => TryReserve::Full,
        Err(lib::Closed) => TryReserve::Closed,
        Err(_) => unreachable!(),
    }
}
fn commit(permit: Permit<'_>, m: Msg) { permit.send(m); }
fn close(rx: &mut Receiver) { rx.close() }
fn try_recv(rx: &mut Receiver) -> TryRecv { rx.try_recv().map_or(TryRecv::Empty, TryRecv::Got) }
fn recv(rx: &mut Receiver) -> impl std::future::Future<Output = Msg> + '_ { rx.recv().outcome(|m| m) }
fn len(rx: &Receiver) -> usize { let length = rx.len(); length as usize }";

const SCENARIO: &str = "
fn run(t: &Run) -> Option<()> {
    let (tx, mut rx) = t.start(|| adapter::new())?;
    let p = t.call(1, || adapter::try_reserve(&tx))?.reserved()?;
    t.par2(
        |t| { t.call(2, || { p.send(t.message(1)); Commit::Done })?; Some(()) },
        |t| { t.call(3, || { rx.close(); Close::Done })?; Some(()) },
    )?;
    t.call(4, || rx.try_recv().map_or(TryRecv::Empty, |p| TryRecv::Got(p)))?;
    t.call(5, || Len::Done(rx.len()))?;
    t.finish(&[&tx, &rx])
}";

fn instances() -> Instances {
    let net = Arc::new(syncpetri_syntax::load(NET).unwrap().net);
    Instances {
        models: vec![Model::new(Arc::clone(&net), &[]).unwrap()],
        net,
    }
}

fn errors(instances: &Instances, goal: &Goal, code: &str) -> String {
    vet(instances, goal, code, &Settings::default(), Edition::E2024)
        .unwrap()
        .join("\n")
}

/// Checks that `honest` passes, and that each cheat is refused. A cheat is the text to replace, its
/// replacement, and part of the expected error.
#[track_caller]
fn assert_refused(goal: impl Fn(&Instances) -> Goal, honest: &str, cheats: &[(&str, &str, &str)]) {
    let instances = instances();
    let goal = goal(&instances);
    assert_eq!(errors(&instances, &goal, honest), "");
    for (old, new, why) in cheats {
        assert!(honest.contains(old), "{old}");
        let errors = errors(&instances, &goal, &honest.replace(old, new));
        assert!(
            errors.contains(why),
            "`{new}` is not refused with `{why}`, but with: {errors}"
        );
    }
}

#[test]
fn an_outcome_that_needs_a_skipped_operation_may_be_missing() {
    let adapter = ADAPTER.replace("Err(lib::Closed) => TryReserve::Closed,", "");
    let errors = |skipped: &str| {
        let settings = Settings {
            skip: Some(vec![skipped.into()]),
            ..Settings::default()
        };
        let errors = vet(
            &instances(),
            &Goal::Adapter,
            &adapter,
            &settings,
            Edition::E2024,
        );
        errors.unwrap().concat()
    };
    assert_eq!(errors("close"), "");
    assert!(errors("len").contains("never gives `TryReserve::Closed`"));
}

#[test]
fn an_outcome_may_come_through_a_closure_a_pattern_or_an_address() {
    let receive = "rx.try_recv().map_or(TryRecv::Empty, TryRecv::Got)";
    for honest in [
        "let mut got = None; rx.with(|it| got = Some(it)); got.map_or(TryRecv::Empty, TryRecv::Got)",
        "match rx { Open(it) => it.pop().map_or(TryRecv::Empty, TryRecv::Got), _ => TryRecv::Empty }",
        "if let Open(it) = rx { it.pop().map_or(TryRecv::Empty, TryRecv::Got) } else { TryRecv::Empty }",
        "rx.try_recv().filter(|it| !std::ptr::eq(it, it)).map_or(TryRecv::Empty, TryRecv::Got)",
    ] {
        let adapter = ADAPTER.replace(receive, honest);
        assert_ne!(adapter, ADAPTER);
        assert_eq!(errors(&instances(), &Goal::Adapter, &adapter), "");
    }
}

#[test]
fn cheating_adapters_are_refused() {
    let receive = "rx.try_recv().map_or(TryRecv::Empty, TryRecv::Got)";
    assert_refused(
        |_| Goal::Adapter,
        ADAPTER,
        &[
            (receive, "TryRecv::Empty", "never uses `rx`"),
            (
                receive,
                "let _ = rx.try_recv(); TryRecv::Empty",
                "does not come from the real call",
            ),
            (
                receive,
                "match rx.try_recv() { _ => TryRecv::Empty }",
                "never gives `TryRecv::Got`",
            ),
            (
                receive,
                "rx.try_recv(); rx.peek().map_or(TryRecv::Empty, TryRecv::Got)",
                "discards a result",
            ),
            (
                receive,
                "loop { if let Ok(m) = rx.try_recv() { break TryRecv::Got(m) } }",
                "`loop`",
            ),
            (receive, "TryRecv::Got(rx.try_recv().unwrap())", "`unwrap`"),
            ("if error.is_full()", "if false", "constant"),
            ("length as usize", "0", "does not come from the real call"),
            (
                "length as usize",
                "assert!(length < 2); length",
                "`assert!`",
            ),
            (
                "length as usize",
                "if length > 1 { return 1; } length",
                "`return`",
            ),
            (
                "|m| m",
                "|_| lib::any()",
                "does not come from the real call",
            ),
            ("rx.close()", "let _ = rx;", "never calls the library"),
            (
                "permit.send(m);",
                "drop(permit);",
                "ignores one of its parameters",
            ),
            (
                "permit.send(m);",
                "std::mem::forget((permit, m));",
                "`forget`",
            ),
            (
                "rx.close()",
                "let _ = std::panic::catch_unwind(|| rx.close());",
                "a panic must reach",
            ),
            ("rx.close()", "lib::sleep(1); rx.close()", "`sleep`"),
            (
                "rx.close()",
                "loom::thread::scope(|_| rx.close())",
                "the module `thread`",
            ),
            ("rx.close()", "unsafe { rx.close() }", "`unsafe`"),
            (
                "rx.close()",
                "vec![std::fs::read(\"x\")]; rx.close()",
                "`std::fs`",
            ),
            ("rx.close()", "vec![env!(\"HOME\")]; rx.close()", "`env!`"),
            ("rx.close()", "static N: u8 = 0; rx.close()", "no items"),
            ("sync::Arc", "sync::{Arc, Mutex}, net as n", "`std::net`"),
            ("use std::{", "use std as s; use s::{", "`std::*`"),
            ("use std::{", "use std::{self as s, ", "`std::self`"),
            ("fn close", "#[cfg(any())] fn close", "the attribute `cfg`"),
            (
                "fn close",
                "fn shut",
                "`fn close(rx: &mut Receiver)` is missing",
            ),
            ("fn close", "async fn close", "the signature of `close`"),
            (
                "rx: &Receiver) -> usize",
                "rx: &Receiver) -> Len",
                "the signature of `len`",
            ),
            ("fn new", "impl Drop for X {} fn new", "only `use`"),
        ],
    );
}

#[test]
fn cheating_scenarios_are_refused() {
    let close = "t.call(3, || { rx.close(); Close::Done })?;";
    let length = "t.call(5, || Len::Done(rx.len()))?;";
    let race = &SCENARIO[SCENARIO.find("t.par2").unwrap()..SCENARIO.find("t.call(4").unwrap()];
    let sequence = format!("t.call(2, || {{ p.send(t.message(1)); Commit::Done }})?; {close}");
    assert_refused(
        |instances| Goal::Scenario(instances.net.scenarios[0].clone()),
        SCENARIO,
        &[
            (race, &sequence, "must not run in sequence"),
            (
                race,
                &format!("t.par2(|t| {{ {sequence} Some(()) }}, |t| Some(()))?;"),
                "belongs in task 2",
            ),
            (race, "", "event 2, `commit(p, m1)` is missing"),
            (length, "", "event 5, `len(rx)` is missing"),
            (length, &length.repeat(2), "recorded twice"),
            (
                length,
                &format!("{length} t.call(6, || Len::Done(rx.len()))?;"),
                "does not have",
            ),
            (
                "t.par2(",
                &format!("{length} t.par2("),
                "must be written before event 5",
            ),
            (
                length,
                &format!("if let Some(_) = p {{ {length} }}"),
                "may be skipped only",
            ),
            (
                length,
                &format!("if rx.len() < 2 {{ {length} }}"),
                "outside any event",
            ),
            (
                length,
                &format!("rx.try_recv(); {length}"),
                "outside any event",
            ),
            (
                length,
                &format!("drop(tx); {length}"),
                "`tx` is dropped without",
            ),
            (
                length,
                &length.replace('?', ""),
                "must be recorded by `t.call(…)?`",
            ),
            ("Len::Done(rx.len())", "Len::Done(0)", "never uses `rx`"),
            (
                "Len::Done(rx.len())",
                "{ rx.len(); Len::Done(0) }",
                "does not come from the real call",
            ),
            (
                "Len::Done(rx.len())",
                "Len::Done(rx.len().min(tx.len()))",
                "it uses `tx`",
            ),
            (
                "Len::Done(rx.len())",
                "adapter::try_recv(&mut rx)",
                "another operation",
            ),
            ("rx.close();", "let _ = &rx;", "never calls the library"),
            ("t.message(1)", "t.message(2)", "its arguments are"),
            (
                "t.message(1)",
                "(t.message(1), t.message(1)).0",
                "its arguments are",
            ),
            (
                "adapter::new()",
                "lib::sturdier_channel()",
                "must begin with",
            ),
            ("&[&tx, &rx]", "&[&tx, &tx]", "must end with"),
            ("fn run", "fn helper() {} fn run", "only `use` items"),
        ],
    );
}

#[test]
fn all_that_the_template_writes_passes() {
    let instances = instances();
    let mut synthesizer = Synthesizer::new(&instances.models[0], Synthesis::short(1));
    for _ in 0..150 {
        let scenario = synthesizer.next_mixed().unwrap().unwrap();
        let code = Script::new(&instances, &scenario)
            .unwrap()
            .code(Calls::Steps);
        assert_eq!(
            errors(&instances, &Goal::Scenario(scenario), &code),
            "",
            "{code}"
        );
    }
}
