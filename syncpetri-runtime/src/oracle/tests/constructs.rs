//! Holds the oracle against a brute-force check, on seeded random histories of the store.

use std::collections::BTreeMap;
use std::sync::Arc;

use fastrand::Rng;
use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::Task;
use syncpetri_model::{Model, Value};
use syncpetri_syntax::ScenarioSyntax;

use super::store::{self, Act, Answer, Stage, Store};
use crate::oracle::{Oracle, Order};
use crate::record::log::{Exit, Mark, Record, Via};
use crate::record::observe::Observed;

/// A call, between two positions of the log.
#[derive(Debug)]
struct Stay {
    task: Task,
    act: Act,
    stage: Stage,
    entered: usize,
    left: usize,
    reached_time_limit: bool,
}

/// Two calls before the race, and two in each of three tasks.
fn draw(rng: &mut Rng) -> (String, Vec<Stay>) {
    let stay = |number: u32| Stay {
        task: Task((number as u8 - 1) / 2),
        act: match rng.u8(..11) {
            0..3 => Act::Insert(rng.u32(..2), number),
            3 => Act::Get(rng.u32(..2)),
            4 | 5 => Act::Drain,
            6 => Act::Offer(number),
            7 => rng.choice([Act::Refuse, Act::Offer(number)]).unwrap(),
            8 => Act::Newest,
            _ => Act::Make,
        },
        stage: Stage::Starting,
        entered: 0,
        left: 0,
        reached_time_limit: rng.u8(..8) > 0,
    };
    let stays: Vec<_> = (1..=8).map(stay).collect();
    let line = |stay: &Stay| match stay.act {
        Act::Offer(message) => format!("offer(s, m{message});"),
        Act::Insert(key, message) => format!("insert(s, {key}, m{message});"),
        Act::Get(key) => format!("get(s, {key});"),
        Act::Make => "make(s, 5);".to_owned(),
        other => format!("{other:?}(s);").to_lowercase(),
    };
    let [prefix, a, b, c] = [0, 2, 4, 6].map(|at| line(&stays[at]) + &line(&stays[at + 1]));
    let text = format!("scenario drawn {{ {prefix} par {{ {{ {a} }} {{ {b} }} {{ {c} }} }} }}");
    (text, stays)
}

/// Runs the calls in a random schedule. Now and then, one acts on the store as it was a moment ago.
fn simulate(stays: &mut [Stay], rng: &mut Rng) -> Vec<Record> {
    let mut log = vec![Record::Constructed];
    let mut store = Store::default();
    let mut stale = Store::default();
    while let Some(oldest) = stays.iter().position(|stay| stay.left == 0) {
        let lane = if oldest < 2 { 0 } else { rng.usize(1..4) * 2 };
        let Some(position) = (lane..lane + 2).find(|index| stays[*index].left == 0) else {
            continue;
        };
        let stay = &mut stays[position];
        if stay.entered == 0 {
            log.push(Record::Begin(stay.task, Mark(position + 1), Via::Call));
            stay.entered = log.len();
            if stay.act == Act::Make {
                log.push(Record::Enter(stay.task, Phase::Create));
                log.push(Record::Exit(stay.task, Exit::Done));
                log.push(Record::Enter(stay.task, Phase::Poll));
            } else {
                log.push(Record::Enter(stay.task, Phase::Invoke));
            }
        } else if let Stage::Over(answer) = &stay.stage {
            let sleepers = (1..4).map(Task).filter(|_| rng.bool());
            log.extend(sleepers.map(Record::Slept));
            log.extend(
                stay.reached_time_limit
                    .then_some(Record::TimeLimitReached(stay.task)),
            );
            stay.left = log.len();
            log.push(Record::Exit(
                stay.task,
                Exit::Returned("", observed(answer)),
            ));
        } else {
            let seen = if rng.u8(..12) == 0 { &stale } else { &store };
            let (next, stage) = rng.choice(seen.steps(stay.act, &stay.stage)).unwrap();
            stale = std::mem::replace(&mut store, next);
            stay.stage = stage;
        }
    }
    log
}

