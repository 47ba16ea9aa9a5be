//! Failures that are no call's outcome: calls that never return, data races, and what teardown shows.

use syncpetri_model::EventId;
use syncpetri_model::scenario::{MAX_TASKS, Task};

use super::{Failure, Oracle, Order};
use crate::oracle::Mismatch;
use crate::record::log::{Crash, Record};

/// Where the tasks were at some point of the log.
#[derive(Default)]
struct Scene {
    /// The event on whose behalf each task is in the library.
    inside: [Option<EventId>; MAX_TASKS + 1],
    /// The tasks of the race that have not ended.
    racing: usize,
    forked: bool,
    stopped: bool,
}

impl Oracle<'_> {
    /// The failure of a log whose calls all gave outcomes that the net allows.
    pub(super) fn crash_failure(self, log: &[Record]) -> Option<Failure> {
        let (mut scene, mut current) = (Scene::default(), [None; MAX_TASKS + 1]);
        for record in log {
            match record {
                Record::Begin(task, mark, _) => current[task.index()] = mark.event(self.scenario),
                Record::Enter(task, _) => scene.inside[task.index()] = current[task.index()],
                Record::Exit(task, _) => scene.inside[task.index()] = None,
                Record::Fork(tasks) => (scene.racing, scene.forked) = (*tasks, true),
                Record::TaskEnd(_) => scene.racing -= 1,
                Record::Stop(_) => scene.stopped = true,
                Record::Crash(task, crash) => {
                    return self.describe(&scene, *task, crash, log);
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
        scene: &Scene,
        task: Option<Task>,
        crash: &Crash,
        log: &[Record],
    ) -> Option<Failure> {
        let own_event = task.and_then(|task| scene.inside[task.index()]);
        let event = own_event.or(scene.inside.into_iter().flatten().next());
        let who = match event {
            Some(event) => self.label(event),
            None if scene.stopped => "dropping what was left".to_owned(),
            None => "the constructor".to_owned(),
        };
        let (mismatch, summary, note) = match crash {
            // The outcome layer has accepted this one.
            Crash::Panic(_) if own_event.is_some() => return None,
            Crash::Panic(message) if task.is_none() => (
                Mismatch::Panic,
                format!("{who} panicked: {message}"),
                Some("it panicked again while unwinding, which would abort the process"),
            ),
            Crash::Panic(message) => (Mismatch::Panic, format!("{who} panicked: {message}"), None),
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
                (scene.racing > 1 && self.order == Order::Causal).then_some(
                    "if it waits for another task, its loop must call `loom::thread::yield_now`",
                ),
            ),
            Crash::Overdue => (
                Mismatch::Blocked,
                format!("{who} has not returned after 10 s"),
                Some("real threads cannot tell a deadlock from a slow machine; `preempt` can"),
            ),
            Crash::Hang if scene.racing > 1 && !scene.stopped => (
                Mismatch::Blocked,
                format!("{who} blocks its thread"),
                Some(
                    "all tasks share one OS thread, so this engine cannot run a call that blocks until another task acts; declare a `blocking op`, or use the `preempt` engine",
                ),
            ),
            Crash::Hang => (
                Mismatch::Deadlock,
                format!("{who} has not returned, and no other task is left to unblock it"),
                Some("the watchdog gave up after 10 s without progress"),
            ),
            Crash::Leak(message) => (
                Mismatch::Leak,
                format!("after teardown, loom reports: {message}"),
                None,
            ),
            Crash::Engine(message) => (
                Mismatch::Engine,
                format!("the engine cannot run this scenario: {message}"),
                Some("the library must be deterministic, and start no threads"),
            ),
            Crash::OutsideLoom => (
                Mismatch::Engine,
                format!("{who} uses loom's primitives outside loom"),
                Some(
                    "such a library needs the `loom` engine, and the version of loom that SyncPetri uses",
                ),
            ),
            Crash::Refused(why) => (
                Mismatch::WrongCall,
                format!("{who} does not fit the adapter: {why}"),
                None,
            ),
        };
        let mut failure = Failure::new(mismatch, event, log.len(), summary);
        failure.raced = scene.forked && self.order == Order::Causal;
        failure.notes.extend(note.map(str::to_owned));
        if let Some(event) = event {
            failure.notes.extend(self.expected_of_running(log, event));
        }
        Some(failure)
    }
}
