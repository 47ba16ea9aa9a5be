//! What a suite has left unchecked: the gaps that fail it, and those that it only mentions.

use std::collections::BTreeSet;

use syncpetri_model::{ClassId, OpId};

use super::Driver;
use super::explore::Part;
use crate::oracle::{SUCCESS, counted};
use crate::record::log::Confinement;
use crate::report::Granularity;
use crate::worker::protocol::Totals;

/// If the net allowed an operation to succeed this many times and it never did, we assume that it
/// never will.
const MAX_MISSED_SUCCESSES: usize = 20;

impl Driver {
    /// The gaps in `totals` that fail a suite, each as a message.
    pub(super) fn gaps(&self, totals: &Totals) -> Vec<String> {
        let net = self.loaded.net();
        let mut gaps = Vec::new();
        let steps = self.steps().filter(|op| !totals.ops.contains(op));
        let skipped = self.skipped();
        let unrun: Vec<_> = steps.filter(|op| !skipped.contains(op)).collect();
        // An operation that the engines cannot run may be the only way to the others.
        if !unrun.is_empty() && skipped.is_empty() {
            gaps.push(format!(
                "these have a step, but never ran: {}; raise the budget, or see whether the net and the adapter give a way to call them",
                self.op_names(unrun).join(", ")
            ));
        }
        let models = self.loaded.models.iter().enumerate();
        let unrun = models.filter(|(instance, _)| !totals.instances.contains(instance));
        let unrun: Vec<_> = unrun.map(|(_, model)| model.name()).collect();
        if !unrun.is_empty() {
            let unrun = unrun.join(", ");
            gaps.push(format!(
                "these instances never ran: {unrun}; raise the budget"
            ));
        }
        for (op, missed) in &totals.missed {
            let has_succeeded = totals.cases.contains(&(*op, SUCCESS));
            if *missed >= MAX_MISSED_SUCCESSES && !has_succeeded && self.is_required(*op, SUCCESS) {
                let op = &net.ops[*op];
                gaps.push(format!(
                    "`{}` never gave `{}`, although the net allowed it {missed} times",
                    op.name, op.classes[SUCCESS].name
                ));
            }
        }
        gaps
    }

    /// Why a test has checked nothing at all, if so.
    pub(super) fn why_nothing_ran(&self, totals: &Totals) -> Option<String> {
        if self.steps().any(|op| totals.ops.contains(&op)) {
            return None;
        }
        let steps = self.op_names(self.steps()).join(", ");
        Some(if steps.is_empty() {
            let wanted = self.left_out().join(", ");
            format!("no operation ran: the adapter has no step for any of {wanted}")
        } else if self.skipped().is_empty() {
            format!("no operation ran: the net and the adapter give no way to call {steps}")
        } else {
            format!("no operation ran: {steps} need the `preempt` or the `threads` engine")
        })
    }

    /// What a suite that passes has left out, in one line.
    pub(super) fn omissions(&self, explored: &[&Part]) -> Option<String> {
        let totals = &explored
            .iter()
            .flat_map(|part| &part.totals)
            .collect::<Vec<_>>();
        let mut parts = Vec::new();
        for (names, why) in [
            (self.left_out(), "no step for"),
            (
                self.op_names(self.skipped()),
                "no engine that can block for",
            ),
        ] {
            parts.extend((!names.is_empty()).then(|| format!("{why} {}", names.join(", "))));
        }
        parts.extend(self.unreached_cases(totals));
        parts.extend(self.unjudged_answers(totals));
        parts.extend(cut_short(totals));
        let confinements = explored.iter().flat_map(|part| &part.confinements);
        let lacking = confinements.map(|confinement| match confinement {
            Confinement::NotSend(handle) => {
                format!("races that move a `{handle}`, which is not `Send`")
            }
            Confinement::NotSync(handle) => {
                format!("races that share a `{handle}`, which is not `Sync`")
            }
            Confinement::Local(handle) => {
                format!("races that use a `{handle}` on another thread, since it is neither `Send` nor `Sync`")
            }
            Confinement::FutureNotSend(op) => {
                format!("races that move the future of `{op}`, which is not `Send`")
            }
        });
        parts.extend(lacking.collect::<BTreeSet<_>>());
        let is_preempt =
            |totals: &&&Totals| matches!(totals.coarsest, Some(Granularity::Preempt { .. }));
        let preempt = || totals.iter().filter(is_preempt);
        if preempt().any(|totals| totals.raced) && !preempt().any(|totals| totals.preemptible) {
            parts.push("no race had an atomic operation for `preempt` to switch at".to_owned());
        }
        let suite = &self.loaded.manifest.name;
        (!parts.is_empty()).then(|| format!("{suite} left out: {}", parts.join("; ")))
    }

