//! Tells findings apart, so that one bug does not hide another.

use std::collections::BTreeSet;

use syncpetri_model::OpId;
use syncpetri_model::scenario::{Action, Task, Waker};

use crate::oracle::Mismatch;
use crate::report::Finding;
use crate::trial::Trial;

/// How a scenario fails, and what it takes.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Signature {
    pub(super) symptom: Symptom,
    ingredients: BTreeSet<Ingredient>,
}

/// What shrinking must preserve.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) struct Symptom {
    mismatch: Mismatch,
    op: Option<OpId>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
enum Ingredient {
    Op(OpId),
    Cancellation(OpId),
    NewWaker,
    Race,
}

impl Signature {
    pub(super) fn new(trial: &Trial, finding: &Finding) -> Self {
        let scenario = &trial.scenario;
        let mut ingredients = BTreeSet::new();
        for (id, event) in scenario.events.iter_enumerated() {
            ingredients.insert(match event.action {
                Action::Cancel(_) => Ingredient::Cancellation(scenario.op_of(id)),
                Action::Poll(_, Waker::New) => Ingredient::NewWaker,
                _ => Ingredient::Op(scenario.op_of(id)),
            });
            ingredients.extend((event.task != Task::MAIN).then_some(Ingredient::Race));
        }
        let symptom = Symptom {
            mismatch: finding.mismatch,
            op: finding.event.map(|event| scenario.op_of(event)),
        };
        Self {
            symptom,
            ingredients,
        }
    }

    /// Whether `other` has this symptom, and everything that it takes.
    pub(super) fn explains(&self, other: &Self) -> bool {
        self.symptom == other.symptom && self.ingredients.is_subset(&other.ingredients)
    }
}
