//! For each shape that the language allows, synthesis draws a scenario that shows a fault in it.
//!
//! An edited copy of the net stands in for the faulty library. A scenario shows the fault if the
//! copy can answer in a way that the net does not allow.

use syncpetri_model::Model;
use syncpetri_model::replay::Replay;
use syncpetri_model::scenario::{Family, Scenario};
use syncpetri_synthesis::shrink::shrink;
use syncpetri_synthesis::{Settings, Synthesizer};

use crate::support::*;

/// A preset, and how many scenarios to draw from it.
type Budget = (fn(u64) -> Settings, usize);

const FEW_TRACES: Budget = (Settings::between_calls, 400);
const FEW_RACES: Budget = (Settings::at_atomics, 400);
/// A third of a suite's scenarios on `steps`: the share of one instance in three.
const TRACES: Budget = (Settings::between_calls, 5_300);
/// A race counts for several scenarios, so a suite on `preempt` gets through fewer.
const RACES: Budget = (Settings::at_atomics, 2_400);

struct Planted {
    net: Model,
    library: Model,
}

impl Planted {
    /// `members` is the net, and the library has each text of `edits` replaced.
    fn new(members: &str, edits: &[(&str, &str)]) -> Self {
        let mut edited = members.to_owned();
        for (right, wrong) in edits {
            assert!(edited.contains(right), "{right}");
            edited = edited.replace(right, wrong);
        }
        let load = |members: &str| model(&format!("net n {{ {members} }}"), &[]);
        Self {
            net: load(members),
            library: load(&edited),
        }
    }

    fn shows_in(&self, scenario: &Scenario) -> bool {
        let allowed = replayed(&self.net, scenario).facts;
        let mut run = Replay::new(&self.library);
        run.advance(&self.library, scenario).is_err()
            || run.facts.iter().zip(&allowed).any(|(seen, allowed)| {
                seen.may_stop && !allowed.may_stop
                    || seen.may_pend && !allowed.may_pend
                    || seen
                        .outcomes
                        .iter()
                        .any(|outcome| !allowed.outcomes.contains(outcome))
            })
    }

    /// The shortest form of the first scenario that shows it.
    #[track_caller]
    fn witness(&self, budget: Budget) -> String {
        let first = self.found(budget);
        outline(
            &self.net,
            &shrink(&self.net, &first, |candidate| self.shows_in(candidate)),
        )
    }

    /// The first scenario that shows it. A second must too, or it may be luck.
    #[track_caller]
    fn found(&self, (preset, count): Budget) -> Scenario {
        let showing = suite(&self.net, preset, count).filter(|scenario| self.shows_in(scenario));
        let mut showing: Vec<_> = showing.take(2).collect();
        assert_eq!(showing.len(), 2, "too few scenarios show the fault");
        showing.swap_remove(0)
    }
}

const QUEUE: &str = "
    color Msg: fresh;
    const CAP = 2;
    handle Queue as q = 1;
    place Buf: fifo<Msg>;
    op push(&Queue, m: Msg) { Pushed { when Buf < CAP; put Buf(m); } Full { otherwise; } }
    op pop(&Queue) { Got(m) { take Buf(m); } Empty { otherwise; } }
    probe len(&Queue) = Buf;
    probe is_empty(&Queue) = Buf == 0;";

/// Makes the library count its pushes in `Pushes`, and its pops in `Pops`.
const COUNTING: [(&str, &str); 3] = [
    ("place Buf", "place Pushes; place Pops; place Buf"),
    ("put Buf(m);", "put Buf(m); put Pushes;"),
    ("take Buf(m);", "take Buf(m); put Pops;"),
];

fn queue(capacity: &str, right: &str, wrong: &str) -> Planted {
    let members = QUEUE.replace("CAP = 2", &format!("CAP = {capacity}"));
    Planted::new(&members, &[&COUNTING[..], &[(right, wrong)]].concat())
}

