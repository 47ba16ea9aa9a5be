//! Holds the oracle against a brute-force check, on seeded random histories of a small channel.

mod brute_force;
mod channel;
mod constructs;
mod simulation;
mod store;

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use syncpetri_model::Model;

use self::simulation::{History, Honesty};
use super::{Accepted, Failure, Memo, Oracle, Order};
use crate::oracle::{Layer, Mismatch};
use crate::record::log::{Record, Stop};

const ORDERS: [Order; 2] = [Order::RealTime, Order::Causal];

fn for_histories(count: u64, honesty: Honesty, mut check: impl FnMut(&Model, &History)) {
    let net = Arc::new(syncpetri_syntax::load(channel::NET).unwrap().net);
    let models = [1, 2].map(|capacity| Model::new(Arc::clone(&net), &[capacity]).unwrap());
    for seed in 0..count {
        let model = &models[seed as usize % 2];
        check(
            model,
            &simulation::run(model, honesty, Rng::with_seed(seed)),
        );
    }
}

fn judge(model: &Model, history: &History, order: Order, log: &[Record]) -> Option<Failure> {
    let oracle = Oracle {
        model,
        scenario: &history.scenario,
        order,
        survivors: None,
        has_model: true,
    };
    oracle.judge(log).1
}

#[test]
fn memory_accepts_just_what_the_oracle_does() {
    let mut rejected = 0;
    let mut familiar = 0;
    for_histories(3_000, Honesty::Corrupt, |model, history| {
        let mut log = history.log.clone();
        log.retain(|record| !matches!(record, Record::Stop(_)));
        log.push(Record::Stop(Stop::Finished(0)));
        let mut unwoken = log.clone();
        unwoken.retain(|record| !matches!(record, Record::Woken(_)));
        let oracle = Oracle {
            model,
            scenario: &history.scenario,
            order: Order::RealTime,
            survivors: None,
            has_model: true,
        };
        let mut memo = Memo::default();
        for log in [&log, &unwoken, &log] {
            let accepted = memo.accepts(oracle, log);
            let failure = oracle.semantic_failure(log).unwrap();
            assert_eq!(accepted.is_some(), failure.is_none(), "{history:?}");
            rejected += usize::from(accepted.is_none());
            familiar += usize::from(accepted == Some(Accepted::SeenBefore));
        }
    });
    assert!(rejected > 300 && familiar > 300, "{rejected} {familiar}");
}

#[test]
fn every_prefix_of_a_correct_history_is_accepted() {
    let mut overlapping = 0;
    for_histories(400, Honesty::Correct, |model, history| {
        overlapping += usize::from(history.overlaps());
        for order in ORDERS {
            assert!(brute_force::explains(history, order), "{history:?}");
            for length in 0..=history.log.len() {
                let failure = judge(model, history, order, &history.log[..length]);
                assert!(failure.is_none(), "{failure:?} in {history:?}");
            }
        }
    });
    assert!(
        overlapping > 200,
        "only {overlapping} had overlapping calls"
    );
}

#[test]
fn the_oracle_rejects_just_the_histories_that_no_interleaving_explains() {
    let mut seen = BTreeMap::new();
    let mut only_causal = 0;
    for_histories(6_000, Honesty::Corrupt, |model, history| {
        let verdicts = ORDERS.map(|order| {
            let failure = judge(model, history, order, &history.log);
            let explained = brute_force::explains(history, order);
            assert_eq!(
                failure.is_none(),
                explained,
                "{order:?} {failure:?} {history:?}"
            );
            let mismatch = failure.map(|failure| failure.mismatch);
            let layer = mismatch.map(Mismatch::layer);
            assert!(
                !matches!(layer, Some(None | Some(Layer::Structural))),
                "{layer:?} {history:?}"
            );
            *seen.entry(mismatch).or_insert(0) += 1;
            explained
        });
        only_causal += usize::from(verdicts == [false, true]);
    });
    use Mismatch::*;
    let kinds = [WronglyAnswered, WronglyRefused, WrongValue, Probe, NotWoken];
    for kind in kinds.map(Some).into_iter().chain([None]) {
        assert!(seen.get(&kind) > Some(&10), "too few of {kind:?}: {seen:?}");
    }
    assert!(only_causal > 10, "the orders differed {only_causal} times");
}
