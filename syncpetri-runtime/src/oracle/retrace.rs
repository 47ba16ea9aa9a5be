//! Goes over a rejected log once more, for its report: the markings on the way, and what the net allowed.

use syncpetri_model::firing::Phase;
use syncpetri_model::marking::Tokens;
use syncpetri_model::net::Source;
use syncpetri_model::{EventId, Marking, Outcome};

use super::Oracle;
use super::history::{self, Interval, Segment};
use crate::record::log::Record;

impl Oracle<'_> {
    /// For each point where no call is running: the length of the log there, and one marking that
    /// fits.
    pub(crate) fn markings_along(self, log: &[Record]) -> Vec<(usize, Marking)> {
        let mut along = Vec::new();
        self.retrace(log, |segment, _, markings| {
            let ends = segment.intervals.iter();
            let length = ends.filter_map(|interval| Some(interval.end.as_ref()?.1));
            along.extend(length.max().map(|length| (length, markings[0].clone())));
        });
        along
    }

    /// Notes on what the net expected of `event`, which is still running where the log ends.
    pub(super) fn expected_of_running(self, log: &[Record], event: EventId) -> Vec<String> {
        if !self.has_model {
            return Vec::new();
        }
        let notes = self.retrace(log, |_, _, _| {}).and_then(|(segment, from)| {
            let mut intervals = segment.intervals.iter();
            let position = intervals.rposition(|interval| interval.event == event)?;
            let allowed = self.allowed(&segment, &from, position).ok()?;
            let allowed_note = self.allowed_note(&segment.intervals[position], &allowed);
            Some([allowed_note, Some(self.marking_before(&segment, &from))])
        });
        notes.into_iter().flatten().flatten().collect()
    }

    /// Visits each segment that fits the net and ends with no call running, with the markings
    /// before and after it. Returns the first other segment, with the markings before it.
    pub(super) fn retrace(
        self,
        log: &[Record],
        mut visit: impl FnMut(&Segment, &[Marking], &[Marking]),
    ) -> Option<(Segment, Vec<Marking>)> {
        let mut markings = vec![self.model.initial().clone()];
        for segment in history::segments(self, log) {
            match self.narrow(&segment, &markings) {
                Ok(Ok(next)) if segment.ends_quiescent() => {
                    visit(&segment, &markings, &next);
                    markings = next;
                }
                _ => return Some((segment, markings)),
            }
        }
        None
    }

    pub(super) fn allowed_note(self, interval: &Interval, allowed: &[Outcome]) -> Option<String> {
        let op = self.scenario.op_of(interval.event);
        let text = |outcome| format!("`{}`", self.printer().outcome(op, outcome));
        let options: Vec<_> = allowed.iter().map(text).collect();
        match (options.is_empty(), interval.phase) {
            (false, _) if options == ["`Done`"] => Some("the net has it return".to_owned()),
            (false, _) => Some(format!("the net allows {}", options.join(" or "))),
            (true, Phase::Poll) => Some("the net allows only `Pending`".to_owned()),
            (true, _) => None,
        }
    }

    pub(super) fn marking_before(self, segment: &Segment, from: &[Marking]) -> String {
        let what = match segment.intervals.len() {
            1 => "it",
            _ => "the overlapping calls",
        };
        format!("marking before {what}: {}", self.marking_text(&from[0]))
    }

    pub(super) fn marking_text(self, marking: &Marking) -> String {
        self.marking_parts(marking).join(", ")
    }

    pub(crate) fn marking_parts(self, marking: &Marking) -> Vec<String> {
        let net = self.model.net();
        let places = net
            .places
            .iter()
            .zip(marking.places())
            .map(|(place, tokens)| match tokens {
                Tokens::Count(count) => format!("{} = {count}", place.name),
                Tokens::Colored(tokens) => {
                    let tokens: Vec<_> = tokens
                        .iter()
                        .map(|token| self.printer().value(token))
                        .collect();
                    format!("{} = [{}]", place.name, tokens.join(", "))
                }
            });
        let handles = net.handles.iter_enumerated().map(|(kind, handle)| {
            format!("{} = {}", handle.name, marking.count(Source::Handle(kind)))
        });
        let calls = marking.calls().iter().map(|call| {
            format!(
                "call {} in {}",
                call.id.number(),
                net.states[call.state].name
            )
        });
        places.chain(handles).chain(calls).collect()
    }
}
