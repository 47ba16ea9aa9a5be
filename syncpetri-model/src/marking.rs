//! The state of a net: which tokens are where.

use std::ops::{Deref, DerefMut};
use std::sync::Arc;

use index_vec::IndexVec;
use smallvec::SmallVec;

use crate::net::{Net, Source};
use crate::value::copy_of;
use crate::{EventId, HandleId, PlaceId, StateId, Value, Values, VarId};

/// The tokens of every place, the live handles, and the calls in progress.
///
/// Each part has one canonical order, so equal states compare equal.
#[derive(Debug, Default, PartialEq, Eq, Hash)]
pub struct Marking {
    pub(crate) places: Shared<IndexVec<PlaceId, Tokens>>,
    /// Sorted by variable.
    pub(crate) handles: Shared<Vec<LiveHandle>>,
    /// Sorted by id.
    pub(crate) calls: Shared<Vec<Call>>,
    /// The calls in `fifo` states, oldest first.
    pub(crate) queue: SmallVec<[EventId; 8]>,
}

// The derived one copies the queue item by item, and every move clones a marking.
impl Clone for Marking {
    fn clone(&self) -> Self {
        Self {
            places: self.places.clone(),
            handles: self.handles.clone(),
            calls: self.calls.clone(),
            queue: SmallVec::from_slice(&self.queue),
        }
    }
}

/// A part of a marking, copied when it is first written. Most moves change only one part.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub(crate) struct Shared<T>(Arc<T>);

impl<T> Deref for Shared<T> {
    type Target = T;

    fn deref(&self) -> &T {
        &self.0
    }
}

impl<T: Clone> DerefMut for Shared<T> {
    fn deref_mut(&mut self) -> &mut T {
        Arc::make_mut(&mut self.0)
    }
}

impl<T: Clone> Shared<Vec<T>> {
    /// Like `insert`, but a copy has its final size at once.
    fn insert_at(&mut self, position: usize, item: T) {
        if Arc::strong_count(&self.0) > 1 {
            let mut copy = Vec::with_capacity(self.len() + 1);
            copy.extend_from_slice(self);
            self.0 = Arc::new(copy);
        }
        self.insert(position, item);
    }

    /// Like `remove`, but the item is not copied first.
    fn remove_at(&mut self, position: usize) {
        self.0 = Arc::new([&self[..position], &self[position + 1..]].concat());
    }
}

/// What a place holds.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Tokens {
    /// This many plain tokens.
    Count(i64),
    /// Colored tokens: oldest first in a FIFO, sorted in a bag.
    Colored(Vec<Value>),
}

/// The token of a live Rust value.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct LiveHandle {
    /// The variable that holds it.
    pub var: VarId,
    /// Its kind.
    pub kind: HandleId,
    /// Its fields.
    pub fields: Values,
}

/// The token of a call in progress.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Call {
    /// The event that started it.
    pub id: EventId,
    /// Where it is.
    pub state: StateId,
    /// Its arguments, then the fields of its state.
    pub slots: Values,
    /// Whether it is a future that has been polled.
    pub polled: bool,
}

impl Clone for LiveHandle {
    fn clone(&self) -> Self {
        Self {
            fields: copy_of(&self.fields),
            ..*self
        }
    }
}

impl Clone for Call {
    fn clone(&self) -> Self {
        Self {
            slots: copy_of(&self.slots),
            ..*self
        }
    }
}

impl Tokens {
    /// How many there are.
    pub fn count(&self) -> i64 {
        match self {
            Self::Count(count) => *count,
            Self::Colored(tokens) => tokens.len() as i64,
        }
    }
}

impl Call {
    pub(crate) fn moved_to(mut self, net: &Net, state: StateId, fields: Values) -> Self {
        self.slots
            .truncate(net.ops[net.states[state].op].params.len());
        for field in fields {
            self.slots.push(field);
        }
        Self { state, ..self }
    }
}

impl Marking {
    /// The tokens of each place.
    pub fn places(&self) -> &IndexVec<PlaceId, Tokens> {
        &self.places
    }

    /// The live handles.
    pub fn handles(&self) -> &[LiveHandle] {
        &self.handles
    }

    /// The calls in progress.
    pub fn calls(&self) -> &[Call] {
        &self.calls
    }

    /// The calls in `fifo` states, oldest first.
    pub fn queue(&self) -> &[EventId] {
        &self.queue
    }

    /// The handle in `var`, if there is one.
    pub fn handle(&self, var: VarId) -> Option<&LiveHandle> {
        self.handles.iter().find(|handle| handle.var == var)
    }

    /// The call that `id` started, if it has not ended.
    pub fn call(&self, id: EventId) -> Option<&Call> {
        let position = self.calls.binary_search_by_key(&id, |call| call.id);
        position.ok().map(|position| &self.calls[position])
    }

    /// How many tokens `source` has.
    pub fn count(&self, source: Source) -> i64 {
        match source {
            Source::Place(place) => self.places[place].count(),
            Source::Handle(kind) => self.handles.iter().filter(|h| h.kind == kind).count() as i64,
            Source::State(state) => self.calls.iter().filter(|c| c.state == state).count() as i64,
        }
    }

    /// The tokens of `source`, with handles and calls as references. Plain tokens have no value.
    pub(crate) fn members(&self, source: Source) -> Vec<Value> {
        match source {
            Source::Place(place) => match &self.places[place] {
                Tokens::Count(_) => Vec::new(),
                Tokens::Colored(tokens) => tokens.clone(),
            },
            Source::Handle(kind) => {
                let handles = self.handles.iter().filter(|handle| handle.kind == kind);
                handles.map(|handle| Value::Handle(handle.var)).collect()
            }
            Source::State(state) => {
                let calls = self.calls.iter().filter(|call| call.state == state);
                calls.map(|call| Value::Call(call.id)).collect()
            }
        }
    }

    pub(crate) fn add_handle(&mut self, handle: LiveHandle) {
        let position = self
            .handles
            .partition_point(|other| other.var <= handle.var);
        self.handles.insert_at(position, handle);
    }

    /// Adds the call, or replaces the one with its id, without touching the queue.
    pub(crate) fn store_call(&mut self, call: Call) {
        match self.calls.binary_search_by_key(&call.id, |other| other.id) {
            Ok(position) => self.calls[position] = call,
            Err(position) => self.calls.insert_at(position, call),
        }
    }

    /// Stores a call that has just entered its state.
    pub(crate) fn enter_state(&mut self, net: &Net, call: Call) {
        self.leave_queue(call.id);
        if net.states[call.state].fifo {
            self.queue.push(call.id);
        }
        self.store_call(call);
    }

    pub(crate) fn remove_call(&mut self, id: EventId) {
        if let Ok(position) = self.calls.binary_search_by_key(&id, |call| call.id) {
            self.calls.remove_at(position);
            self.leave_queue(id);
        }
    }

    fn leave_queue(&mut self, id: EventId) {
        if let Some(position) = self.queue.iter().position(|queued| *queued == id) {
            self.queue.remove(position);
        }
    }
}
