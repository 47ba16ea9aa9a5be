//! Failures that are no call's outcome: calls that never return, data races, and what teardown shows.

use syncpetri_model::EventId;
use syncpetri_model::scenario::{MAX_TASKS, Task};

use super::{Failure, Oracle, Order};
use crate::oracle::Mismatch;
use crate::record::log::{Crash, Death, Record};

/// Where the tasks were at some point of the log.
#[derive(Default)]
struct TaskPositions {
    /// For each task that is in the library, its current event.
    inside: [Option<EventId>; MAX_TASKS + 1],
    /// The latest event in which a waker or a message has called the library.
    outer: Option<EventId>,
    /// The tasks of the race that have not ended.
    racing: usize,
    constructed: bool,
    forked: bool,
    stopped: bool,
    /// Whether a callback has been made to panic.
    has_injected_panic: bool,
}

impl Oracle<'_> {
    /// The failure of a log whose calls all gave outcomes that the net allows.
    pub(super) fn crash_failure(self, log: &[Record]) -> Option<Failure> {
        let mut positions = TaskPositions::default();
        let mut current = [None; MAX_TASKS + 1];
        for record in log {
            match record {
                Record::Begin(task, mark, _) => current[task.index()] = mark.event(self.scenario),
                Record::Enter(task, _) => positions.inside[task.index()] = current[task.index()],
                Record::Exit(task, _) | Record::Unwound(task) => {
                    positions.inside[task.index()] = None
                }
                Record::InjectedPanic(..) => positions.has_injected_panic = true,
                Record::Reentered { outer, .. } => positions.outer = outer.event(self.scenario),
                Record::Fork(tasks) => (positions.racing, positions.forked) = (*tasks, true),
                Record::TaskEnd(_) => positions.racing -= 1,
                Record::Constructed => positions.constructed = true,
                Record::Stop(_) => positions.stopped = true,
                Record::Crash(task, crash) => {
                    return self.describe(&positions, *task, crash, log);
                }
                Record::Unbalanced(entry) => {
                    let (mismatch, what) = match entry.drops {
                        0 => (Mismatch::Leak, "was never dropped".to_owned()),
                        drops => (Mismatch::DoubleDrop, format!("was dropped {drops} times")),
                    };
                    let summary =
                        format!("after teardown, m{} or a clone of it {what}", entry.number);
                    return Some(Failure::new(mismatch, None, log.len(), summary));
                }
                _ => {}
            }
        }
        None
    }

    fn describe(
        self,
        positions: &TaskPositions,
        task: Option<Task>,
        crash: &Crash,
        log: &[Record],
    ) -> Option<Failure> {
        let own_event = task.and_then(|task| positions.inside[task.index()]);
        let outer = positions
            .outer
            .filter(|_| positions.inside.contains(&positions.outer));
        let event = own_event
            .or(outer)
            .or(positions.inside.into_iter().flatten().next());
        // If the task is unknown, any of the calls that were running may be at fault.
        let suspects = match own_event {
            Some(event) => vec![event],
            None => positions.inside.into_iter().flatten().collect(),
        };
        let who = match event {
            Some(_) if matches!(crash, Crash::Died(_) | Crash::OutOfMemory(_)) => suspects
                .iter()
                .map(|event| self.label(*event))
                .collect::<Vec<_>>()
                .join(" or "),
            Some(event) => self.label(event),
            None if positions.stopped => "dropping what was left".to_owned(),
            None if positions.constructed => "code that runs between the calls".to_owned(),
            None => "the constructor".to_owned(),
        };
        let may_panic = |event| {
            let op = &self.model.net().ops[self.scenario.op_of(event)];
            op.panic_class().is_some()
        };
        let (mismatch, summary, note) = match crash {
            // The outcome layer judges a panic inside a call. It has either accepted this one or
            // cannot tell.
            Crash::Panic(_)
                if own_event.is_some_and(|own| !positions.has_injected_panic || may_panic(own)) =>
            {
                return None;
            }
            Crash::InjectedPanic => return None,
            Crash::Leak(_) if positions.has_injected_panic => return None,
            Crash::Memory(_) => return self.memory_fault(log),
            Crash::Panic(message) => (Mismatch::Panic, format!("{who} panicked: {message}"), None),
            Crash::ThreadPanic(thread, message) => (
                Mismatch::Panic,
                format!("{thread}, which nobody joins, panicked: {message}"),
                None,
            ),
            Crash::ThreadDeadlock => (
                Mismatch::Deadlock,
                "threads of the library's are left waiting for each other's locks".to_owned(),
                None,
            ),
            Crash::DataRace(message) => (
                Mismatch::DataRace,
                format!("{who} is part of a data race: {message}"),
                Some(
                    "no synchronisation orders the two accesses; look for a memory ordering that is too weak",
                ),
            ),
            Crash::Deadlock => (
                Mismatch::Deadlock,
                format!("{who} never returns: every thread is blocked"),
                None,
            ),
            Crash::Spin => (
                Mismatch::Livelock,
                format!("{who} never returns: it spins"),
                (positions.racing > 1 && self.order == Order::Causal).then_some(
                    "if it waits for another task, its loop must call `loom::thread::yield_now`",
                ),
            ),
            Crash::Overdue(limit) if positions.racing > 1 && !positions.stopped => (
                Mismatch::Overdue,
                format!("{who} has not returned after {limit:?}"),
                Some(
                    "if it waits for another task, declare it a `blocking op`; if it is only slow, raise `SYNCPETRI_TIMEOUT`",
                ),
            ),
            Crash::Overdue(limit) => (
                Mismatch::Overdue,
                format!("{who} has not returned after {limit:?}"),
                Some("it may never return; if it is only slow, raise `SYNCPETRI_TIMEOUT`"),
            ),
            Crash::OutOfMemory(limit) => (
                Mismatch::OutOfMemory,
                format!("{who} has taken more than {} MiB of memory", limit >> 20),
                Some("if it needs that much, raise `SYNCPETRI_MEMORY`"),
            ),
            Crash::Died(Death { status, panics }) => match panics.as_slice() {
                [] => (
                    Mismatch::Death,
                    format!("{who} ended the process ({status})"),
                    (status.contains("SIGSEGV"))
                        .then_some("that is a bad memory access, or a stack overflow"),
                ),
                [first, later @ ..] => (
                    Mismatch::Death,
                    format!("{who} panicked: {first}"),
                    Some(if later.is_empty() {
                        "that panic cannot unwind, so it aborted the process"
                    } else {
                        "it panicked again while unwinding, which aborted the process"
                    }),
                ),
            },
            Crash::Leak(message) => (
                Mismatch::Leak,
                format!("after teardown, loom reports: {message}"),
                None,
            ),
            Crash::Engine(message) => (
                Mismatch::Engine,
                format!("the engine cannot run this scenario: {message}"),
                Some("see the limits of the engines in SyncPetri's `docs/engines.md`"),
            ),
            Crash::OwnThreads => (
                Mismatch::OwnThreads,
                "the library starts threads, which this engine cannot run".to_owned(),
                Some("`steps` and `preempt` can"),
            ),
            Crash::OutsideLoom => (
                Mismatch::Engine,
                format!("{who} uses loom's primitives outside loom"),
                Some(
                    "such a library needs the `loom` engine, and the version of loom that SyncPetri uses",
                ),
            ),
            Crash::Confined(why) => (
                Mismatch::WrongCall,
                format!("{who} does not fit the adapter: {why}"),
                None,
            ),
            Crash::Refused(why) => (
                Mismatch::WrongCall,
                format!("{who} does not fit the adapter: {why}"),
                None,
            ),
        };
        let mut failure = Failure::new(mismatch, event, log.len(), summary);
        failure.raced = positions.forked && self.order == Order::Causal;
        failure.notes.extend(note.map(str::to_owned));
        if let Some(event) = event.filter(|_| !positions.has_injected_panic) {
            failure.notes.extend(self.expected_of_running(log, event));
        }
        Some(failure)
    }
}
