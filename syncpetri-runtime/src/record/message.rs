//! Messages, and the ledger that counts their drops.
//!
//! A message owns nothing, so a library that drops one twice is reported and corrupts no memory.
//! That is why ledgers are pooled and never freed.

use std::fmt;
use std::hash::BuildHasher;
use std::panic::{self, AssertUnwindSafe};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};

use rustc_hash::FxBuildHasher;
use syncpetri_model::Value;
use syncpetri_suite::MessageMethod;
use syncpetri_sys::{Access, touch};

use crate::record::fault::MemoryFault;
use crate::record::injection::Callback;
use crate::record::session::Session;
use crate::record::{Locked, lock};

syncpetri_sys::persistent! {
    static SPARE_LEDGERS: Mutex<Vec<&'static Mutex<Ledger>>> = Mutex::new(Vec::new());
    /// Set when memory that holds no message is used as one. It is global, because such memory
    /// points to no ledger.
    static FORGED: AtomicBool = AtomicBool::new(false);
}

/// What scenarios send through the library. Each message, and each clone, must be dropped exactly once.
///
/// It is the type of each `fresh` color.
///
/// ```
/// let as_message: fn(syncpetri::nets::once::Msg) -> syncpetri::Message = |m| m;
/// ```
pub struct Message {
    number: u32,
    entry: u32,
    epoch: u64,
    ledger: &'static Mutex<Ledger>,
    /// A hash of the other fields, to detect memory that never held a message.
    checksum: u64,
}

#[derive(Default)]
struct Ledger {
    /// Counts executions, so that a message left over from one cannot disturb the next.
    epoch: u64,
    entries: Vec<Entry>,
    drop_panic: DropPanic,
    /// The first message that was used after its drop.
    used_after_drop: Option<u32>,
    /// The session to notify of each clone and drop, if those may panic or call the library.
    session: Weak<Session>,
}

/// Makes the destructor of one message panic.
#[derive(Clone, Copy, Default, PartialEq)]
enum DropPanic {
    #[default]
    Off,
    Armed,
    /// The destructor of the message with this number has panicked.
    Fired(u32),
}

/// One message or clone.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(crate) struct Entry {
    pub(crate) number: u32,
    pub(crate) drops: u32,
    /// Whether a call has returned the message to its caller, so that the library is not the one to
    /// drop it.
    is_returned: bool,
}

impl Entry {
    fn new(number: u32) -> Self {
        Self {
            number,
            drops: 0,
            is_returned: false,
        }
    }
}

/// Makes the messages of one execution.
pub struct Messages(&'static Mutex<Ledger>);

impl Messages {
    pub(crate) fn new() -> Self {
        let mut spare = lock(&SPARE_LEDGERS);
        Self(spare.pop().unwrap_or_else(|| Box::leak(Box::default())))
    }

    pub(crate) fn message(&self, number: u32) -> Message {
        let mut ledger = lock(self.0);
        ledger.entries.push(Entry::new(number));
        Message::new(number, ledger.entries.len() - 1, ledger.epoch, self.0)
    }

    pub(crate) fn report_to(&self, session: &Arc<Session>) {
        lock(self.0).session = Arc::downgrade(session);
    }

    /// Takes the fault, if a dropped or a forged message has been used.
    pub(crate) fn take_misuse(&self) -> Option<MemoryFault> {
        if FORGED.load(Ordering::Relaxed) && FORGED.swap(false, Ordering::Relaxed) {
            return Some(MemoryFault::forged_message());
        }
        lock(self.0)
            .used_after_drop
            .take()
            .map(MemoryFault::dropped_message)
    }

    /// Runs `code`, in which the first message to be dropped panics. Catches that, and gives its number.
    pub(crate) fn with_one_panic(&self, code: impl FnOnce()) -> Option<u32> {
        lock(self.0).drop_panic = DropPanic::Armed;
        let result = panic::catch_unwind(AssertUnwindSafe(code));
        let drop_panic = std::mem::take(&mut lock(self.0).drop_panic);
        match (result, drop_panic) {
            (Err(payload), _) if !payload.is::<DropPanic>() => panic::resume_unwind(payload),
            (_, DropPanic::Fired(number)) => Some(number),
            _ => None,
        }
    }

    /// The number of each message or clone that has not been dropped.
    pub(crate) fn alive(&self) -> Vec<u32> {
        let ledger = lock(self.0);
        let alive = ledger.entries.iter().filter(|entry| entry.drops == 0);
        alive.map(|entry| entry.number).collect()
    }

    /// The numbers of the messages that are gone, with all their clones, and that no call has returned.
    pub(crate) fn discarded(&self) -> Vec<u32> {
        let ledger = lock(self.0);
        let is_discarded = |number: &u32| {
            let mut copies = ledger
                .entries
                .iter()
                .filter(|entry| entry.number == *number);
            copies.all(|entry| entry.drops > 0 && !entry.is_returned)
        };
        let numbers = ledger.entries.iter().map(|entry| entry.number);
        numbers.filter(is_discarded).collect()
    }

    pub(crate) fn has_undropped(&self) -> bool {
        self.first(|drops| drops == 0).is_some()
    }

    /// Whether some messages have not been dropped, and `holds` is true for the checksum of each of
    /// those.
    pub(crate) fn are_undropped_in(&self, holds: impl Fn(u64) -> bool) -> bool {
        let ledger = lock(self.0);
        let entries = (0..).zip(&ledger.entries);
        let mut undropped = entries.filter(|(_, entry)| entry.drops == 0).peekable();
        undropped.peek().is_some()
            && undropped.all(|(at, entry)| holds(checksum(entry.number, at, ledger.epoch, self.0)))
    }

    /// The first entry that was not dropped exactly once.
    pub(crate) fn first_unbalanced(&self) -> Option<Entry> {
        self.first(|drops| drops != 1)
    }

    pub(crate) fn first_dropped_twice(&self) -> Option<Entry> {
        self.first(|drops| drops > 1)
    }

    fn first(&self, is_wrong: fn(u32) -> bool) -> Option<Entry> {
        let ledger = lock(self.0);
        ledger
            .entries
            .iter()
            .copied()
            .find(|entry| is_wrong(entry.drops))
    }
}

impl Drop for Messages {
    fn drop(&mut self) {
        let mut ledger = lock(self.0);
        ledger.epoch += 1;
        ledger.entries.clear();
        ledger.used_after_drop = None;
        ledger.session = Weak::new();
        drop(ledger);
        lock(&SPARE_LEDGERS).push(self.0);
    }
}

/// Whether the message with this number is among these values, at any depth.
pub(crate) fn holds(values: &[Value], message: u32) -> bool {
    values.iter().any(|value| match value {
        Value::Fresh(number) => *number == message,
        Value::Tuple(parts) | Value::List(parts) => holds(parts, message),
        _ => false,
    })
}

fn checksum(number: u32, entry: u32, epoch: u64, ledger: &Mutex<Ledger>) -> u64 {
    let ledger = std::ptr::from_ref(ledger).addr();
    FxBuildHasher.hash_one((u64::MAX, number, entry, epoch, ledger))
}

impl Message {
    fn new(number: u32, entry: usize, epoch: u64, ledger: &'static Mutex<Ledger>) -> Self {
        let entry = entry as u32;
        Self {
            number,
            entry,
            epoch,
            ledger,
            checksum: checksum(number, entry, epoch, ledger),
        }
    }

    /// Shows the engine this access, as it would see one to a value of the user's. Gives the
    /// ledger, unless the message is forged or is left over from an earlier execution.
    fn open(&self, access: Access) -> Option<Locked<'static, Ledger>> {
        touch(self, access);
        if self.checksum != checksum(self.number, self.entry, self.epoch, self.ledger) {
            FORGED.store(true, Ordering::Relaxed);
            return None;
        }
        Some(lock(self.ledger)).filter(|ledger| ledger.epoch == self.epoch)
    }

    fn read(&self) -> Option<Locked<'static, Ledger>> {
        let mut ledger = self.open(Access::Read)?;
        if ledger.entries[self.entry as usize].drops > 0 {
            ledger.used_after_drop.get_or_insert(self.number);
        }
        Some(ledger)
    }

    /// The message's number, for an outcome. It marks the message as returned. If it was already
    /// dropped, its second drop will show that.
    pub(crate) fn number(&self) -> u32 {
        if let Some(mut ledger) = self.open(Access::Read) {
            ledger.entries[self.entry as usize].is_returned = true;
        }
        self.number
    }

    /// Tells the session of a clone or a drop. The session may panic, or run another task.
    fn call_back(&self, ledger: Locked<'_, Ledger>, method: MessageMethod) {
        let session = ledger.session.upgrade();
        drop(ledger);
        if let Some(session) = session {
            session.called_back(Callback::Message(method, self.number));
        }
    }
}

