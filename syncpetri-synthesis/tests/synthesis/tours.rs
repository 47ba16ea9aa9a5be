//! The first few scenarios call every operation so that it succeeds.

use std::collections::BTreeSet;

use syncpetri_model::Model;
use syncpetri_synthesis::{Settings, Synthesizer};

use crate::stock::stock;
use crate::support::*;

/// The operations that none of the first `count` scenarios may call with success.
fn unreached(model: &Model, settings: Settings, count: usize) -> Vec<String> {
    let net = model.net();
    let mut left: BTreeSet<_> = net.ops.indices().collect();
    for scenario in draw(model, settings, count) {
        for (id, facts) in replayed(model, &scenario).facts.iter_enumerated() {
            if facts.outcomes.iter().any(|outcome| outcome.class == 0) {
                left.remove(&scenario.op_of(id));
            }
        }
    }
    left.iter().map(|op| net.ops[*op].name.clone()).collect()
}

#[test]
fn on_the_stock_nets() {
    for (name, args) in [
        ("mpsc", &[1][..]),
        ("semaphore", &[0]),
        ("broadcast", &[2]),
        ("watch", &[]),
        ("oneshot", &[]),
        ("notify", &[]),
        ("mpmc", &[1]),
        ("blocking_bounded", &[1]),
    ] {
        let model = stock(name, args);
        for seed in 0..8 {
            let missed = [
                unreached(&model, Settings::between_calls(seed), 10),
                unreached(&model, Settings::at_atomics(seed), 16),
            ];
            assert_eq!(missed.concat(), [""; 0], "{name}, seed {seed}");
        }
    }
}

#[test]
fn on_calls_that_take_much_preparation() {
    let source = "net vault {
        handle Door = 1;
        handle Key(turns: u32);
        place Phase;
        place Left;
        place Right;
        place Coins;
        op first(&Door) { Done { when Phase == 0; Phase = 1; } Early { otherwise; } }
        op second(&Door) { Done { when Phase == 1; Phase = 2; } Early { otherwise; } }
        op third(&Door) { Made(Key(0)) { when Phase == 2; } Early { otherwise; } }
        op turn(k: &mut Key) { k.turns += 1; }
        op unlock(k: &Key) { Open { when k.turns == 3; } Shut { otherwise; } }
        op left(&Door) { Left = 1; }
        op right(&Door) { Right = 1; }
        op both(&Door) requires Left + Right == 2 {}
        op save(&Door) { put Coins; }
        op spend(&Door) { Spent { take Coins * 50; } Poor { otherwise; } }
        async op wait(&Door) { step { goto Queue; } state Queue: fifo {} state Free { Done {} } }
        op open(&Door) requires Queue > 8 { for w in Queue { w.goto Free; } }
        blocking op meet(&Door) {
            Met { when Alone > 0; for w in Alone { w.goto Found; } }
            step { otherwise; goto Alone; }
            state Alone {}
            state Found { Met {} }
        }
    }";
    let model = model(source, &[]);
    for seed in 0..8 {
        assert_eq!(
            unreached(&model, Settings::at_atomics(seed), 16),
            [""; 0],
            "seed {seed}"
        );
    }
}

#[test]
fn a_successor_repeats_no_tour_and_still_draws_long_traces() {
    let model = channel(2);
    let reached = model.net().ops.indices().collect();
    let short_life = |seed, resumes| {
        let mut synthesizer = Synthesizer::new(&model, Settings::between_calls(seed));
        if resumes {
            synthesizer.resume(&reached);
        }
        (0..10)
            .map(|_| synthesizer.next_mixed().unwrap().unwrap())
            .collect::<Vec<_>>()
    };
    for resumes in [false, true] {
        let lives: Vec<_> = (0..60).map(|seed| short_life(seed, resumes)).collect();
        let starts_with_race = lives.iter().any(|life| !life[0].race().is_empty());
        let has_long_trace = lives
            .iter()
            .flatten()
            .any(|scenario| scenario.events.len() > 64);
        assert_eq!((starts_with_race, has_long_trace), (resumes, resumes));
    }
}
