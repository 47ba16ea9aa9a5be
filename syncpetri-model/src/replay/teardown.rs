//! Checks that what a scenario leaves alive can be dropped, in a net whose drops may block.
//!
//! It follows the order of the interpreter: first the futures, oldest first; then the handles whose
//! drop cannot block; then the rest. Handles go newest first, and borrowers before their lenders.

use super::{Refusal, Replay};
use crate::net::Passing;
use crate::scenario::{Event, Scenario, Task, VarKind};
use crate::{Model, VarId};

impl Replay {
    /// Refuses to end the scenario here if a blocking drop might then wait for ever.
    pub fn check_teardown(&self, model: &Model, scenario: &Scenario) -> Result<(), Refusal> {
        let net = model.net();
        if net.blocking_drops().next().is_none() {
            return Ok(());
        }
        let blocks = |var: VarId| scenario.blocking_drop(net, var).is_some();
        let refusal = |var: VarId| Refusal::TeardownBlocks(scenario.vars[var].name.clone());
        // The marking is not known where a run stops early.
        if self.facts.iter().any(|facts| facts.may_stop) {
            let handle = scenario.vars.indices().find(|var| blocks(*var));
            return handle.map_or(Ok(()), |var| Err(refusal(var)));
        }
        let mut replay = self.clone();
        let mut extended = scenario.clone();
        let mut has_begun_blocking = false;
        loop {
            let Some(oldest) = replay.ownership.alive().find(|var| blocks(*var)) else {
                return Ok(());
            };
            let is_deferred = |var: VarId| has_begun_blocking || blocks(var);
            let next = replay.next_to_drop(scenario, is_deferred);
            let var = next.ok_or_else(|| refusal(oldest))?;
            has_begun_blocking |= blocks(var);
            let drop = Event::new(Task::MAIN, scenario.drop_of(net, var));
            extended.events.push(drop);
            if replay.advance(model, &extended).is_err() {
                return Err(refusal(if blocks(var) { var } else { oldest }));
            }
        }
    }

    fn next_to_drop(
        &self,
        scenario: &Scenario,
        is_deferred: impl Fn(VarId) -> bool,
    ) -> Option<VarId> {
        let alive = || self.ownership.alive();
        let is_free = |var: &VarId| self.ownership.allows(*var, Passing::Moved);
        alive()
            .find(|var| matches!(scenario.vars[*var].kind, VarKind::Future(_)))
            .or_else(|| alive().rfind(|var| is_free(var) && !is_deferred(*var)))
            .or_else(|| alive().rfind(is_free))
    }
}