#[test]
fn the_new_object() {
    let flag =
        "handle Flag = 1; place Set = 0; op set(&Flag) { Set = 1; } probe is_set(&Flag) = Set > 0;";
    let born_set = Planted::new(flag, &[("Set = 0", "Set = 1")]);
    assert_eq!(born_set.witness(FEW_TRACES), "is_set(flag);");
    let only_probe = Planted::new("handle H = 1; probe len(&H) = 0;", &[("= 0", "= 99")]);
    assert_eq!(only_probe.witness(FEW_TRACES), "len(h);");
    let lazy = queue(
        "2",
        "len(&Queue) = Buf",
        "len(&Queue) = if Pushes == 0 { 9 } else { Buf }",
    );
    assert_eq!(lazy.witness(FEW_TRACES), "len(q);");
}

#[test]
fn each_operation_comes_first_in_some_scenario() {
    let model = Planted::new(QUEUE, &[]).net;
    let firsts: Vec<_> = suite(&model, Settings::between_calls, 400)
        .map(|scenario| scenario.op_of(0.into()))
        .collect();
    assert!(model.net().ops.indices().all(|op| firsts.contains(&op)));
}

#[test]
fn the_first_calls_race() {
    let sets_up_twice = "step { when Pushes == 0; goto Fresh; } state Fresh { Full { when Pushes > 0; } Pushed { otherwise; put Buf(m); put Pushes; } } Pushed { when Pushes > 0; when Buf";
    queue("2", "Pushed { when Buf", sets_up_twice).found(FEW_RACES);
}

#[test]
fn a_handle_that_is_not_sync_or_not_send() {
    for (owner, other) in [
        (", !Sync", ""),
        (", !Sync", ", !Sync"),
        (", !Send, !Sync", ", !Sync"),
    ] {
        let members = format!(
            "handle Other = 1{other}; handle Owner = 1{owner}; place N;
            op other_bump(&Other) -> N {{ put N; }}
            op bump(&Owner) -> N {{ put N; }}"
        );
        let lost_update =
            "bump(&Owner) { step { goto Read(N); } state Read(n: u32) { Done(n) { N = n + 1; } } }";
        Planted::new(&members, &[("bump(&Owner) -> N { put N; }", lost_update)]).found(FEW_RACES);
    }
}

/// A lock whose guard reads and then writes a value.
fn lock(marks: &str, taking: &str) -> String {
    format!(
        "handle Lock = 1; handle Guard borrows Lock{marks}; place Value; {taking}
        op bump(&mut Guard) {{ step {{ goto Read(Value); }} state Read(n: u32) {{ Done(n) {{ Value = n + 1; }} }} }}"
    )
}

#[test]
fn a_guard_is_taken_used_and_dropped_in_a_task() {
    let got = "Got(Guard) { when Guard == 0; }";
    let check_then_act = "step { when Guard == 0; goto Checked; } state Checked { Got(Guard) {} }";
    for marks in ["", ", !Send, !Sync"] {
        for taking in [
            format!("op try_lock(&Lock) {{ {got} Busy {{ otherwise; }} contended Busy {{}} }}"),
            format!("blocking op lock(&Lock) {{ {got} }}"),
            format!("async op lock(&Lock) {{ {got} }}"),
        ] {
            let planted = Planted::new(&lock(marks, &taking), &[(got, check_then_act)]);
            let bumps_twice = |scenario: &Scenario| {
                let bumps = |task: &_| {
                    let mut events = scenario.events_of(*task);
                    events.any(|id| planted.net.net().ops[scenario.op_of(id)].name == "bump")
                };
                scenario.tasks().filter(bumps).count() >= 2
            };
            let drawn: Vec<_> = suite(&planted.net, Settings::at_atomics, 200).collect();
            let races = drawn
                .iter()
                .filter(|scenario| scenario.family == Family::Concurrent)
                .count();
            let sections = drawn
                .iter()
                .filter(|scenario| bumps_twice(scenario) && planted.shows_in(scenario))
                .count();
            assert!(
                races > drawn.len() / 2 && sections >= 20,
                "{races}, {sections}: {taking}{marks}"
            );
        }
    }
}

#[test]
fn a_guard_from_before_the_race_releases_a_blocked_call() {
    let members = lock(
        ", !Send, !Sync",
        "blocking op lock(&Lock) { Got(Guard) { when Guard == 0; } }",
    );
    let model = Planted::new(&members, &[]).net;
    let hands_over =
        |scenario: &Scenario| outline(&model, scenario).contains("| drop guard; | let");
    assert!(
        suite(&model, Settings::at_atomics, 200)
            .filter(hands_over)
            .count()
            >= 2
    );
}

