//! Reads a signature from a rejected log.

use syncpetri_model::{ClassId, Drift, EventId, Marking};

use super::families::{Families, OpFamily};
use super::features::{Feature, FeatureCollector, HistoryFeatures, IsolatedCall};
use super::hypotheses::{Hypothesis, UntestedCauses};
use super::{Cause, Detail, Signature, Symptom, set_of};
use crate::oracle::history::{Ending, Segment};
use crate::oracle::{Failure, Layer, Mismatch, Oracle};
use crate::record::injection::Callback;
use crate::record::log::{Crash, Record};

/// The most markings that are searched for a drift. Each takes dozens of firings, and a race seldom
/// leaves more.
const MAX_MARKINGS: usize = 4;

struct SignatureBuilder<'a> {
    oracle: Oracle<'a>,
    families: &'a Families,
    history: FeatureCollector<'a>,
    signature: Signature,
    /// The family of the call that shows the failure, unless no single call is to blame.
    family: Option<OpFamily>,
    untested_causes: Option<UntestedCauses>,
    /// A `Cause::Disturbs`. It is kept apart until the end, so that it does not displace the
    /// fallback `Cause::Other`.
    disturbance: Option<Cause>,
}

impl Oracle<'_> {
    pub(crate) fn cause(
        self,
        families: &Families,
        log: &[Record],
        failure: &Failure,
    ) -> (Signature, Option<UntestedCauses>) {
        let op = failure.event.map(|event| self.scenario.op_of(event));
        let mut builder = SignatureBuilder {
            oracle: self,
            families,
            history: FeatureCollector {
                oracle: self,
                families,
                found: HistoryFeatures::default(),
                isolated_calls: Vec::new(),
            },
            signature: Signature::of_symptom(Symptom {
                mismatch: failure.mismatch,
                op,
                detail: Detail::None,
            }),
            family: op.map(|op| families.of(op)),
            untested_causes: None,
            disturbance: None,
        };
        // The other layers cannot read a log that strays from its scenario.
        if failure.mismatch.layer() != Some(Layer::Structural) {
            let log = &log[..failure.shown_by];
            let last = self.retrace(log, |segment, before, after| {
                builder.history.add_segment(segment, &before[0], &after[0]);
            });
            if let (Some((segment, from)), Some(event)) = (last, failure.event) {
                builder.read_last(&segment, &from, event);
            }
            log.iter().for_each(|record| builder.read_record(record));
            if self.keeps_late_message(log) {
                builder.history.found.need(Feature::LateMessage);
            }
        }
        // When no order explains a race, it is chance which call shows that.
        if failure.mismatch == Mismatch::NoOrder && failure.raced {
            builder.signature.overlapped = true;
            builder.clear_blamed_op();
        }
        builder.finish()
    }
}