    /// The cases that the net requires somewhere, and that no call has given.
    fn unreached_cases(&self, totals: &[&Totals]) -> Option<String> {
        let ops = &self.loaded.net().ops;
        let skipped = self.skipped();
        let mut names = Vec::new();
        for op in self.steps().filter(|op| !skipped.contains(op)) {
            for (id, class) in ops[op].returned_classes() {
                let is_seen = totals.iter().any(|totals| totals.cases.contains(&(op, id)));
                if !is_seen && self.is_required(op, id) {
                    names.push(format!("{}::{}", ops[op].name, class.name));
                }
            }
        }
        (!names.is_empty()).then(|| format!("no scenario reached {}", names.join(", ")))
    }

    /// Describes the answers that a suite with no model could not judge, having nothing to compare
    /// them with.
    fn unjudged_answers(&self, totals: &[&Totals]) -> Option<String> {
        let inference = self.loaded.manifest.inference.as_ref()?;
        let overlaps =
            |totals: &&Totals| totals.raced && totals.coarsest > Some(Granularity::LoomCalls);
        if self.loaded.compiled.reference.is_none() && !totals.iter().any(overlaps) {
            return Some(
                "all answers, since no calls overlapped and there is no `reference`".to_owned(),
            );
        }
        let mut rivals = self.op_names(inference.not_atomic.iter().copied());
        if self
            .steps()
            .any(|op| self.loaded.net().ops[op].has_future())
        {
            rivals.push("a poll that had to wait".to_owned());
        }
        if !inference.blocking.is_empty() {
            rivals.push("a call that was waiting".to_owned());
        }
        let rivals = (!rivals.is_empty()).then(|| rivals.join(" or "))?;
        Some(format!(
            "the answers of races in which {rivals} overlapped another call"
        ))
    }

    /// The cases that were observed, and those that were not.
    pub(super) fn case_names(&self, totals: &Totals, skipped: &[OpId]) -> [Vec<String>; 2] {
        let ops = &self.loaded.net().ops;
        let mut names = [Vec::new(), Vec::new()];
        for op in self.steps().filter(|op| !skipped.contains(op)) {
            for (id, class) in ops[op].returned_classes() {
                let is_unseen = !totals.cases.contains(&(op, id));
                names[usize::from(is_unseen)].push(format!("{}::{}", ops[op].name, class.name));
            }
        }
        names
    }

    /// The names of the operations that the adapter has no step for.
    pub(super) fn left_out(&self) -> Vec<String> {
        let covered: Vec<_> = self.loaded.covered_ops().collect();
        let ops = self.loaded.net().ops.indices();
        self.op_names(ops.filter(|op| !covered.contains(op)))
    }

    /// The operations that have a step, and that none of the exploring engines can run.
    pub(super) fn skipped(&self) -> Vec<OpId> {
        let runners = self.exploration_engines();
        let runnable = runners
            .iter()
            .flat_map(|runner| self.loaded.runnable_ops(runner.engine));
        let runnable: Vec<_> = runnable.collect();
        let covered = self.loaded.covered_ops();
        covered.filter(|op| !runnable.contains(op)).collect()
    }

    pub(super) fn op_names(&self, ops: impl IntoIterator<Item = OpId>) -> Vec<String> {
        let name = |op: OpId| self.loaded.net().ops[op].name.clone();
        ops.into_iter().map(name).collect()
    }

    pub(super) fn steps(&self) -> impl Iterator<Item = OpId> {
        let ops = &self.loaded.net().ops;
        self.loaded.covered_ops().filter(|op| !ops[*op].is_drop())
    }

    /// Whether the net has this class in a case that is not marked `may`.
    fn is_required(&self, op: OpId, class: ClassId) -> bool {
        let mut rules = self.loaded.net().rules_of(op);
        rules.any(|rule| rule.class() == Some(class) && !rule.optional)
    }
}

/// The scenarios that were not run in full, and why.
pub(super) fn cut_short(totals: &[&Totals]) -> Vec<String> {
    let mut sum = Totals::default();
    totals.iter().for_each(|totals| sum.add(totals));
    let causes = [
        (sum.too_large, "cut short, for having too many schedules"),
        (
            sum.diverged,
            "cut short, as the library is not deterministic",
        ),
        (
            sum.avoided,
            "skipped, as an accepted finding would end their worker",
        ),
    ];
    let all = counted(sum.scenarios + sum.avoided, "scenario");
    let causes = causes.into_iter().filter(|(count, _)| *count > 0);
    causes
        .map(|(count, why)| format!("{count} of {all} {why}"))
        .collect()
}