#[test]
fn a_blocking_call_that_takes_several_others_to_release() {
    let barrier = "handle Barrier = 1;
        blocking op wait(&Barrier) {
            Leader { when Waiting == 2; for w in Waiting { w.goto Free; } }
            step { otherwise; goto Waiting; }
            state Waiting: fifo {}
            state Free { Follower {} }
        }";
    let wakes_one = Planted::new(barrier, &[("in Waiting", "in first Waiting")]);
    wakes_one.found(FEW_RACES);
    let latch = "handle Latch = 1; place Arrived;
        op arrive(&Latch) { put Arrived; }
        blocking op wait(&Latch) { Done { take Arrived * 3; } }";
    let misses_early_waiter = "step { when Arrived == 0; goto Lost; } state Lost {} Done {";
    Planted::new(latch, &[("Done {", misses_early_waiter)]).found(FEW_RACES);
}

#[test]
fn blocking_calls_in_sequence() {
    let members = format!("{QUEUE} blocking op take(&Queue) {{ Taken(x) {{ take Buf(x); }} }}");
    let counted = |nth: &str| {
        let wrong =
            format!("Taken(x) {{ take Buf(x); put Takes; if Takes == {nth} {{ put Buf(x); }} }}");
        Planted::new(
            &members,
            &[
                ("place Buf", "place Takes; place Buf"),
                ("Taken(x) { take Buf(x); }", &wrong),
            ],
        )
    };
    counted("4").found(FEW_RACES);
    counted("32").found(RACES);
}

#[test]
fn arguments_of_every_domain() {
    let members = "color Mode: enum { A, B, C }; color Small: 0..=2; color Pair: (Mode, Small);
        handle H = 1;
        op call(&H, n: 0..=1000, b: bool, pair: Pair) -> true {}";
    for wrong in [
        "n != 0",
        "n != 1000 || b",
        "pair.0 != Mode::C || pair.1 != 2 || !b",
    ] {
        Planted::new(members, &[("-> true", &format!("-> {wrong}"))]).found(FEW_TRACES);
    }
}

#[test]
fn handles_up_to_their_max_and_in_each_pairing() {
    let members = "handle Root = 1; handle Leaf(id: u32) borrows Root, max 8; place Made;
        op leaf(&Root) -> Leaf(Made) { put Made; }
        probe count(&Root) = Leaf;
        probe same(a: &Leaf, b: &Leaf) = a.id == b.id;
        op merge(a: &mut Leaf, b: Leaf) -> a.id < b.id {}";
    for edit in [
        ("count(&Root) = Leaf", "count(&Root) = min(Leaf, 7)"),
        ("a.id == b.id", "false"),
        ("a.id == b.id", "true"),
        ("a.id < b.id", "false"),
        ("a.id < b.id", "true"),
    ] {
        Planted::new(members, &[edit]).found(FEW_TRACES);
    }
}

#[test]
fn a_future_that_is_never_polled_and_a_call_that_should_panic() {
    let members = "handle H = 1; place Held;
        async op hold(&H) { create { put Held; } cancel { take Held; } Done { take Held; } }
        op check(&H) { Fine { when Held < 2; } Panics { otherwise; } }
        probe held(&H) = Held;";
    for edit in [
        ("cancel { take Held; }", "cancel { put Held; }"),
        ("Held < 2", "Held < 3"),
    ] {
        Planted::new(members, &[edit]).found(FEW_TRACES);
    }
}

#[test]
fn a_large_buffer_when_it_is_full() {
    queue("16", "Buf < CAP", "Buf <= CAP").found(FEW_TRACES);
    queue("100", "Buf < CAP", "Buf <= CAP").found(TRACES);
}

#[test]
fn a_counter_that_wraps_at_256() {
    for capacity in ["2", "8"] {
        queue(
            capacity,
            "Full { otherwise;",
            "Full { otherwise; when Pushes != 256;",
        )
        .found(TRACES);
        queue(
            capacity,
            "Empty { otherwise;",
            "Empty { otherwise; when Pops != 255;",
        )
        .found(TRACES);
    }
}

