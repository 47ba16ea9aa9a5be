//! Checks a scenario's code against its events: each event is recorded once, in the right task and
//! order, by a marker that wraps the real call.

use std::collections::BTreeSet;

use syn::{Expr, Item, Lit};
use syncpetri_model::EventId;
use syncpetri_model::net::creation_matters;
use syncpetri_model::scenario::Task;
use syncpetri_syntax::naming;

use super::markers::{Marker, Markers};
use super::names::{FlatTokens, Variables};
use crate::template::Script;

pub fn check(script: &Script<'_>, items: &[Item]) -> Vec<String> {
    let code: Vec<_> = items
        .iter()
        .filter(|item| !matches!(item, Item::Use(_)))
        .collect();
    let run = match code.as_slice() {
        [Item::Fn(run)] if run.sig.ident == "run" => run,
        _ => {
            return vec![
                "a scenario has only `use` items and `fn run(t: &Run) -> Option<()>`".into(),
            ];
        }
    };
    let markers = Markers::of(script.net, &run.block);
    let mut errors = markers.errors.clone();
    let [start, middle @ .., finish] = markers.list.as_slice() else {
        errors.push("`run` must begin with `t.start` and end with `t.finish`".into());
        return errors;
    };
    errors.extend(check_start(script, start));
    errors.extend(check_finish(script, finish));
    let (races, events): (Vec<_>, Vec<_>) = middle
        .iter()
        .partition(|marker| marker.call.method.to_string().starts_with("par"));
    errors.extend(check_race(script, &races));
    errors.extend(check_events(script, &events));
    for (name, position) in &markers.dropped {
        let ended = markers.list[..*position]
            .iter()
            .filter_map(|marker| script.ended_future(event_of(script, marker)?));
        if !ended
            .map(|future| script.name(future))
            .any(|future| future == name)
        {
            errors.push(format!("`{name}` is dropped without being recorded"));
        }
    }
    errors
}

fn check_start(script: &Script<'_>, start: &Marker<'_>) -> Option<String> {
    let wanted = script.constructor_call();
    let without_punctuation = |tokens: FlatTokens| {
        tokens
            .0
            .into_iter()
            .filter(|token| !["(", ")", ","].contains(&token.as_str()))
            .collect::<Vec<_>>()
    };
    let calls_constructor = match (start.call.args.first(), syn::parse_str::<Expr>(&wanted)) {
        (Some(Expr::Closure(given)), Ok(wanted)) => {
            without_punctuation(FlatTokens::of(&given.body))
                == without_punctuation(FlatTokens::of(&wanted))
        }
        _ => false,
    };
    (start.call.method != "start" || !calls_constructor)
        .then(|| format!("`run` must begin with `t.start(|| {wanted})?`"))
}

fn check_finish(script: &Script<'_>, finish: &Marker<'_>) -> Option<String> {
    let wanted: BTreeSet<_> = script
        .replay
        .survivors()
        .map(|var| script.name(var).to_owned())
        .collect();
    let given = finish
        .call
        .args
        .first()
        .map(|alive| Variables::of(alive).read);
    let is_right = finish.call.method == "finish"
        && finish.guards.is_empty()
        && given.as_ref() == Some(&wanted);
    let wanted: Vec<_> = wanted.iter().map(|name| format!("&{name}")).collect();
    (!is_right).then(|| format!("`run` must end with `t.finish(&[{}])`", wanted.join(", ")))
}

fn check_race(script: &Script<'_>, races: &[&Marker<'_>]) -> Option<String> {
    let tasks = script.scenario.tasks().len();
    match races {
        [] if tasks == 0 => None,
        _ if tasks == 0 => Some("the scenario has no race".into()),
        [race]
            if race.call.method == format!("par{tasks}")
                && race.guards.is_empty()
                && race.has_question_mark =>
        {
            None
        }
        _ => Some(format!(
            "the race must not run in sequence: start it once, with `t.par{tasks}(…)?`"
        )),
    }
}

fn check_events(script: &Script<'_>, markers: &[&Marker<'_>]) -> Vec<String> {
    let mut errors = Vec::new();
    let mut recorded = Vec::new();
    for marker in markers {
        let Some(event) = event_of(script, marker) else {
            let number = FlatTokens::of(&marker.call.args.first()).0.concat();
            errors.push(format!(
                "`t.{}({number}, …)` records an event that the scenario does not have",
                marker.call.method
            ));
            continue;
        };
        let mut problems = check_event(script, event, marker);
        if recorded.contains(&event) {
            problems.push("it is recorded twice".into());
        } else if let Some(later) = recorded.iter().find(|other| **other > event) {
            problems.push(format!(
                "it must be written before event {}",
                later.number()
            ));
        }
        recorded.push(event);
        errors.extend(
            problems
                .iter()
                .map(|problem| format!("{}: {problem}", label(script, event))),
        );
    }
    let missing = script
        .scenario
        .events
        .indices()
        .filter(|event| !recorded.contains(event));
    errors.extend(missing.map(|event| format!("{} is missing", label(script, event))));
    errors
}

