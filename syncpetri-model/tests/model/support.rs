//! Nets, and scenarios from and to text.

use std::sync::Arc;

use syncpetri_model::net::Net;
use syncpetri_model::replay::{Replay, replay};
use syncpetri_model::scenario::{Printer, Scenario};
use syncpetri_model::{EventId, Marking, Model};
use syncpetri_syntax::ScenarioSyntax;

pub fn model(source: &str, args: &[i64]) -> Model {
    let net = syncpetri_syntax::load(source).unwrap().net;
    Model::new(Arc::new(net), args).unwrap()
}

pub fn channel(capacity: i64) -> Model {
    model(include_str!("nets/channel.net"), &[capacity])
}

pub fn semaphore(permits: i64) -> Model {
    model(include_str!("nets/semaphore.net"), &[permits])
}

pub fn broadcast(capacity: i64) -> Model {
    model(include_str!("nets/broadcast.net"), &[capacity])
}

pub fn notify() -> Model {
    model(include_str!("nets/notify.net"), &[])
}

pub fn pool() -> Model {
    model(include_str!("nets/pool.net"), &[])
}

pub fn parse(net: &Net, text: &str) -> Scenario {
    let resolved = syn::parse_str::<ScenarioSyntax>(text).and_then(|syntax| syntax.resolve(net));
    resolved
        .unwrap_or_else(|error| panic!("{error}\n{text}"))
        .scenario
}

pub fn scenario(model: &Model, body: &str) -> Scenario {
    parse(model.net(), &format!("scenario test {{ {body} }}"))
}

pub fn text(model: &Model, scenario: &Scenario) -> String {
    Printer {
        net: model.net(),
        scenario,
    }
    .text()
}

#[track_caller]
pub fn replayed(model: &Model, scenario: &Scenario) -> Replay {
    replay(model, scenario).unwrap_or_else(|error| panic!("{error}\n{}", text(model, scenario)))
}

/// The markings before each event outside the race, and before the race.
pub fn markings_before(model: &Model, scenario: &Scenario) -> Vec<(EventId, Vec<Marking>)> {
    let (mut replay, mut part) = (Replay::new(model), scenario.clone());
    part.events.clear();
    let race = scenario.race();
    let mut found = Vec::new();
    for (id, event) in scenario.events.iter_enumerated() {
        if !(race.start + 1..race.end).contains(&id.index()) {
            replay.advance(model, &part).unwrap();
            found.push((id, replay.markings.clone()));
        }
        part.events.push(event.clone());
    }
    found
}
