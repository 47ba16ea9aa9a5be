//! Rules that fire outside their call's own activities.

use smallvec::{SmallVec, smallvec};

use super::visited::Visited;
use super::{Execution, Fault, Margins};
use crate::marking::Call;
use crate::net::{Rule, RuleKind, State};
use crate::{Marking, Model};

/// How many markings `auto` rules may pass through before they count as endless.
const SETTLE_LIMIT: usize = 10_000;

#[derive(Clone, Copy, PartialEq)]
enum Urgency {
    /// `auto`
    Required,
    /// `may auto`
    Optional,
}

/// For each [`Urgency`], whether the state has such an `auto` rule.
pub(super) fn autos_of(state: &State) -> [bool; 2] {
    let is_auto = |rule: &&Rule| matches!(rule.kind, RuleKind::Auto);
    let autos = || state.rules.iter().filter(is_auto);
    [
        autos().any(|rule| !rule.optional),
        autos().any(|rule| rule.optional),
    ]
}

impl Model {
    /// The markings that one `may auto` rule leads to. Like a call, it need not see what is set aside.
    pub fn background_moves(&self, marking: &Marking) -> Result<Vec<Marking>, Fault> {
        let mut fired = Vec::new();
        for call in marking
            .calls
            .iter()
            .filter(|call| self.has_auto(call, Urgency::Optional))
        {
            self.each_view(marking, call.id, &mut |view, hidden, margins| {
                let first = fired.len();
                self.fire_auto(view, call, Urgency::Optional, margins, &mut fired)?;
                for after in &mut fired[first..] {
                    hidden.restore_to(self.net(), after);
                }
                Ok(())
            })?;
        }
        let mut settled = Vec::new();
        for marking in fired {
            settled.extend(self.settle(marking)?);
        }
        Ok(settled)
    }

    pub(super) fn has_urgent_rules(&self, marking: &Marking) -> bool {
        marking
            .calls
            .iter()
            .any(|call| self.has_auto(call, Urgency::Required))
    }

    /// Fires `auto` rules until none is enabled, in each order that `fifo` allows.
    pub(super) fn settle(&self, marking: Marking) -> Result<SmallVec<[Marking; 1]>, Fault> {
        let mut open = self.urgent_successors(&marking)?;
        if open.is_empty() {
            return Ok(smallvec![marking]);
        }
        let mut seen = Visited::new();
        let mut at_rest = SmallVec::new();
        while let Some(marking) = open.pop() {
            if !seen.insert(marking.clone()) {
                continue;
            }
            let successors = self.urgent_successors(&marking)?;
            if successors.is_empty() {
                at_rest.push(marking);
            }
            open.extend(successors);
            if seen.len() > SETTLE_LIMIT {
                return Err(Fault::Restless);
            }
        }
        if at_rest.is_empty() {
            Err(Fault::Restless)
        } else {
            Ok(at_rest)
        }
    }

    fn urgent_successors(&self, marking: &Marking) -> Result<Vec<Marking>, Fault> {
        let mut successors = Vec::new();
        for call in marking.queue.iter().filter_map(|id| marking.call(*id)) {
            self.fire_auto(marking, call, Urgency::Required, None, &mut successors)?;
            if !successors.is_empty() {
                break;
            }
        }
        for call in marking
            .calls
            .iter()
            .filter(|call| !self.net().states[call.state].fifo)
            .filter(|call| self.has_auto(call, Urgency::Required))
        {
            self.fire_auto(marking, call, Urgency::Required, None, &mut successors)?;
        }
        Ok(successors)
    }

    fn has_auto(&self, call: &Call, urgency: Urgency) -> bool {
        self.autos[call.state][urgency as usize]
    }

    fn fire_auto(
        &self,
        marking: &Marking,
        call: &Call,
        urgency: Urgency,
        margins: Option<&Margins>,
        into: &mut Vec<Marking>,
    ) -> Result<(), Fault> {
        let is_auto = |rule: &Rule| matches!(rule.kind, RuleKind::Auto);
        let mut execution = Execution::new(self, marking, call);
        execution.env.margins = margins;
        self.each_enabled(&mut execution, &is_auto, &mut |_, rule, execution| {
            if rule.optional == (urgency == Urgency::Optional) {
                into.push(execution.keep_call());
            }
            Ok(())
        })
    }
}
