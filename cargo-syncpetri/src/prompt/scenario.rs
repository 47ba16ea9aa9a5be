//! The prompt for a scenario.

use std::collections::{BTreeMap, BTreeSet};

use serde::Serialize;
use syncpetri_model::scenario::VarKind;
use syncpetri_model::{EventId, VarId};
use syncpetri_synthesis::conflict::Conflicts;

use super::lines;
use crate::template::{Calls, Script, signature};

const TASK: &str = "Write one test scenario for a Rust library, as `fn run`. Complete `outline`: replace each `todo!` \
    with the real call on the library, and map its result to the operation's outcome enum. A harness runs the \
    function under many schedules and judges what it records, so report faithfully, and judge nothing.";

const RULES: &[&str] = &[
    "Write `use` lines and `fn run`, and nothing else. Keep the outline's statements, their order, its event numbers and its variable names.",
    "The file is included in a module that already has `Run`, `adapter`, the net's colors, every outcome enum, and the method `.outcome` on futures. Do not declare or import these. Import what you need of the library yourself; the adapter's imports are not in scope.",
    "Construct with `adapter::new`, as the outline does. In each event, call the library directly; the code in `adapter` shows how each operation is called. Only where a step there is more than one call and the mapping of its result, write `adapter::NAME(arguments)` instead of copying it.",
    "Each event's closure gives the enum in `outcomes`, even if it has one variant: unlike the adapter's steps, it never gives bare results. Map every result of the call, with every variant written in full, as in `TryPop::Empty`.",
    "The closure of `t.wait` or `t.create` makes the call at once and returns the library's own future, mapped with `.outcome(|result| …)`. Write no `async` block: where the adapter needs one, call its step.",
    "Each `todo!` shows the arguments. Make each message there with `t.message(n)`, inside that closure. The net's integers are `usize`.",
    "A closure uses no handle but its own arguments, and is not `move`. It consumes each handle that is passed by value.",
    "Call the library only inside these closures. The runtime makes the handshakes between tasks.",
];

const RUNTIME: &[&str] = &[
    "t.start(|| handles) -> Option<Handles>: constructs the resource",
    "t.message(n) -> Message: the message `mN`",
    "t.call(event, || outcome) -> Option<Outcome>: a call that does not wait",
    "t.wait(event, || future) -> Option<Outcome>: an async call, awaited",
    "t.create(event, || future) -> Option<Call<_>>: an async call, not yet polled",
    "t.poll(event, &mut call), t.poll_with_new_waker(event, &mut call) -> Option<Option<Outcome>>: one poll",
    "t.resume(event, call) -> Option<Option<Outcome>>: awaits a created call",
    "t.cancel(event, call), t.drop(event, handle) -> Option<()>: drops a call or a handle",
    "t.par2(|t| …, |t| …), t.par3, t.par4 -> Option<(…)>: the race; each task returns what it made",
    "t.finish(&[&alive, …]) -> Option<()>: ends the scenario",
    "outcome.reserved() -> Option<Handle>: the handles of a variant, by its name in snake case",
];

const EXAMPLE: &str = "\
// For another net, and a library called `stack`.
use stack::PopError;

fn run(t: &Run) -> Option<()> {
    let stack = t.start(|| adapter::new(1))?;
    let slot = t.wait(1, || stack.slot().outcome(TakeSlot::Done))?.done()?;
    t.par2(
        |t| {
            t.call(2, || {
                slot.fill(t.message(1));
                Fill::Done
            })?;
            Some(())
        },
        |t| {
            t.call(3, || match stack.try_pop() {
                Ok(m) => TryPop::Got(m),
                Err(PopError::Empty) => TryPop::Empty,
                Err(PopError::Closed) => TryPop::Closed,
            })?;
            Some(())
        },
    )?;
    t.call(4, || Len::Done(stack.len()))?;
    t.finish(&[&stack])
}";

#[derive(Serialize)]
pub struct Task<'a> {
    kind: &'static str,
    task: &'static str,
    rules: &'static [&'static str],
    name: &'a str,
    outline: Vec<String>,
    outcomes: BTreeMap<&'a str, String>,
    events: Vec<Event<'a>>,
    /// The events of each task of the race.
    tasks: Vec<Vec<usize>>,
    /// The first of each pair ends before the second begins.
    order: BTreeSet<[usize; 2]>,
    conflicts: Vec<[usize; 2]>,
    bindings: Vec<Binding<'a>>,
    runtime: &'static [&'static str],
    example: Vec<String>,
    adapter: Vec<String>,
}

#[derive(Serialize)]
struct Event<'a> {
    number: usize,
    task: u8,
    text: String,
    operation: &'a str,
    recorded_by: &'static str,
}

#[derive(Serialize)]
struct Binding<'a> {
    name: &'a str,
    #[serde(rename = "type")]
    ty: String,
    /// None if the constructor makes it.
    made_by: Option<usize>,
}

pub fn task<'a>(script: &Script<'a>, adapter: Vec<String>) -> Task<'a> {
    let net = script.net;
    let scenario = script.scenario;
    let ops = scenario
        .events
        .indices()
        .map(|event| &net.ops[scenario.op_of(event)]);
    let events = scenario.events.iter_enumerated().map(|(id, event)| Event {
        number: id.number(),
        task: event.task.0,
        text: script.printer().event(id),
        operation: &net.ops[scenario.op_of(id)].name,
        recorded_by: script.marker_method(id),
    });
    let conflicts = Conflicts::new(net).pairs(scenario).into_iter();
    Task {
        kind: "scenario",
        task: TASK,
        rules: RULES,
        name: &scenario.name,
        outline: lines(&script.code(Calls::Todos)),
        outcomes: ops
            .filter(|op| !op.is_drop())
            .map(|op| (op.name.as_str(), signature::outcome_enum(net, op)))
            .collect(),
        events: events.collect(),
        tasks: scenario
            .tasks()
            .map(|task| scenario.events_of(task).map(EventId::number).collect())
            .collect(),
        order: scenario
            .successions()
            .into_iter()
            .map(|(first, then)| [first.number(), then.number()])
            .collect(),
        conflicts: conflicts
            .map(|(first, second)| [first.number(), second.number()])
            .collect(),
        bindings: scenario
            .vars
            .indices()
            .map(|var| binding(script, var))
            .collect(),
        runtime: RUNTIME,
        example: lines(EXAMPLE),
        adapter,
    }
}

fn binding<'a>(script: &Script<'a>, var: VarId) -> Binding<'a> {
    let ty = match script.scenario.vars[var].kind {
        VarKind::Handle(kind) => format!(
            "adapter::{}",
            signature::handle_type(script.net, kind, || "'_".into())
        ),
        VarKind::Future(_) => "syncpetri::Call<_>".to_owned(),
    };
    let maker = script
        .scenario
        .events
        .position(|event| event.outputs().any(|output| output == var));
    Binding {
        name: script.name(var),
        ty: if script.replay.is_certain(var) {
            ty
        } else {
            format!("Option<{ty}>")
        },
        made_by: maker.map(EventId::number),
    }
}