fn observed(answer: &Answer) -> Observed {
    match answer {
        Answer::Done => Observed::new("Done", []),
        Answer::Count(count) => Observed::new("Done", [Value::Int(*count as i64)]),
        Answer::Got(message) => Observed::new("Got", [Value::Fresh(*message)]),
        Answer::Absent => Observed::new("Absent", []),
        Answer::Busy => Observed::new("Busy", []),
        Answer::Failed => Observed::new("Failed", []),
        Answer::Timeout => Observed::new("Timeout", []),
        Answer::Drained(messages) => {
            let messages = messages.iter().copied().map(Value::Fresh).collect();
            Observed::new("Drained", [Value::List(Arc::new(messages))])
        }
    }
}

/// Whether some interleaving of the calls' steps, from here on, gives every answer.
fn explains(stays: &[Stay], log: &[Record], store: &Store, stages: &[Stage]) -> bool {
    let open = || {
        stays
            .iter()
            .zip(stages)
            .filter(|(stay, stage)| stay.stage != **stage)
    };
    let can_lead = |(position, stay): (usize, &Stay)| {
        let slept = (stay.entered..stay.left).rfind(|at| log[*at] == Record::Slept(stay.task));
        let overlaps = |other: &Stay| {
            other.task != stay.task && other.entered < stay.left && stay.entered < other.left
        };
        let is_allowed = |stage: &Stage| match stage {
            Stage::Over(_) if *stage != stay.stage => false,
            Stage::Over(Answer::Busy) => stays.iter().any(overlaps),
            Stage::Over(Answer::Timeout) => {
                stay.reached_time_limit && open().all(|(other, _)| Some(other.left) > slept)
            }
            _ => true,
        };
        let goes_on = |(store, stage): (Store, Stage)| {
            let mut stages = stages.to_vec();
            stages[position] = stage;
            is_allowed(&stages[position]) && explains(stays, log, &store, &stages)
        };
        open().all(|(other, _)| other.left > stay.entered)
            && store
                .steps(stay.act, &stages[position])
                .into_iter()
                .any(goes_on)
    };
    open().next().is_none() || stays.iter().enumerate().any(can_lead)
}

#[test]
fn the_oracle_rejects_just_the_histories_that_no_interleaving_explains() {
    let net = Arc::new(syncpetri_syntax::load(store::NET).unwrap().net);
    let model = Model::new(net, &[]).unwrap();
    let mut seen = BTreeMap::new();
    for seed in 0..1_500 {
        let mut rng = Rng::with_seed(seed);
        let (text, mut stays) = draw(&mut rng);
        let log = simulate(&mut stays, &mut rng);
        let syntax: ScenarioSyntax = syn::parse_str(&text).unwrap();
        let oracle = Oracle {
            model: &model,
            scenario: &syntax.resolve(model.net()).unwrap().scenario,
            order: Order::RealTime,
            survivors: None,
            has_model: true,
        };
        let failure = oracle.semantic_failure(&log).unwrap();
        let explained = explains(&stays, &log, &Store::default(), &vec![Stage::Starting; 8]);
        assert_eq!(failure.is_none(), explained, "{failure:?} {text} {log:#?}");
        let said = failure.map_or("fits".to_owned(), |failure| {
            failure.summary + &failure.notes.concat()
        });
        for words in KINDS.into_iter().filter(|words| said.contains(words)) {
            *seen.entry(words).or_insert(0) += 1;
        }
    }
    assert!(
        KINDS.iter().all(|kind| seen.get(kind) > Some(&5)),
        "{seen:?}"
    );
}

const KINDS: [&str; 8] = [
    "fits",
    "gave `Busy`",
    "gave `Drained",
    "gave `Got",
    ": insert(",
    "before its time limit",
    "could have gone on before",
    "`contended Absent {}`",
];
