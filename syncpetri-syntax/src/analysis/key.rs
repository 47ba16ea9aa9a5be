//! Markings up to the names of their handles, calls and messages.

use syncpetri_model::marking::{Call, LiveHandle, Tokens};
use syncpetri_model::{Marking, Value, VarId};

/// Equal keys mean markings that differ only in names. The converse usually holds.
pub(super) type Key = Vec<i64>;

struct Writer {
    key: Key,
    /// A name is replaced by its position here.
    messages: Vec<u32>,
    handles: Vec<VarId>,
}

pub(super) fn key(marking: &Marking) -> Key {
    let mut writer = Writer {
        key: Vec::with_capacity(32),
        messages: Vec::new(),
        handles: Vec::new(),
    };
    for tokens in marking.places() {
        writer.key.push(tokens.count());
        if let Tokens::Colored(tokens) = tokens {
            writer.values(tokens);
        }
    }
    let mut calls: Vec<&Call> = marking.calls().iter().collect();
    let arrival = |call: &Call| marking.queue().iter().position(|id| *id == call.id);
    calls.sort_by_key(|call| (arrival(call), call.state, call.polled));
    writer.key.push(calls.len() as i64);
    for call in calls {
        writer.key.push(call.state.raw().into());
        writer.key.push(call.polled.into());
        writer.values(&call.slots);
    }
    let mut handles: Vec<&LiveHandle> = marking.handles().iter().collect();
    let held = |handle: &LiveHandle| writer.handles.iter().position(|var| *var == handle.var);
    handles.sort_by_key(|handle| (held(handle), handle.kind, &handle.fields));
    for handle in handles {
        writer.key.push(handle.kind.raw().into());
        writer.values(&handle.fields);
    }
    writer.key
}

impl Writer {
    fn values(&mut self, values: &[Value]) {
        for value in values {
            match value {
                Value::Int(number) => self.key.push(*number),
                Value::Bool(truth) => self.key.push((*truth).into()),
                Value::Variant(_, position) => self.key.push((*position).into()),
                Value::Fresh(message) => self.key.push(rename(&mut self.messages, *message)),
                Value::Handle(var) => self.key.push(rename(&mut self.handles, *var)),
                Value::Call(id) => self.key.push(id.raw().into()),
                Value::Tuple(parts) | Value::List(parts) => {
                    self.key.push(parts.len() as i64);
                    self.values(parts);
                }
            }
        }
    }
}

fn rename<T: PartialEq>(seen: &mut Vec<T>, name: T) -> i64 {
    let position = seen.iter().position(|other| *other == name);
    position.unwrap_or_else(|| {
        seen.push(name);
        seen.len() - 1
    }) as i64
}