/// A `pop` that goes wrong if `overtaken` holds once it has read `held`, `pushes` and `pops`.
fn two_step_pop(capacity: &str, overtaken: &str) -> Planted {
    let wrong = format!(
        "op pop(&Queue) {{
            step {{ goto Read(Buf, Pushes, Pops); }}
            state Read(held: u32, pushes: u32, pops: u32) {{
                Got(x) {{ when !({overtaken}); take Buf(x); put Pops; }}
                Empty {{ when !({overtaken}) && Buf == 0; }}
            }}
        }}"
    );
    queue(
        capacity,
        "op pop(&Queue) { Got(m) { take Buf(m); put Pops; } Empty { otherwise; } }",
        &wrong,
    )
}

#[test]
fn a_call_is_undone_and_redone_under_another() {
    two_step_pop("4", "held > 0 && Buf == held && Pops > pops").found(FEW_RACES);
    two_step_pop("4", "held > 1 && Pops == pops + 2 && Pushes == pushes + 1").found(RACES);
}

#[test]
fn races_at_the_end_of_a_block() {
    two_step_pop("2", "pops == 31 && Pushes + Pops > pushes + pops").found(RACES);
    two_step_pop(
        "1000",
        "pushes >= 32 && held <= 3 && Pushes + Pops > pushes + pops",
    )
    .found(RACES);
}

const GATE: &str = "handle Gate = 1;
    async op wait(&Gate) { step { goto Queue; } state Queue: fifo {} state Free { Done {} } }
    op open(&Gate) { for w in Queue { w.goto Free; } }";

#[test]
fn a_race_with_a_crowd() {
    let in_batches = "op open(&Gate) {
        step { goto Counted(Queue); }
        state Counted(n: u32) { Done { when n <= 32 || n == Queue; for w in Queue { w.goto Free; } } }
    }";
    Planted::new(
        GATE,
        &[(
            "op open(&Gate) { for w in Queue { w.goto Free; } }",
            in_batches,
        )],
    )
    .found(RACES);
}

#[test]
fn a_crowd_is_no_larger_than_the_net_can_hold() {
    let slots = "handle Hub = 1; handle Slot, max 3; invariant few: Slot <= 6;
        op join(&Hub) -> Slot {}
        async op wait(&mut Slot) { when Hub == 0; }";
    for members in [slots, &format!("{GATE} invariant few: Queue + Free <= 6;")] {
        let model = Planted::new(members, &[]).net;
        let mut synthesizer = Synthesizer::new(&model, Settings::between_calls(1));
        let mut largest = 0;
        for _ in 0..600 {
            let scenario = synthesizer.next(Family::Legal).unwrap().unwrap();
            for (_, markings) in markings_before(&model, &scenario) {
                let waiting = markings[0].calls().iter().filter(|call| call.polled);
                largest = largest.max(waiting.count());
            }
        }
        assert_eq!(largest, 6);
    }
}

#[test]
fn the_last_handle_goes_while_the_same_call_runs_twice() {
    let members = "handle Strong = 1; handle Weak; place Count = 1;
        op clone(&Strong) -> Strong { put Count; }
        op drop(Strong) { take Count; }
        op downgrade(&Strong) -> Weak {}
        op upgrade(&Weak) { Upgraded(Strong) { when Count > 0; put Count; } Gone { otherwise; } }
        probe count(&Weak) = Count;";
    let adds_first =
        "step { otherwise; put Count; goto Undoing; } state Undoing { Gone { Count = 0; } }";
    let planted = Planted::new(members, &[("Gone { otherwise; }", adds_first)]);
    let has_three_tasks =
        |scenario: &Scenario| scenario.tasks().len() == 3 && planted.shows_in(scenario);
    assert!(
        suite(&planted.net, Settings::at_atomics, 400)
            .filter(has_three_tasks)
            .count()
            >= 5
    );
}

#[test]
fn a_max_that_the_author_wrote_holds_in_every_race() {
    let members = "handle Strong = 1, max 2; handle Weak, max 2;
        op downgrade(&Strong) -> Weak {}
        op upgrade(&Weak) { Upgraded(Strong) { when Strong > 0; } Gone { otherwise; } }";
    let model = Planted::new(members, &[]).net;
    for scenario in suite(&model, Settings::at_atomics, 400) {
        assert!(
            replayed(&model, &scenario)
                .facts
                .iter()
                .all(|facts| !facts.may_exceed_max)
        );
    }
}
