//! Keys for the coverage tables: hashes that are the same on every platform.
//!
//! They leave out the numbers of messages, variables and events, which differ in every scenario.

use syncpetri_model::scenario::{Action, Waker};
use syncpetri_model::{Marking, OpId, Value};

/// The hash of something that coverage counts.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Key(pub(crate) u64);

/// What a key describes. Keys of different topics are unrelated.
#[derive(Clone, Copy)]
pub(crate) enum Topic {
    Marking,
    Handle,
    Call,
    Event,
    Case,
    Succession,
    Pair,
    Cycle,
    Release,
    Probed,
    Lap,
    Undo,
    LastHandle,
    Section,
    Scenario,
    Closing,
}

impl Key {
    pub(crate) fn new(topic: Topic) -> Self {
        Self::default().with(topic as usize)
    }

    pub(crate) fn with(self, number: usize) -> Self {
        self.and(Self(number as u64))
    }

    pub(crate) fn and(self, other: Self) -> Self {
        let product = (self.0.rotate_left(23) ^ other.0)
            .wrapping_add(1)
            .wrapping_mul(0x9E37_79B9_7F4A_7C15);
        Self(product ^ (product >> 29))
    }

    /// Combines two keys whatever their order.
    pub(crate) fn and_unordered(self, other: Self) -> Self {
        Self(self.0.wrapping_add(other.0))
    }

    /// Adds values, with all messages alike and all large numbers alike.
    pub(crate) fn with_rough(self, values: &[Value]) -> Self {
        self.with_values(values, rough)
    }

    /// Adds values, with all messages alike.
    pub(crate) fn with_exact(self, values: &[Value]) -> Self {
        self.with_values(values, |number| number)
    }

    fn with_values(self, values: &[Value], blur: fn(i64) -> i64) -> Self {
        values.iter().fold(self, |key, value| match value {
            Value::Int(number) => key.and(Self(blur(*number) as u64)),
            Value::Bool(truth) => key.with((*truth).into()),
            Value::Variant(_, position) => key.with((*position).into()),
            Value::Tuple(parts) => key.with_values(parts, blur),
            Value::List(items) => key.and(Self(blur(items.len() as i64) as u64)),
            Value::Fresh(_) | Value::Handle(_) | Value::Call(_) => key,
        })
    }

    /// What an event does to which operation, without its arguments.
    pub(crate) fn of_event(op: OpId, action: &Action) -> Self {
        Self::new(Topic::Event).with(op.index()).with(match action {
            Action::Call(..) => 0,
            Action::Create(..) => 1,
            Action::Poll(_, Waker::Same) => 2,
            Action::Poll(_, Waker::New) => 3,
            Action::Await(_) => 4,
            Action::Cancel(_) => 5,
        })
    }

    /// A key for the outline of the first marking, in which all large counts are alike. So a net
    /// has finitely many, even with an unbounded place.
    pub(crate) fn of_markings(markings: &[Marking]) -> Self {
        let start = Self::new(Topic::Marking);
        let Some(marking) = markings.first() else {
            return start;
        };
        let counts = marking
            .places()
            .iter()
            .map(|tokens| Self(rough(tokens.count()) as u64));
        let handles = marking.handles().iter().map(|handle| {
            Self::new(Topic::Handle)
                .with(handle.kind.index())
                .with_rough(&handle.fields)
        });
        let calls = marking.calls().iter().map(|call| {
            let state = Self::new(Topic::Call).with(call.state.index());
            state.with(call.polled.into()).with_rough(&call.slots)
        });
        counts
            .fold(start, Self::and)
            .and(handles.chain(calls).fold(start, Self::and_unordered))
    }
}

/// Tells apart none, one, two, three and many.
fn rough(number: i64) -> i64 {
    number.clamp(-1, 4)
}
