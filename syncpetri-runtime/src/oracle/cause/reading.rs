//! Reads a signature from a rejected log.

use syncpetri_model::{ClassId, Drift, EventId, Marking};

use super::families::{Families, Family};
use super::ingredients::{Gatherer, Ingredient, Ingredients, LoneCall};
use super::suspicion::{Hypothesis, Suspicion};
use super::{Cause, Detail, Signature, Symptom, set_of};
use crate::oracle::history::{Ending, Segment};
use crate::oracle::{Failure, Layer, Mismatch, Oracle};
use crate::record::injection::Callback;
use crate::record::log::{Crash, Record};

/// Each marking that is searched for a drift takes dozens of firings. A race seldom leaves more.
const MAX_MARKINGS: usize = 4;

struct Reader<'a> {
    oracle: Oracle<'a>,
    families: &'a Families,
    history: Gatherer<'a>,
    signature: Signature,
    /// That of the call which shows the failure, unless no one call is to blame.
    family: Option<Family>,
    suspicion: Option<Suspicion>,
    /// It joins the failure's own causes, and takes the place of none.
    disturbance: Option<Cause>,
}

impl Oracle<'_> {
    pub(crate) fn cause(
        self,
        families: &Families,
        log: &[Record],
        failure: &Failure,
    ) -> (Signature, Option<Suspicion>) {
        let op = failure.event.map(|event| self.scenario.op_of(event));
        let mut reader = Reader {
            oracle: self,
            families,
            history: Gatherer {
                oracle: self,
                families,
                found: Ingredients::default(),
                lone_calls: Vec::new(),
            },
            signature: Signature::of_symptom(Symptom {
                mismatch: failure.mismatch,
                op,
                detail: Detail::None,
            }),
            family: op.map(|op| families.of(op)),
            suspicion: None,
            disturbance: None,
        };
        // The other layers cannot read a log that strays from its scenario.
        if failure.mismatch.layer() != Some(Layer::Structural) {
            let log = &log[..failure.shown_by];
            let last = self.retrace(log, |segment, before, after| {
                reader.history.add_segment(segment, &before[0], &after[0]);
            });
            if let (Some((segment, from)), Some(event)) = (last, failure.event) {
                reader.read_last(&segment, &from, event);
            }
            log.iter().for_each(|record| reader.read_record(record));
            if self.keeps_late_message(log) {
                reader.history.found.need(Ingredient::LateMessage);
            }
        }
        // Which call shows that a race has no order is chance.
        if failure.mismatch == Mismatch::NoOrder && failure.raced {
            reader.signature.overlapped = true;
            reader.blame_nobody();
        }
        reader.finish()
    }
}

