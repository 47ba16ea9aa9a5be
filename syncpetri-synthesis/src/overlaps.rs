//! Races in which one call is caught halfway by several others: probes that watch it, or a call that laps it.

use crate::Context;
use crate::dice::Best;
use crate::draft::Trial;
use crate::key::{Key, Topic};
use crate::menu::Gesture;
use crate::walk::Walk;
use syncpetri_model::firing::Fault;
use syncpetri_model::net::Passing;
use syncpetri_model::scenario::{Action, Event, Task};
use syncpetri_model::{Value, VarId};

/// How many valid candidates compete.
const CANDIDATES: usize = 3;
/// How many gestures are drawn to find them.
const DRAWS: usize = 16;

/// The actions of each task; none if there is no such race.
pub(crate) type Tasks = Vec<Vec<Action>>;

impl<'m> Walk<'m> {
    /// An event that changes the marking, against probes that may see it halfway.
    pub(crate) fn watched_race(
        &mut self,
        cx: &mut Context<'m>,
        most: usize,
    ) -> Result<Tasks, Fault> {
        let topic = Key::new(Topic::Watched);
        let changes = |walk: &Self, _: &Context<'m>, trial: &Trial| {
            walk.changes_marking(trial).then_some(0.0)
        };
        let Some(watched) = self.rarest(cx, topic, None, changes)? else {
            return Ok(Tasks::new());
        };
        let mut probes = cx.menu.probes.clone();
        cx.dice.shuffle(&mut probes);
        // A probe that reads nothing in the net seldom does in the library.
        probes.sort_by_key(|probe| {
            !cx.menu
                .calls
                .iter()
                .any(|op| cx.conflicts.affects(*op, *probe))
        });
        let mut watchers = Vec::new();
        for probe in probes {
            if watchers.len() + 1 < most {
                watchers.extend(self.beside(cx, Gesture::Call(probe), Some(&watched.action))?);
            }
        }
        Ok(vec![watchers, vec![watched.action]])
    }

    /// A call that is repeated while another event is under way, so that what that one saw is long gone.
    pub(crate) fn lapping_race(
        &mut self,
        cx: &mut Context<'m>,
        most: usize,
    ) -> Result<Tasks, Fault> {
        let repeats = |walk: &Self, cx: &Context<'m>, trial: &Trial| {
            let Action::Call(op, args) = &trial.action else {
                return None;
            };
            let carries = args.iter().any(|arg| matches!(arg, Value::Fresh(_)));
            let fits = walk.changes_marking(trial) && !cx.conflicts.changes_lifecycle(*op);
            fits.then_some(f64::from(carries))
        };
        let Some(lap) = self.rarest(cx, Key::new(Topic::Lap), None, repeats)? else {
            return Ok(Tasks::new());
        };
        if self.room() > most && cx.dice.percent(60) {
            self.perform(lap.action.clone())?;
        }
        let topic = Key::new(Topic::Lap).with(lap.op.index());
        let conflicts = |_: &Self, cx: &Context<'m>, trial: &Trial| {
            cx.conflicts.between(lap.op, trial.op).then_some(0.0)
        };
        let Some(lapped) = self.rarest(cx, topic, Some(&lap.action), conflicts)? else {
            return Ok(Tasks::new());
        };
        let laps = cx.dice.between((most - 1).min(2), (most - 1).min(3));
        Ok(vec![vec![lap.action; laps], vec![lapped.action]])
    }

    /// The event that has least often been chosen for `topic`, among a few that `bonus` accepts.
    fn rarest(
        &mut self,
        cx: &mut Context<'m>,
        topic: Key,
        rival: Option<&Action>,
        bonus: impl Fn(&Self, &Context<'m>, &Trial) -> Option<f64>,
    ) -> Result<Option<Trial>, Fault> {
        let (mut best, mut wanted) = (Best::new(), CANDIDATES);
        for _ in 0..DRAWS {
            if wanted > 0
                && let Some(gesture) = cx.dice.pick(&cx.menu.gestures)
                && cx.acts_alone(gesture)
                && let Some(action) = self.beside(cx, gesture, rival)?
                && let Some(trial) = self.try_action(action)?
                && let Some(bonus) = bonus(self, cx, &trial)
            {
                let key = topic.and(Key::of_event(trial.op, &trial.action));
                best.offer(bonus + cx.coverage.novelty(key) + cx.dice.jitter(), || {
                    (trial, key)
                });
                wanted -= 1;
            }
        }
        Ok(best.take().map(|(trial, key)| {
            cx.coverage.note(key);
            trial
        }))
    }

    /// The gesture with random arguments that another task can use while `rival` runs.
    pub(crate) fn beside(
        &self,
        cx: &mut Context<'m>,
        gesture: Gesture,
        rival: Option<&Action>,
    ) -> Result<Option<Action>, Fault> {
        let (net, draft) = (cx.model.net(), &self.draft);
        let rival = rival.map(|action| Event::new(Task::MAIN, action.clone()));
        let usable = |var: VarId, passing: Passing| {
            let mut claims = rival.iter().flat_map(|event| event.inputs(net));
            claims.all(|(other, how)| other != var || passing.max(how) == Passing::Shared)
        };
        cx.action(gesture, &draft.scenario, &draft.replay.ownership, usable)
    }
}