impl SignatureBuilder<'_> {
    fn finish(mut self) -> (Signature, Option<UntestedCauses>) {
        let signature = &mut self.signature;
        let mismatch = signature.symptom.mismatch;
        if let Detail::Named(name) = &signature.symptom.detail {
            signature.causes.insert(Cause::CrashesAt(name.clone()));
            signature.possible.insert(Cause::CrashesAt(name.clone()));
        } else if signature.causes.is_empty() {
            signature.causes.insert(Cause::Other(mismatch, self.family));
            signature.possible.insert(Cause::Other(mismatch, None));
        }
        signature.causes.extend(self.disturbance);
        let suspected = self.untested_causes.iter().flat_map(UntestedCauses::causes);
        signature.suspected.extend(suspected);
        signature.features = self.history.found;
        (self.signature, self.untested_causes)
    }

    fn read_record(&mut self, record: &Record) {
        let symptom = &mut self.signature.symptom;
        let features = &mut self.history.found;
        match (record, symptom.mismatch) {
            (Record::DestructorPanicked(..), _) => {
                features.need(Feature::PanickingDestructor);
            }
            (Record::Reentered { callback, .. }, _) => features.need(match *callback {
                Callback::Waker(method, _) => Feature::Reentry(method),
                Callback::Message(method, _) => Feature::MessageReentry(method),
            }),
            (Record::InjectedPanic(_, callback), _) => features.need(match *callback {
                Callback::Waker(method, _) => Feature::PanickingWaker(method),
                Callback::Message(method, _) => Feature::PanickingMessage(method),
            }),
            (Record::Crash(_, Crash::Died(death)), Mismatch::Death) => {
                symptom.detail = Detail::Named(death.status.clone());
                if let Some(op) = symptom.op.take() {
                    features.need(Feature::Call(op));
                }
            }
            (
                Record::Crash(_, Crash::Panic(message) | Crash::ThreadPanic(_, message)),
                Mismatch::Panic,
            ) => {
                if let Some((_, place)) = message.rsplit_once(" (at ") {
                    symptom.detail = Detail::Named(place.to_owned());
                    features.forget_path_to_panic(symptom.op.take());
                }
            }
            // Either side of a race may come second.
            (Record::Crash(_, crash), Mismatch::DataRace) => {
                let sites = match crash {
                    Crash::Memory(fault) => fault.sites.as_slice(),
                    _ => &[],
                };
                self.signature.causes = set_of(sites.iter().copied().map(Cause::Races));
                // Without its accesses, only the calls that it takes tell one race from another.
                if sites.is_empty() {
                    features.need_repeats();
                }
                // loom names no access, so a race that it has seen may be this one.
                self.signature
                    .possible
                    .insert(Cause::Other(Mismatch::DataRace, None));
                self.untested_causes = None;
                self.clear_blamed_op();
            }
            _ => {}
        }
    }

    fn clear_blamed_op(&mut self) {
        self.signature.symptom.op = None;
        self.family = None;
    }

    /// Reads the segment that the net does not explain. `event` shows the failure.
    fn read_last(&mut self, segment: &Segment, from: &[Marking], event: EventId) {
        let mismatch = self.signature.symptom.mismatch;
        let position = segment
            .intervals
            .iter()
            .rposition(|interval| interval.event == event);
        let family = self.families.of(self.oracle.scenario.op_of(event));
        self.signature.overlapped = segment.intervals.len() > 1;
        let answers = position.and_then(|index| self.read_answer(segment, from, index));
        let is_about_state =
            answers.is_some() || matches!(mismatch, Mismatch::NotWoken | Mismatch::WronglyRefused);
        let drifted = || self.drifts_that_explain(segment, &from[0]);
        let drifted = is_about_state.then(drifted).unwrap_or_default();
        let [interval] = segment.intervals.as_slice() else {
            self.history.add_segment(segment, &from[0], &from[0]);
            // In a race, it is chance which call shows a wrong count, and no other call can be
            // tried in its place. So each drift is a cause without a test.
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
                self.read_unfinished_calls(segment);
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
        // If a drift explains the answer, keep only the causes that name a false guard. When no
        // guard is false, as with a probe, only the count tells two wrong answers apart.
        let is_against_guard = |cause: &Cause| {
            matches!(
                cause,
                Cause::Answer {
                    false_guard: Some(_),
                    ..
                }
            )
        };
        let answers = answers.into_iter().flatten();
        let answers = answers.filter(|cause| drifted.is_empty() || is_against_guard(cause));
        self.signature.causes.extend(answers);
        if is_about_state {
            self.read_disturbances();
            // After a race the library may be in any of these markings. The same count can be too
            // high for one and too low for another.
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
            self.untested_causes = Some(UntestedCauses::new(interval.event, &from[0], hypotheses));
        }
    }

    /// If a witness needs a call that changes nothing in the net, that call must have changed the
    /// library. This cause explains any failure that needs a similar call after the same changes.
    fn read_disturbances(&mut self) {
        let cause = |call: IsolatedCall| Cause::Disturbs(call.op, call.class);
        if let Some(last) = self.history.last_idle_call() {
            self.disturbance = Some(cause(last));
            self.history.found.need_call_after_changes(last.op);
        }
        let all = self.history.isolated_calls.iter().flatten().copied();
        self.signature.possible.extend(all.map(cause));
    }

    /// When several calls crash or hang together, any of them may be the one reported. So each is a
    /// possible cause.
    fn read_unfinished_calls(&mut self, segment: &Segment) {
        let mismatch = self.signature.symptom.mismatch;
        for interval in segment
            .intervals
            .iter()
            .filter(|interval| interval.end.is_none())
        {
            let family = self.families.of(self.oracle.scenario.op_of(interval.event));
            let cause = Cause::Other(mismatch, Some(family));
            self.signature.possible.insert(cause);
        }
        self.clear_blamed_op();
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
        let nobody_wakes = Cause::NobodyWakes(family, oracle.required_move(call, rule));
        let waking_op = |event| oracle.scenario.op_of(event);
        if let [interval] = segment.intervals.as_slice() {
            self.history.add_segment(segment, &from[0], after);
            if after.calls().len() > 1 {
                self.history.found.need(Feature::SeveralWaiters);
            }
            let waking_op = waking_op(interval.event);
            self.signature.symptom.detail = Detail::ShouldHaveWoken(waking_op);
            let cause = Cause::DoesNotWake(waking_op, family);
            self.signature.causes.insert(cause);
            // The library may not know that the waiter can go on.
            for (drift, marking) in self.drifted(after) {
                if self.is_at_rest(segment, &marking) {
                    self.signature.possible.insert(Cause::Count(drift));
                }
            }
            let due = Hypothesis::Due(waiter, call.state, rule);
            let hypotheses = vec![(nobody_wakes, due)];
            self.untested_causes = Some(UntestedCauses::new(interval.event, &from[0], hypotheses));
        } else {
            let intervals = segment.intervals.iter();
            let missed_wakes =
                intervals.map(|interval| Cause::DoesNotWake(waking_op(interval.event), family));
            self.signature
                .possible
                .extend(missed_wakes.chain([nobody_wakes]));
        }
        // If the failure needs a new waker, the poll is at fault, whichever call should have woken
        // it and whatever came before.
        if self.history.found.needs(&Feature::NewWaker(family)) {
            let old_waker = set_of([Cause::OldWaker(family)]);
            let others = std::mem::replace(&mut self.signature.causes, old_waker);
            self.signature.possible.extend(others);
            self.history.found.clear_needed();
            self.untested_causes = None;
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
        // In a race, the allowed classes and the false guards depend on the schedule.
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
        let guards = unmet
            .iter()
            .flatten()
            .map(|guard| Some(guard.text.to_owned()));
        let mut causes: Vec<_> = guards.map(cause).collect();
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

    /// Whether `marking` leaves no unwoken call that must go on after `segment`. The invariants are
    /// not checked, since a drift breaks them.
    fn is_at_rest(&self, segment: &Segment, marking: &Marking) -> bool {
        let is_woken = |call| segment.woken.contains(&call);
        !segment.ends_quiescent()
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