fn check_event(script: &Script<'_>, event: EventId, marker: &Marker<'_>) -> Vec<String> {
    let marker_method = script.marker_method(event);
    let mut problems = Vec::new();
    if marker.call.method != marker_method || !marker.has_question_mark {
        problems.push(format!("it must be recorded by `t.{marker_method}(…)?`"));
    }
    match script.scenario.events[event].task {
        task if task == marker.task => {}
        Task::MAIN => problems.push("it belongs outside the race".into()),
        Task(number) => problems.push(format!("it belongs in task {number} of the race")),
    }
    let optional = script.optional_inputs(event);
    if !marker
        .guards
        .iter()
        .all(|guard| optional.iter().any(|(var, _)| script.name(*var) == guard))
    {
        problems.push("it may be skipped only when one of its own inputs is `None`".into());
    }
    let arguments = script.arguments(event).join(", ");
    // `name`, `&name` or `&mut name`.
    let variable_name =
        |tokens: FlatTokens| tokens.0.last().cloned().filter(|_| tokens.0.len() <= 3);
    match (marker.call.args.iter().nth(1), script.has_closure(event)) {
        (Some(Expr::Closure(closure)), true) => {
            problems.extend(check_closure(script, event, &closure.body))
        }
        (Some(argument), false)
            if variable_name(FlatTokens::of(argument))
                .is_some_and(|name| inputs(script, event).contains(&name)) => {}
        (_, true) => {
            problems.push("its second argument must be a closure that makes the call".into())
        }
        (_, false) => problems.push(format!("its second argument must be `{arguments}`")),
    }
    problems
}

fn check_closure(script: &Script<'_>, event: EventId, body: &Expr) -> Vec<String> {
    let id = script.scenario.op_of(event);
    let tokens = FlatTokens::of(body);
    let variables = Variables::of(body);
    let op = &script.net.ops[id];
    let handles = inputs(script, event);
    let mut problems = super::call::check(script.net, id, &handles, body);
    let others = script
        .scenario
        .vars
        .iter()
        .map(|var| &var.name)
        .filter(|name| !handles.contains(*name));
    let used =
        others.filter(|name| variables.read.contains(*name) && !variables.declared.contains(*name));
    problems
        .extend(used.map(|name| format!("it uses `{name}`, which is not one of its arguments")));
    let wanted = format!("({})", script.arguments(event).join(", "));
    let messages = |tokens: &FlatTokens| {
        let mut numbers: Vec<_> = tokens
            .after(&["t", ".", "message", "("])
            .map(str::to_owned)
            .collect();
        numbers.sort();
        numbers
    };
    let has_same_messages = syn::parse_str::<Expr>(&wanted)
        .is_ok_and(|wanted| messages(&FlatTokens::of(&wanted)) == messages(&tokens));
    if !has_same_messages || tokens.after(&["t", "."]).any(|method| method != "message") {
        problems.push(format!(
            "its arguments are `{wanted}`, and it may use `t` for nothing else"
        ));
    }
    let steps: Vec<_> = tokens
        .after(&["adapter", ":", ":"])
        .filter(|name| name.starts_with(char::is_lowercase))
        .collect();
    if steps.iter().any(|step| *step != op.name) {
        problems.push("it calls the step of another operation".into());
    }
    if steps.is_empty() && !tokens.contains(&[&naming::outcome_enum(op), ":", ":"]) {
        problems.push(format!(
            "its outcome must be a `{}`",
            naming::outcome_enum(op)
        ));
    }
    if creation_matters(script.net, id) && tokens.contains(&["async"]) {
        problems.push(
            "an `async` block delays the call; map the library's own future with `.outcome(…)`"
                .into(),
        );
    }
    problems
}

fn event_of(script: &Script<'_>, marker: &Marker<'_>) -> Option<EventId> {
    let Expr::Lit(syn::ExprLit {
        lit: Lit::Int(number),
        ..
    }) = marker.call.args.first()?
    else {
        return None;
    };
    let number: usize = number.base10_parse().ok()?;
    script
        .scenario
        .events
        .indices()
        .find(|event| event.number() == number)
}

fn inputs(script: &Script<'_>, event: EventId) -> BTreeSet<String> {
    let inputs = script.scenario.events[event].inputs(script.net);
    inputs.map(|(var, _)| script.name(var).to_owned()).collect()
}

fn label(script: &Script<'_>, event: EventId) -> String {
    format!(
        "event {}, `{}`",
        event.number(),
        script.printer().action(event)
    )
}
