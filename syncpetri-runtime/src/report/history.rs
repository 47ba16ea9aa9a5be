//! Turns a rejected log into the history that a plain test repeats.

use syncpetri_model::Outcome;
use syncpetri_model::firing::Phase;
use syncpetri_model::scenario::MAX_TASKS;
use syncpetri_suite::history::{Answer, Flaw, History, Stay};

use crate::oracle::{Failure, Mismatch, Oracle};
use crate::record::log::{Exit, Record};

/// None if the failure can be seen only with one of SyncPetri's engines, wakers or messages.
pub(super) fn of(oracle: Oracle<'_>, log: &[Record], failure: &Failure) -> Option<History> {
    let net = oracle.model.net();
    let scenario = oracle.scenario;
    // A plain test is written with the outcome enums of a net, and drops what is left in any order.
    let can_be_written = oracle.has_model && net.blocking_drops().next().is_none();
    let flaw = flaw(oracle, log, failure).filter(|_| can_be_written)?;
    let mut current = [None; MAX_TASKS + 1];
    let mut ended = Vec::new();
    let mut running = Vec::<Stay>::new();
    for record in &log[..failure.shown_by] {
        match record {
            Record::Begin(task, mark, _) => current[task.index()] = mark.event(scenario),
            Record::Enter(task, phase) => {
                let event = current[task.index()]?;
                // Only the interpreter makes a future of a blocking call.
                if *phase != Phase::Create || net.ops[scenario.op_of(event)].has_future() {
                    let task = *task;
                    let after = ended.len();
                    running.push(Stay {
                        event,
                        task,
                        after,
                        answer: None,
                    });
                }
            }
            Record::Exit(task, exit) => {
                let Some(position) = running.iter().position(|stay| stay.task == *task) else {
                    continue;
                };
                let op = &net.ops[scenario.op_of(running[position].event)];
                let answer = Some(match exit {
                    Exit::Pending if op.is_blocking() => continue,
                    Exit::Pending => Answer::Pending,
                    Exit::Done => Answer::Done,
                    Exit::Returned(_, observed) => Answer::Returned(Outcome {
                        class: op.classes.position(|class| class.name == observed.class)?,
                        values: observed.values.clone(),
                    }),
                });
                ended.push(Stay {
                    answer,
                    ..running.remove(position)
                });
            }
            Record::Reentered { .. }
            | Record::InjectedPanic(..)
            | Record::DestructorPanicked(..) => {
                return None;
            }
            _ => {}
        }
    }
    ended.extend(running);
    Some(History { stays: ended, flaw })
}

fn flaw(oracle: Oracle<'_>, log: &[Record], failure: &Failure) -> Option<Flaw> {
    use Mismatch::*;
    let op = failure
        .event
        .map(|event| &oracle.model.net().ops[oracle.scenario.op_of(event)]);
    match failure.mismatch {
        // A plain test does not look at the clock.
        _ if op.is_some_and(|op| op.time_limit.is_some()) => None,
        WronglyAnswered | WronglyRefused | WrongValue | Probe => Some(Flaw::Answers),
        NotWoken if op?.has_future() => failure.event.map(Flaw::Unwoken),
        NotWoken | Panic | Death | Deadlock => Some(Flaw::Crash),
        Leak | DoubleDrop => matches!(log.last()?, Record::Unbalanced(_)).then_some(Flaw::Messages),
        _ => None,
    }
}