impl Clone for Message {
    fn clone(&self) -> Self {
        let Some(ledger) = self.read() else {
            return Self { ..*self };
        };
        self.call_back(ledger, MessageMethod::Clone);
        let mut ledger = lock(self.ledger);
        ledger.entries.push(Entry::new(self.number));
        Self::new(
            self.number,
            ledger.entries.len() - 1,
            self.epoch,
            self.ledger,
        )
    }
}

impl Drop for Message {
    fn drop(&mut self) {
        let Some(mut ledger) = self.open(Access::Write) else {
            return;
        };
        ledger.entries[self.entry as usize].drops += 1;
        // A second panic would abort the process.
        if ledger.drop_panic == DropPanic::Armed && !std::thread::panicking() {
            let fired = DropPanic::Fired(self.number);
            ledger.drop_panic = fired;
            drop(ledger);
            panic::resume_unwind(Box::new(fired));
        }
        if !ledger.entries[self.entry as usize].is_returned {
            self.call_back(ledger, MessageMethod::Drop);
        }
    }
}

impl PartialEq for Message {
    fn eq(&self, other: &Self) -> bool {
        self.read();
        other.read();
        self.number == other.number
    }
}

impl Eq for Message {}

/// A suite with no model prints its answers, so this marks the message as returned.
impl fmt::Debug for Message {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "m{}", self.number())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_leaked_clone_is_unbalanced() {
        let messages = Messages::new();
        let message = messages.message(7);
        drop(message.clone());
        std::mem::forget(message.clone());
        drop(message);
        assert_eq!(messages.first_unbalanced(), Some(Entry::new(7)));
        assert_eq!(messages.first_dropped_twice(), None);
    }

    #[test]
    fn a_second_drop_is_counted() {
        let messages = Messages::new();
        let message = messages.message(1);
        drop(Message { ..message });
        drop(message);
        assert_eq!(
            messages.first_unbalanced(),
            Some(Entry {
                drops: 2,
                ..Entry::new(1)
            })
        );
    }

    #[test]
    fn a_clone_after_the_drop_is_noticed() {
        let messages = Messages::new();
        let message = messages.message(3);
        drop(Message { ..message });
        assert_eq!(messages.take_misuse(), None);
        drop(message.clone());
        assert_eq!(
            messages.take_misuse(),
            Some(MemoryFault::dropped_message(3))
        );
    }

    #[test]
    fn a_message_that_outlives_its_execution_disturbs_no_other() {
        let late = Messages::new().message(1);
        let messages = Messages::new();
        drop(messages.message(2));
        drop((late.clone(), late));
        assert_eq!(messages.first_unbalanced(), None);
    }
}
