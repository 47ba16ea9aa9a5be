//! Tells a failing execution as a story: which thread did what, in the user's own lines, and why the next took over.
//!
//! All that std or a dependency does within one call of the user's is folded into one line. So are
//! long runs of turns with no preemption. Every preemption is shown.

use std::backtrace::Backtrace;
use std::fmt::Write;

use syncpetri_sys::{Operation, Order};

use crate::choice::SwitchPoint;
use crate::places::{self, Frame, Owner};
use crate::thread::ThreadName;

/// The last so many turns are shown, whatever ends them.
const LAST_TURNS: usize = 12;
/// Of a turn, the last so many operations are kept. The last so many lines of those are shown, and
/// as many earlier ones that have a value.
const OPERATIONS: usize = 256;
const LINES: usize = 8;
/// The tasks of a hang are looked for in every kept turn, so only in this many operations of each.
const SEARCHED_OPERATIONS: usize = 64;
/// Operations are kept for so many turns. Each takes some kilobytes.
const KEPT_TURNS: usize = 400;
/// Numbers from here on are nearly always addresses or bits.
const HEXADECIMAL: u128 = 1 << 24;
/// The function through which the compiler drops any value.
const DROP: &str = "drop_in_place";

#[derive(Default)]
pub(crate) struct Interleaving {
    turns: Vec<Turn>,
    /// The operations of the turn that is running.
    operations: Vec<Operated>,
    /// How many it has had before those.
    dropped: usize,
}

struct Turn {
    thread: ThreadName,
    operations: Vec<Operated>,
    dropped: usize,
    /// None if its thread has ended, or the execution has.
    end: Option<(SwitchPoint, Backtrace)>,
}

/// An atomic operation with its values before and after, or with none another that threads can see.
struct Operated {
    atomic: Option<(Operation, Order, [u128; 2])>,
    backtrace: Backtrace,
}

/// What a report says of an operation.
#[derive(PartialEq)]
struct Line {
    text: String,
    /// Whether it is an atomic operation of the user's own. Those say the most about a bug.
    has_value: bool,
}

impl Interleaving {
    pub(crate) fn add(&mut self, atomic: Option<(Operation, Order, [u128; 2])>) {
        if self.operations.len() == OPERATIONS {
            self.operations.remove(0);
            self.dropped += 1;
        }
        let backtrace = Backtrace::force_capture();
        self.operations.push(Operated { atomic, backtrace });
    }

    pub(crate) fn end_turn(&mut self, thread: ThreadName, point: Option<SwitchPoint>) {
        // The main thread waits for the others after its end, and then ends again.
        let before = self.turns.iter().rfind(|turn| turn.thread == thread);
        if point.is_none() && before.is_some_and(|turn| turn.end.is_none()) {
            return self.operations.clear();
        }
        self.turns.push(Turn {
            thread,
            operations: std::mem::take(&mut self.operations),
            dropped: std::mem::take(&mut self.dropped),
            end: point.map(|point| (point, Backtrace::force_capture())),
        });
        let old = self
            .turns
            .len()
            .checked_sub(KEPT_TURNS)
            .map(|position| &mut self.turns[position]);
        if let Some(old) = old.filter(|turn| !turn.is_preempted()) {
            old.dropped += std::mem::take(&mut old.operations).len();
        }
    }

    /// None if one thread has done all, since then there is no interleaving.
    ///
    /// If the execution `is_halted` for a panic, it leaves out what happened while that unwound.
    pub(crate) fn tell(
        &self,
        is_halted: bool,
        name: impl Fn(ThreadName) -> String,
    ) -> Option<String> {
        let (first, last) = (self.turns.first()?.thread, self.turns.last()?.thread);
        let is_fatal = |turn: &Turn| {
            is_halted
                && turn.thread == last
                && matches!(turn.end, Some((SwitchPoint::Panicking, _)))
        };
        let turns = &self.turns[..self
            .turns
            .iter()
            .rposition(is_fatal)
            .map_or(self.turns.len(), |position| position + 1)];
        turns.iter().find(|turn| turn.thread != first)?;
        let mut text = "the interleaving:".to_owned();
        let mut folded = 0;
        for (position, turn) in turns.iter().enumerate() {
            let follows_preemption = turns[..position].last().is_some_and(Turn::is_preempted);
            if !(turn.is_preempted() || follows_preemption || position + LAST_TURNS >= turns.len())
            {
                folded += 1;
                continue;
            }
            if folded > 0 {
                let _ = write!(
                    text,
                    "\n      … {} turns with no preemption",
                    std::mem::take(&mut folded)
                );
            }
            let _ = write!(text, "\n      {}", name(turn.thread));
            text.extend(
                turn.lines()
                    .iter()
                    .map(|line| format!("\n          {line}")),
            );
        }
        Some(text)
    }

    /// For a hang: where each thread waits, and the last of the user's lines that each async task has run.
    pub(crate) fn waits(&self, name: impl Fn(ThreadName) -> String) -> Vec<String> {
        let mut lines = Vec::new();
        let mut threads = Vec::new();
        let mut tasks = Vec::new();
        for turn in self.turns.iter().rev().take(KEPT_TURNS) {
            if !threads.contains(&turn.thread) {
                threads.push(turn.thread);
                if let Some((point @ (SwitchPoint::Blocking | SwitchPoint::Spinning), backtrace)) =
                    &turn.end
                {
                    lines.push(format!(
                        "{} {point}{}",
                        name(turn.thread),
                        location(&places::frames(backtrace))
                    ));
                }
            }
            for frames in turn
                .operations
                .iter()
                .rev()
                .take(SEARCHED_OPERATIONS)
                .map(|operated| places::frames(&operated.backtrace))
            {
                if let Some(task) = task_of(&frames).filter(|task| !tasks.contains(task)) {
                    lines.push(format!("a task in `{task}` was last{}", location(&frames)));
                    tasks.push(task);
                }
            }
        }
        lines.sort();
        lines
    }
}

