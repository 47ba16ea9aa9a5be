//! The prompt for an adapter.

use serde::Serialize;

use super::{PromptInputs, lines};
use crate::template::signature;

const TASK: &str = "Write a test adapter for a Rust library: a type alias for each handle, the constructor, and one \
    function for each operation. Each function makes the real call once and reports what it returned. A harness \
    calls these functions and judges their results against the net, so report faithfully, and judge nothing.";

const RULES: &[&str] = &[
    "Write `use` lines, the aliases in `handles`, `constructor`, and every function in `steps`, with exactly those signatures. Write nothing else.",
    "The file is included in a module that already has the net's colors, every `outcome` enum, and the method `.outcome` on futures. Do not declare or import these.",
    "An import hides an outcome enum of the same name, and an outcome enum may hide a name of the prelude, such as `Clone` or `Send`. Import modules and error types, and reach the library's other types through their module.",
    "A step with an `outcome` maps each result of the call to the variant that means the same. Every variant must occur, written in full, as in `TryPop::Empty`, but for one that needs an operation which has no step here. A step without one returns the call's bare results.",
    "An operation is usually named after the library's method; its `doc` says so if it is not. A prefix such as `rx_` or `weak_` names the handle whose method it is.",
    "An async step is a plain `fn` that makes the call at once and returns the library's own future, mapped with `.outcome(|result| …)` if need be. Never write `async fn`. Use an `async move` block only where the call must borrow a local variable, such as a buffer.",
    "The step of a `blocking op` is a plain `fn` that calls the library's blocking method.",
    "Use every parameter; if the call has no use for a handle that is passed by value, `drop` it first. The net's integers are `usize`; convert with `as` where the library has another type.",
    "A message is `Clone + Debug + Eq + Send + Sync`. Hand back the very message that the library returns, and clone one only to read it through a reference.",
    "A case called `Panics` has no variant: just make the call. Dropping a handle needs no step.",
];

const EXAMPLE: &str = "\
// For another net, and a library called `stack`.
use stack::PopError;

type Stack = stack::Stack<Msg>;
type Slot<'a> = stack::Slot<'a, Msg>;

fn new(cap: usize) -> Stack {
    stack::Stack::with_capacity(cap)
}

fn slot<'a>(stack: &'a Stack) -> impl Future<Output = Slot<'a>> {
    stack.slot()
}

fn try_pop(stack: &Stack) -> TryPop {
    match stack.try_pop() {
        Ok(m) => TryPop::Got(m),
        Err(PopError::Empty) => TryPop::Empty,
        Err(PopError::Closed) => TryPop::Closed,
    }
}

fn pop(stack: &Stack) -> impl Future<Output = Pop> {
    stack.pop().outcome(|popped| popped.map_or(Pop::Closed, Pop::Got))
}";

#[derive(Serialize)]
pub struct Task<'a> {
    kind: &'static str,
    task: &'static str,
    rules: Vec<&'static str>,
    handles: Vec<String>,
    constructor: String,
    steps: Vec<Step<'a>>,
    example: Vec<String>,
}

#[derive(Serialize)]
struct Step<'a> {
    signature: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    outcome: Option<String>,
    #[serde(skip_serializing_if = "str::is_empty")]
    doc: &'a str,
}

pub fn task<'a>(inputs: &PromptInputs<'a>) -> Task<'a> {
    let net = inputs.suite.net();
    let ops = net
        .ops
        .iter_enumerated()
        .filter(|(_, op)| !op.is_drop() && !inputs.settings.skips(&op.name));
    let steps = ops.map(|(id, op)| Step {
        signature: signature::step(net, id, inputs.edition),
        outcome: signature::only_class(op)
            .is_none()
            .then(|| signature::outcome_enum(net, op)),
        doc: op.doc.trim(),
    });
    let alias = |kind| {
        format!(
            "type {} = …;",
            signature::handle_type(net, kind, || "'a".into())
        )
    };
    let lacks_future = inputs.edition < cargo_metadata::Edition::E2024;
    let import = lacks_future
        .then_some("In this edition, a file with an async step needs `use std::future::Future;`.");
    Task {
        kind: "adapter",
        task: TASK,
        rules: RULES.iter().copied().chain(import).collect(),
        handles: net.handles.indices().map(alias).collect(),
        constructor: signature::constructor(net),
        steps: steps.collect(),
        example: lines(EXAMPLE),
    }
}
