//! The `explore_` tests. Each fails for its own findings, and the last to run prints those of all.

use syncpetri_suite::{EXPLORATION_PARTS, env};

use super::Driver;
use super::groups::{self, Group};
use super::harness::{self, Printed};
use crate::oracle::counted;
use crate::worker::protocol::Totals;
use syncpetri_driver::{fail, terminal};

fn name(part: usize) -> String {
    format!("explore_{}", part + 1)
}

impl Driver {
    pub(crate) fn test_exploration(&self, own: usize) {
        let part = self.part(own);
        let result = self.result(&name(own), &part.totals, &self.skipped(), part.time);
        println!("{}", self.coverage(&part.totals, &result));
        let is_selected = |part: &usize| {
            *part == own || harness::is_selected(&self.loaded.compiled.test_name(&name(*part)))
        };
        let selected: Vec<_> = (0..EXPLORATION_PARTS).filter(is_selected).collect();
        let last = selected[selected.len() - 1];
        if last == own {
            return self.conclude(&selected, own);
        }
        let open = part.groups.iter().filter(|group| group.accepted.is_none());
        match open.count() {
            0 => {}
            count => fail(format!(
                "{}; `{}` prints those of the whole suite",
                counted(count, "finding"),
                name(last)
            )),
        }
    }

    fn conclude(&self, parts: &[usize], own: usize) {
        let mut merged = Vec::new();
        for group in parts.iter().flat_map(|part| &self.part(*part).groups) {
            groups::insert(&mut merged, group.clone());
        }
        parts
            .iter()
            .for_each(|part| self.publish_part(*part, &merged));
        let mut failures = self.describe_groups(&merged, &name(own));
        if failures.is_empty() {
            failures = self.unchecked(parts, own);
        }
        if parts.iter().any(|part| self.part(*part).stopped_early) {
            let why = "exploration stopped before the end of its budget, because of these findings";
            failures.push(why.to_owned());
        }
        if !failures.is_empty() {
            fail(failures.join("\n"));
        }
        let parts: Vec<_> = parts.iter().map(|part| self.part(*part)).collect();
        if let Some(omissions) = self.omissions(&parts) {
            terminal::note(&omissions);
        }
    }

    fn publish_part(&self, number: usize, merged: &[Group]) {
        self.publish(env::RESULTS, &name(number), || {
            let part = self.part(number);
            let mut result = self.result(&name(number), &part.totals, &self.skipped(), part.time);
            result.stopped_early = part.stopped_early;
            for group in &part.groups {
                result.findings.push(self.record(group, merged));
            }
            result
        });
    }

    /// Prints the accepted findings, and returns the text of the others.
    fn describe_groups(&self, groups: &[Group], test: &str) -> Vec<String> {
        let printed = Printed::of(self.loaded.digest);
        let mut new = Vec::new();
        let mut elsewhere = Vec::new();
        for Group { bug, accepted, .. } in groups {
            if let Some(reason) = accepted {
                println!("accepted: {} ({reason})", bug.finding().summary);
            } else if let Some(other) = printed.by(&bug.identity, test) {
                elsewhere.push(format!("a finding that `{other}` has printed"));
            } else {
                new.push(bug);
            }
        }
        printed.add(
            test,
            &new.iter().map(|bug| &bug.identity).collect::<Vec<_>>(),
        );
        let replay = |_: &_, scenario: &str| format!("replay: {}", self.replay_command(scenario));
        [self.describe(&new, replay), elsewhere].concat()
    }

    /// The reasons to fail a run that has no finding, because it checked too little. Only the
    /// suite's last test requires full coverage.
    fn unchecked(&self, parts: &[usize], own: usize) -> Vec<String> {
        let mut totals = Totals::default();
        let add = |part: usize, sum: &mut Totals| {
            self.part(part)
                .totals
                .iter()
                .for_each(|engine_totals| sum.add(engine_totals));
        };
        parts.iter().for_each(|part| add(*part, &mut totals));
        let gaps = |totals: &Totals| match self.why_nothing_ran(totals) {
            Some(reason) => vec![reason],
            None if own + 1 == EXPLORATION_PARTS => self.gaps(totals),
            None => Vec::new(),
        };
        // Under nextest or a filter, the missing coverage may be in parts that this process has not
        // run. So run those until nothing is missing.
        for part in (0..EXPLORATION_PARTS).filter(|part| !parts.contains(part)) {
            if !gaps(&totals).is_empty() {
                add(part, &mut totals);
            }
        }
        let suite = &self.loaded.manifest.name;
        let gaps = gaps(&totals).into_iter();
        gaps.map(|gap| format!("`{suite}` has not checked its library: {gap}"))
            .collect()
    }
}
