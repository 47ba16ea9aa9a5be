//! Passes that remove events.

use std::collections::BTreeSet;
use std::slice;

use super::{Shrinker, events_but};
use crate::copy::{Copier, Orphans};
use crate::draft::Draft;
use syncpetri_model::OpId;
use syncpetri_model::scenario::{Action, Task};

/// Up to this length, every pair of events is tried.
const SHORT: usize = 16;
/// Only a long trace has more events than this.
const LONG: usize = 64;

impl Shrinker<'_> {
    /// Removes the events after the failure. This pass runs first, since it makes all the others
    /// cheaper.
    pub(super) fn cut_tail(&mut self) {
        let mut size = self.len().div_ceil(2);
        while size > 0 {
            let kept = self.len().saturating_sub(size);
            if kept == 0 || !self.remove(|position| position >= kept) {
                size /= 2;
            }
        }
    }

    /// Removes at once all probes and refusals before the race, of which a long trace has too many to try singly.
    /// The last event stays, as it shows the failure.
    pub(super) fn remove_idle_events(&mut self) {
        if self.len() <= LONG {
            return;
        }
        let mut draft = Draft::new(self.model);
        let mut copier = Copier::new(&draft, &self.best.vars, Orphans::Remove);
        let mut idle = BTreeSet::new();
        let events = &self.best.events.raw[..self.len() - 1];
        let prefix = events.iter().take_while(|event| event.task == Task::MAIN);
        for (position, event) in prefix.enumerate() {
            let before = draft.replay.markings.clone();
            if copier.sequence(&mut draft, slice::from_ref(event)).is_err() {
                return;
            }
            if draft.replay.markings == before {
                idle.insert(position);
            }
        }
        self.remove(|position| idle.contains(&position));
    }

    /// Removes all calls of one operation at once. The last event stays, as it shows the failure.
    pub(super) fn remove_operations(&mut self) {
        for op in self.operations() {
            let mut calls = self.calls_of(op);
            calls.retain(|position| position + 1 < self.len());
            if calls.len() > 1 {
                self.remove(|position| calls.contains(&position));
            }
        }
    }

    /// Removes equally many calls of two operations, such as sends and their receives.
    pub(super) fn remove_rounds(&mut self) {
        let ops = self.operations();
        for (first, second) in ops
            .iter()
            .flat_map(|a| ops.range(a..).skip(1).map(move |b| (*a, *b)))
        {
            let mut count = usize::MAX;
            loop {
                let a = self.calls_of(first);
                let b = self.calls_of(second);
                count = count.min(a.len().min(b.len()) / 2);
                if count == 0 {
                    break;
                }
                if !self.remove(|position| {
                    a[..count].contains(&position) || b[..count].contains(&position)
                }) {
                    count /= 2;
                }
            }
        }
    }

    /// Removes runs of events, from half of the scenario down to single ones.
    pub(super) fn remove_chunks(&mut self) {
        let mut size = self.len().div_ceil(2);
        while size > 0 {
            // From the end, so that a removal does not shift what is still to be tried.
            let mut end = self.len();
            while end > 0 {
                let chunk = end.saturating_sub(size)..end;
                self.remove(|position| chunk.contains(&position));
                end = chunk.start.min(self.len());
            }
            size = if size <= 4 {
                size - 1
            } else {
                size.div_ceil(2)
            };
        }
    }

    /// Removes two events of which neither can go alone.
    pub(super) fn remove_pairs(&mut self) {
        if self.len() <= SHORT {
            self.offer_each(|_, best| {
                let pairs = (0..best.events.len()).flat_map(|b| (0..b).map(move |a| [a, b]));
                pairs
                    .map(|pair| events_but(best, |position| pair.contains(&position)))
                    .collect()
            });
        }
    }

    /// Tries to remove these events, with the events that use their handles. If that fails, tries
    /// again with those events given other handles.
    fn remove(&mut self, removed: impl Fn(usize) -> bool) -> bool {
        let events = events_but(&self.best, &removed);
        let mut all = self.best.events.iter().enumerate();
        let loses_handles =
            all.any(|(position, event)| removed(position) && !event.bindings.is_empty());
        self.offer(&events, Orphans::Remove)
            || loses_handles && self.offer(&events, Orphans::Rebind)
    }

    fn operations(&self) -> BTreeSet<OpId> {
        self.best
            .events
            .indices()
            .map(|id| self.best.op_of(id))
            .collect()
    }

    /// The positions of the events that start a call of `op`.
    fn calls_of(&self, op: OpId) -> Vec<usize> {
        let starts = |action: &Action| matches!(action, Action::Call(own, _) | Action::Create(own, ..) if *own == op);
        (0..self.len())
            .filter(|position| starts(&self.best.events[*position].action))
            .collect()
    }
}
