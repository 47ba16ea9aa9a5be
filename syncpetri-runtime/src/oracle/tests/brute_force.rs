//! Tries every interleaving of a history's atomic steps, with no sharing of work and no segments.

use syncpetri_model::scenario::Task;

use super::channel::{Act, Answer, Channel, Stage};
use super::simulation::{History, Stay};
use crate::oracle::Order;

struct Check<'a> {
    history: &'a History,
    order: Order,
}

/// Whether some interleaving gives every answer, and never leaves a future neglected.
pub(super) fn explains(history: &History, order: Order) -> bool {
    let stages = vec![Stage::Starting; history.stays.len()];
    Check { history, order }.completes(&Channel::new(history.capacity), &stages)
}

impl Check<'_> {
    fn completes(&self, channel: &Channel, stages: &[Stage]) -> bool {
        let stays = || self.history.stays.iter().zip(stages);
        let is_over = |stage: &Stage| matches!(stage, Stage::Over(_));
        let (over, rest): (Vec<_>, Vec<_>) = stays().partition(|(_, stage)| is_over(stage));
        let all_precede =
            |(later, _): &(&Stay, _)| over.iter().all(|(stay, _)| self.precedes(stay, later));
        if rest.iter().all(all_precede) && rest.iter().all(|(_, stage)| **stage == Stage::Starting)
        {
            let now = rest.iter().map(|(stay, _)| stay.entered).min();
            let neglected =
                |future: &usize| !self.history.is_woken(*future, now.unwrap_or(usize::MAX));
            if !channel.buffer.is_empty() && channel.waiting.iter().any(neglected) {
                return false;
            }
        }
        let can_lead = |(position, (stay, stage)): (usize, (&Stay, &Stage))| {
            if is_over(stage) || rest.iter().any(|(other, _)| self.precedes(other, stay)) {
                return false;
            }
            let mut channel = channel.clone();
            let mut stages = stages.to_vec();
            stages[position] = self.step(&mut channel, stay, *stage);
            let fits = !is_over(&stages[position]) || stages[position] == Stage::Over(stay.answer);
            fits && self.completes(&channel, &stages)
        };
        rest.is_empty() || stays().enumerate().any(can_lead)
    }

    fn step(&self, channel: &mut Channel, stay: &Stay, stage: Stage) -> Stage {
        let overlaps = |other: &Stay| {
            other.entered != stay.entered
                && !self.precedes(other, stay)
                && !self.precedes(stay, other)
        };
        match (stay.act, stay.answer) {
            // A poll may always give up, as long as it is woken.
            (Act::Poll(future), Answer::Pending) => {
                channel.waiting.insert(future);
                Stage::Over(stay.answer)
            }
            (_, Answer::Len(length))
                if length <= self.history.capacity && self.history.stays.iter().any(overlaps) =>
            {
                Stage::Over(stay.answer)
            }
            _ => channel.step(stay.act, stage),
        }
    }

    fn precedes(&self, first: &Stay, then: &Stay) -> bool {
        let race = first.task != then.task && first.task != Task::MAIN && then.task != Task::MAIN;
        first.left < then.entered && !(race && self.order == Order::Causal)
    }
}