impl Reader<'_> {
    fn finish(mut self) -> (Signature, Option<Suspicion>) {
        let signature = &mut self.signature;
        let mismatch = signature.symptom.mismatch;
        if let Detail::Named(name) = &signature.symptom.detail {
            signature.causes.insert(Cause::Ends(name.clone()));
            signature.possible.insert(Cause::Ends(name.clone()));
        } else if signature.causes.is_empty() {
            signature.causes.insert(Cause::Other(mismatch, self.family));
            signature.possible.insert(Cause::Other(mismatch, None));
        }
        signature.causes.extend(self.disturbance);
        let suspected = self.suspicion.iter().flat_map(Suspicion::causes);
        signature.suspected.extend(suspected);
        signature.ingredients = self.history.found;
        (self.signature, self.suspicion)
    }

    fn read_record(&mut self, record: &Record) {
        let symptom = &mut self.signature.symptom;
        let ingredients = &mut self.history.found;
        match (record, symptom.mismatch) {
            (Record::DestructorPanicked(..), _) => {
                ingredients.need(Ingredient::PanickingDestructor);
            }
            (Record::Reentered { callback, .. }, _) => ingredients.need(match *callback {
                Callback::Waker(method, _) => Ingredient::Reentry(method),
                Callback::Message(method, _) => Ingredient::MessageReentry(method),
            }),
            (Record::InjectedPanic(_, callback), _) => ingredients.need(match *callback {
                Callback::Waker(method, _) => Ingredient::PanickingWaker(method),
                Callback::Message(method, _) => Ingredient::PanickingMessage(method),
            }),
            (Record::Crash(_, Crash::Died(death)), Mismatch::Death) => {
                symptom.detail = Detail::Named(death.status.clone());
                if let Some(op) = symptom.op.take() {
                    ingredients.need(Ingredient::Call(op));
                }
            }
            (
                Record::Crash(_, Crash::Panic(message) | Crash::ThreadPanic(_, message)),
                Mismatch::Panic,
            ) => {
                if let Some((_, place)) = message.rsplit_once(" (at ") {
                    symptom.detail = Detail::Named(place.to_owned());
                    ingredients.need_no_way_to_line(symptom.op.take());
                }
            }
            // Either side of a race may come second.
            (Record::Crash(_, crash), Mismatch::DataRace) => {
                let sites = match crash {
                    Crash::Memory(fault) => fault.sites.as_slice(),
                    _ => &[],
                };
                self.signature.causes = set_of(sites.iter().copied().map(Cause::Races));
                // loom names no access, so a race that it has seen may be this one.
                (self.signature.possible).insert(Cause::Other(Mismatch::DataRace, None));
                self.suspicion = None;
                self.blame_nobody();
            }
            _ => {}
        }
    }

    fn blame_nobody(&mut self) {
        self.signature.symptom.op = None;
        self.family = None;
    }

    /// Reads the segment that the net does not explain. `event` shows the failure.
    fn read_last(&mut self, segment: &Segment, from: &[Marking], event: EventId) {
        let mismatch = self.signature.symptom.mismatch;
        let position = segment.intervals.iter().rposition(|it| it.event == event);
        let family = self.families.of(self.oracle.scenario.op_of(event));
        self.signature.overlapped = segment.intervals.len() > 1;
        let answers = position.and_then(|it| self.read_answer(segment, from, it));
        let is_about_state =
            answers.is_some() || matches!(mismatch, Mismatch::NotWoken | Mismatch::WronglyRefused);
        let drifted = || self.drifts_that_explain(segment, &from[0]);
        let drifted = is_about_state.then(drifted).unwrap_or_default();
        let [interval] = segment.intervals.as_slice() else {
            self.history.add_segment(segment, &from[0], &from[0]);
            // Which call shows a wrong count is chance, and no other can be tried in its place.
            for (drift, _) in drifted {
                self.signature.causes.insert(Cause::Count(drift));
            }
            if is_about_state {
                let causes = answers.unwrap_or(vec![Cause::Other(mismatch, Some(family))]);
                self.signature.causes.extend(causes);
            }
            if mismatch == Mismatch::NotWoken {
                self.read_lost_wake_up(segment, from, event);
            }
            if position.is_some_and(|position| segment.intervals[position].end.is_none()) {
                self.read_standstill(segment);
            }
            return;
        };
        if mismatch == Mismatch::DataRace {
            self.history.add_footprint(interval);
        }
        self.history.add_new_waker(interval);
        let is_pending = matches!(interval.end, Some((Ending::Pending, _)));
        if mismatch == Mismatch::NotWoken && !is_pending {
            return self.read_lost_wake_up(segment, from, event);
        }
        // Where the guards hold, as a probe's do, only the count tells one wrong answer from another.
        let is_against_guard = |it: &Cause| {
            matches!(
                it,
                Cause::Answer {
                    false_guard: Some(_),
                    ..
                }
            )
        };
        let answers = answers.into_iter().flatten();
        let answers = answers.filter(|it| drifted.is_empty() || is_against_guard(it));
        self.signature.causes.extend(answers);
        if is_about_state {
            self.read_disturbances();
            // After a race the library may be in any of these, and a count too high for one is too low for another.
            for marking in from.iter().take(MAX_MARKINGS).skip(1) {
                for (drift, _) in self.drifts_that_explain(segment, marking) {
                    self.signature.causes.insert(Cause::Misread(family, drift));
                }
            }
        }
        let mut hypotheses = Vec::new();
        for (drift, marking) in drifted {
            self.signature.causes.insert(Cause::Misread(family, drift));
            hypotheses.push((Cause::Count(drift), Hypothesis::Marking(marking)));
        }
        if !hypotheses.is_empty() {
            self.suspicion = Some(Suspicion::new(interval.event, &from[0], hypotheses));
        }
    }

    /// A call that a witness needs, though the net has it change nothing, has changed the library.
    /// That explains any failure that needs a call like it after the same changes.
    fn read_disturbances(&mut self) {
        let cause = |call: LoneCall| Cause::Disturbs(call.op, call.class);
        if let Some(last) = self.history.last_idle_call() {
            self.disturbance = Some(cause(last));
            self.history.found.need_call_after_changes(last.op);
        }
        let all = self.history.lone_calls.iter().flatten().copied();
        self.signature.possible.extend(all.map(cause));
    }

    /// Of calls that crash or hang together, any may be named.
    fn read_standstill(&mut self, segment: &Segment) {
        let mismatch = self.signature.symptom.mismatch;
        for interval in segment.intervals.iter().filter(|it| it.end.is_none()) {
            let family = self.families.of(self.oracle.scenario.op_of(interval.event));
            let cause = Cause::Other(mismatch, Some(family));
            self.signature.possible.insert(cause);
        }
        self.blame_nobody();
    }

    /// Reads a segment after which `waiter` must go on, and has not been woken.
    fn read_lost_wake_up(&mut self, segment: &Segment, from: &[Marking], waiter: EventId) {
        let oracle = self.oracle;
        let family = self.families.of(oracle.scenario.op_of(waiter));
        let ends = oracle.follow(segment, from).unwrap_or_default();
        let Some((after, call, rule)) = ends.iter().find_map(|after| {
            let call = after.call(waiter)?;
            Some((after, call, oracle.model.due_rule(after, call).ok()??))
        }) else {
            return;
        };
        let nobody_wakes = Cause::NobodyWakes(family, oracle.duty(call, rule));
        let debtor = |event| oracle.scenario.op_of(event);
        if let [interval] = segment.intervals.as_slice() {
            self.history.add_segment(segment, &from[0], after);
            if after.calls().len() > 1 {
                self.history.found.need(Ingredient::SeveralWaiters);
            }
            let debtor = debtor(interval.event);
            self.signature.symptom.detail = Detail::Owed(debtor);
            let cause = Cause::DoesNotWake(debtor, family);
            self.signature.causes.insert(cause);
            // The library may not know that the waiter can go on.
            for (drift, marking) in self.drifted(after) {
                if self.is_at_rest(segment, &marking) {
                    self.signature.possible.insert(Cause::Count(drift));
                }
            }
            let due = Hypothesis::Due(waiter, call.state, rule);
            let hypotheses = vec![(nobody_wakes, due)];
            self.suspicion = Some(Suspicion::new(interval.event, &from[0], hypotheses));
        } else {
            let intervals = segment.intervals.iter();
            let debts = intervals.map(|it| Cause::DoesNotWake(debtor(it.event), family));
            self.signature.possible.extend(debts.chain([nobody_wakes]));
        }
        // If it takes a new waker, the poll is at fault, whoever owes the wake-up and whatever came before.
        if self.history.found.needs(&Ingredient::NewWaker(family)) {
            let old_waker = set_of([Cause::OldWaker(family)]);
            let others = std::mem::replace(&mut self.signature.causes, old_waker);
            self.signature.possible.extend(others);
            self.history.found.need_nothing();
            self.suspicion = None;
        }
    }

    /// Completes the symptom if the call at `position` has returned, and gives a cause for each false guard.
    fn read_answer(
        &mut self,
        segment: &Segment,
        from: &[Marking],
        position: usize,
    ) -> Option<Vec<Cause>> {
        let interval = &segment.intervals[position];
        let (Ending::Returned(given), _) = interval.end.as_ref()? else {
            return None;
        };
        let allowed = self.oracle.allowed(segment, from, position).ok()?;
        let mut allowed = set_of(allowed.iter().map(|outcome| outcome.class));
        self.signature.symptom.detail = Detail::Answer {
            given: given.class,
            allowed: allowed.clone(),
        };
        let activity = self.oracle.activity(interval);
        let mut unmet = self.oracle.model.unmet(&from[0], activity, given.class);
        // In a race these depend on the schedule.
        if self.signature.overlapped {
            allowed.clear();
            unmet = None;
        }
        let op = &self.oracle.model.net().ops[activity.op];
        let name = |class: ClassId| op.classes[class].name.clone();
        let cause = |false_guard| Cause::Answer {
            mismatch: self.signature.symptom.mismatch,
            family: self.families.of(activity.op),
            given: name(given.class),
            allowed: set_of(allowed.iter().copied().map(name)),
            false_guard,
        };
        let guards = unmet.iter().flatten().map(|it| Some(it.text.to_owned()));
        let mut causes = Vec::from_iter(guards.map(cause));
        if causes.is_empty() {
            causes.push(cause(None));
        }
        Some(causes)
    }

    fn drifted(&self, marking: &Marking) -> Vec<(Drift, Marking)> {
        let kinds = self.oracle.model.net().handles.iter_enumerated();
        let plain = kinds.filter(|(_, handle)| handle.fields.is_empty());
        marking.drifted(plain.map(|(kind, _)| kind))
    }

    /// The invariants are not asked, since a drift breaks them.
    fn is_at_rest(&self, segment: &Segment, marking: &Marking) -> bool {
        let is_woken = |call| segment.woken.contains(&call);
        !segment.comes_to_rest()
            || matches!(self.oracle.model.stuck_call(marking, is_woken), Ok(None))
    }

    fn drifts_that_explain(&self, segment: &Segment, marking: &Marking) -> Vec<(Drift, Marking)> {
        let mut drifted = self.drifted(marking);
        drifted.retain(|(_, marking)| {
            let ends = self.oracle.follow(segment, std::slice::from_ref(marking));
            ends.is_ok_and(|ends| ends.iter().any(|end| self.is_at_rest(segment, end)))
        });
        drifted
    }
}