impl Turn {
    fn is_preempted(&self) -> bool {
        self.end
            .as_ref()
            .is_some_and(|(point, _)| point.is_preemption())
    }

    fn lines(&self) -> Vec<String> {
        let mut all: Vec<Line> = self.operations.iter().filter_map(Operated::line).collect();
        all.dedup();
        let mut lines = abridged(all, self.dropped > 0);
        let end = self
            .end
            .as_ref()
            .map(|(point, backtrace)| format!("{point}{}", location(&places::frames(backtrace))));
        lines.push(end.unwrap_or_else(|| "ends".to_owned()));
        lines
    }
}

/// The lines to show, with a `…` for each run of others. If `is_partial`, the first ones are missing.
fn abridged(all: Vec<Line>, is_partial: bool) -> Vec<String> {
    let mut earlier_values = 0;
    let mut shown = Vec::new();
    for (age, line) in all.into_iter().rev().enumerate() {
        let is_earlier_value = age >= LINES && line.has_value && earlier_values < LINES;
        earlier_values += usize::from(is_earlier_value);
        shown.push((age < LINES || is_earlier_value).then_some(line.text));
    }
    shown.extend(is_partial.then_some(None));
    shown.dedup();
    let texts = shown.into_iter().rev();
    texts.map(|text| text.unwrap_or("…".to_owned())).collect()
}

impl Operated {
    /// None for what std does by itself, as it starts and ends a thread.
    fn line(&self) -> Option<Line> {
        let frames = places::frames(&self.backtrace);
        let Some(own) = frames.iter().position(|frame| frame.owner == Owner::User) else {
            let library = frames
                .iter()
                .rfind(|frame| frame.owner == Owner::Dependency)?;
            return Some(Line {
                text: format!("runs {}", library.place.iter().next()?.display()),
                has_value: false,
            });
        };
        let callee = frames[..own]
            .last()
            .filter(|frame| frame.owner != Owner::Machine);
        let own_atomic = self
            .atomic
            .filter(|_| callee.is_none_or(Frame::is_atomic_operation));
        let what = match (own_atomic, callee) {
            (Some((operation, order, [old, new])), _) => {
                let [old, new] = [old, new].map(|value| {
                    if value < HEXADECIMAL {
                        value.to_string()
                    } else {
                        format!("{value:#x}")
                    }
                });
                match operation {
                    Operation::Load => format!("loads {old} (`{order:?}`)"),
                    Operation::Store => format!("stores {new} (`{order:?}`)"),
                    Operation::Update | Operation::CompareExchange => {
                        format!("changes {old} to {new} (`{order:?}`)")
                    }
                }
            }
            (_, Some(callee)) => match callee.short_name().as_str() {
                DROP => "drops a value".to_owned(),
                name => format!("calls `{name}`"),
            },
            (_, None) => "calls the system".to_owned(),
        };
        Some(Line {
            text: what + &at(&frames[own]),
            has_value: own_atomic.is_some(),
        })
    }
}

fn at(frame: &Frame) -> String {
    format!(" in `{}` at {}", frame.short_name(), frame.place.display())
}

/// The user's line, with the call that it makes there. Without one, the innermost line of a dependency.
fn location(frames: &[Frame]) -> String {
    let Some(own) = frames.iter().position(|frame| frame.owner == Owner::User) else {
        return frames
            .iter()
            .find(|frame| frame.is_tested())
            .map(at)
            .unwrap_or_default();
    };
    let callee = frames[..own]
        .last()
        .filter(|frame| frame.owner != Owner::Machine && !frame.is_atomic_operation());
    let callee = callee.map(|callee| match callee.short_name().as_str() {
        DROP => " inside the drop of a value,".to_owned(),
        name => format!(" inside `{name}`,"),
    });
    let innermost = frames[..own]
        .iter()
        .find(|frame| frame.owner == Owner::Dependency);
    let innermost = innermost.map(|frame| format!(" ({})", frame.place.display()));
    format!(
        "{}{}{}",
        callee.unwrap_or_default(),
        at(&frames[own]),
        innermost.unwrap_or_default()
    )
}

/// The outermost of the user's functions that an executor is polling, if it is polling any.
fn task_of(frames: &[Frame]) -> Option<String> {
    let poll = frames.iter().rposition(|frame| {
        frame.owner == Owner::Dependency && frame.short_name().contains("poll")
    })?;
    frames[..poll]
        .iter()
        .rfind(|frame| frame.owner == Owner::User)
        .map(Frame::short_name)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_long_turn_keeps_the_values_that_came_early() {
        let line = |number: usize| Line {
            text: number.to_string(),
            has_value: number == 2,
        };
        let shown = abridged((0..14).map(line).collect(), false);
        assert_eq!(shown.join(" "), "… 2 … 6 7 8 9 10 11 12 13");
        assert_eq!(abridged(vec![line(0)], true), ["…", "0"]);
    }
}
