//! Detects that a history is wrong only because one call was not atomic, and suggests how the net
//! could allow that.

use syncpetri_model::firing::{Fault, Phase};
use syncpetri_model::net::{Expr, OpKind, Rule, RuleKind, Yield};
use syncpetri_model::{ClassId, Marking, OpId};

use super::history::{Ending, Interval, Segment};
use super::{Failure, Oracle};

impl Oracle<'_> {
    /// Advice for a `failure` in the first of `segments`. There is some if all segments fit the net
    /// once a single overlapped answer is left out, and that answer has no effects.
    pub(super) fn atomicity_advice(
        self,
        failure: &Failure,
        segments: &[Segment],
        from: &[Marking],
    ) -> Result<Vec<String>, Fault> {
        let intervals = &segments[0].intervals;
        let mut suspects: Vec<_> = intervals.iter().enumerate().collect();
        suspects.retain(|(_, interval)| self.activity_among(interval, intervals).overlapped);
        suspects.sort_by_key(|(_, interval)| Some(interval.event) != failure.event);
        for (position, interval) in suspects {
            let Some(remedy) = self.remedy(interval) else {
                continue;
            };
            if failure.mismatch.is_about_answers() && self.fit_without(segments, position, from)? {
                let call = self.label(interval.event);
                return Ok(vec![
                    format!("all else fits the net, so {call} was only not atomic"),
                    format!("if the docs do not promise that it is, {remedy}"),
                ]);
            }
        }
        Ok(Vec::new())
    }

    fn fit_without(
        self,
        segments: &[Segment],
        position: usize,
        from: &[Marking],
    ) -> Result<bool, Fault> {
        let mut first = segments[0].clone();
        if let Some((ending, _)) = &mut first.intervals[position].end {
            *ending = Ending::Omitted;
        }
        let mut markings = from.to_vec();
        for segment in std::iter::once(&first).chain(&segments[1..]) {
            match self.narrow(segment, &markings)? {
                Ok(next) => markings = next,
                Err(_) => return Ok(false),
            }
        }
        Ok(true)
    }

    /// The change to the net that allows this answer in any race.
    fn remedy(self, interval: &Interval) -> Option<String> {
        let (Phase::Invoke, (Ending::Returned(seen), _)) = (interval.phase, interval.end.as_ref()?)
        else {
            return None;
        };
        let id = self.scenario.op_of(interval.event);
        let op = &self.model.net().ops[id];
        match op.kind {
            OpKind::Probe(Some(_)) => Some(format!(
                "widen the range after `in` of `probe {}`, or leave it out",
                op.name
            )),
            OpKind::Sync if seen.class != ClassId::new(0) => {
                let case = self.refusal(id, seen.class)?;
                Some(format!("add to `op {}`: `contended {case} {{}}`", op.name))
            }
            _ => None,
        }
    }

    /// The text, such as `Full(m)`, of a case of `class` that has no effects and returns only its
    /// arguments.
    fn refusal(self, id: OpId, class: ClassId) -> Option<String> {
        let net = self.model.net();
        let op = &net.ops[id];
        let is_refusal = |rule: &&Rule| rule.class() == Some(class) && !rule.has_effects();
        let RuleKind::Case(_, results) = &net.states[op.start].rules.iter().find(is_refusal)?.kind
        else {
            return None;
        };
        let argument = |result: &Yield| match result {
            Yield::Value(Expr::Slot(slot)) => Some(op.params[*slot].name.as_str()),
            _ => None,
        };
        let arguments: Vec<_> = results.iter().map(argument).collect::<Option<_>>()?;
        let name = &op.classes[class].name;
        Some(if arguments.is_empty() {
            name.clone()
        } else {
            format!("{name}({})", arguments.join(", "))
        })
    }
}
