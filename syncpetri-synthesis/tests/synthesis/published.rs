//! The sequences of published bugs are drawn on the stock nets, several times in a part of the
//! default budget. `cargo xtask corpus` runs those in tokio against the real crate.

use syncpetri_model::Model;
use syncpetri_model::scenario::{Printer, Scenario, Task};
use syncpetri_synthesis::Settings;

use crate::stock::stock;
use crate::support::*;

/// The events of the prefix and the suffix, and those of each task, as in `poll f recv Pending;`.
struct Lines(Vec<Vec<String>>);

impl Lines {
    fn new(model: &Model, scenario: &Scenario) -> Self {
        let net = model.net();
        let printer = Printer { net, scenario };
        let mut lines = vec![Vec::new(); scenario.tasks().len() + 2];
        for (id, facts) in replayed(model, scenario).facts.iter_enumerated() {
            let op = &net.ops[scenario.op_of(id)];
            let mut line = format!("{} {}", printer.event(id), op.name);
            for outcome in &facts.outcomes {
                line = line + " " + &op.classes[outcome.class].name;
            }
            line += if facts.may_pend { " Pending;" } else { ";" };
            let task = scenario.events[id].task;
            let is_suffix = task == Task::MAIN && id.index() >= scenario.race().end;
            lines[if is_suffix {
                1
            } else {
                task.index() + usize::from(task != Task::MAIN)
            }]
            .push(line);
        }
        Self(lines)
    }

    fn prefix(&self) -> &[String] {
        &self.0[0]
    }

    fn tasks(&self) -> &[Vec<String>] {
        &self.0[2..]
    }

    /// Whether the prefix has these parts in this order.
    fn has(&self, parts: &[&str]) -> bool {
        in_order(self.prefix(), parts)
    }

    /// Whether one task has the parts of `a`, and another those of `b`.
    fn races(&self, a: &[&str], b: &[&str]) -> bool {
        let with = |parts| {
            let tasks = self.tasks().iter().enumerate();
            tasks
                .filter(|(_, task)| in_order(task, parts))
                .map(|(position, _)| position)
                .collect::<Vec<_>>()
        };
        let others = with(b);
        with(a)
            .iter()
            .any(|own| others.iter().any(|other| other != own))
    }

    fn count(&self, part: &str) -> usize {
        self.prefix()
            .iter()
            .filter(|line| line.contains(part))
            .count()
    }
}

fn in_order(lines: &[String], parts: &[&str]) -> bool {
    let mut lines = lines.iter();
    parts
        .iter()
        .all(|part| lines.any(|line| line.contains(part)))
}

type Bug = (&'static str, fn(&Lines) -> bool);

/// Asserts that three of `count` scenarios have each sequence.
fn draws(model: &Model, preset: fn(u64) -> Settings, count: usize, bugs: &[Bug]) {
    let mut found = vec![0; bugs.len()];
    for scenario in suite(model, preset, count) {
        let lines = Lines::new(model, &scenario);
        for (found, (_, shows)) in found.iter_mut().zip(bugs) {
            *found += usize::from(shows(&lines));
        }
        if found.iter().all(|found| *found >= 3) {
            return;
        }
    }
    let names = bugs.iter().map(|(name, _)| name);
    panic!("too rare: {:?}", names.zip(found).collect::<Vec<_>>());
}

/// A third of the default budget on `steps`.
fn in_traces(model: &Model, bugs: &[Bug]) {
    draws(model, Settings::between_calls, 5_300, bugs);
}

fn in_races(model: &Model, bugs: &[Bug]) {
    draws(model, Settings::at_atomics, 2_400, bugs);
}

/// Whether `is_empty` is asked when exactly a multiple of 32 messages have been sent, and received.
fn reads_after_a_block(lines: &Lines) -> bool {
    let mut sent = 0;
    let mut received = 0;
    lines.prefix().iter().any(|line| {
        sent += usize::from(line.contains(" Sent") || line.contains("_send Done"));
        received += usize::from(line.contains(" Got"));
        line.starts_with("is_empty") && sent > 0 && sent % 32 == 0 && sent == received
    })
}

#[test]
fn mpsc() {
    let model = stock("mpsc", &[2]);
    in_traces(
        &model,
        &[
            ("tokio 8075", |lines| {
                let drops = ["drop permit", "drop owned", "release("];
                drops
                    .iter()
                    .any(|drop| lines.has(&["close(", "recv Pending", drop, "recv Disconnected"]))
            }),
            ("tokio 8074", |lines| {
                lines.has(&["close(", "try_recv Empty"])
            }),
            ("tokio 7991", |lines| lines.has(&["close(", "true, m"])),
            ("tokio 6603", reads_after_a_block),
        ],
    );
    in_races(
        &model,
        &[("tokio 8062", |lines| {
            lines.races(&["drop tx"], &["len("])
                && lines.count("let tx") + lines.count("Upgraded") == lines.count("drop tx")
        })],
    );
}

#[test]
fn semaphore() {
    let model = stock("semaphore", &[1]);
    in_traces(
        &model,
        &[("tokio 8021", |lines| {
            lines.has(&["close(", "forget_permits(", "Closed"])
        })],
    );
    in_races(
        &model,
        &[("tokio 8935", |lines| {
            !lines.has(&["close("])
                && lines.has(&["Pending"])
                && lines.races(&["poll f"], &["add_permits", "close("])
        })],
    );
}

#[test]
fn broadcast() {
    let model = stock("broadcast", &[1]);
    in_traces(
        &model,
        &[("tokio 4867", |lines| {
            lines.has(&["drop tx", "resubscribe(", "recv Closed"])
        })],
    );
    in_races(
        &model,
        &[("tokio 3434", |lines| {
            lines.has(&["send("]) && lines.races(&["drop rx"], &["send(", "send("])
        })],
    );
}

#[test]
fn notify() {
    let model = stock("notify", &[]);
    in_traces(
        &model,
        &[
            ("tokio 7996", |lines| {
                lines.has(&[
                    "let f = notified",
                    "notify_waiters(",
                    "notify_one(",
                    "poll f notified Done",
                    "notified",
                ])
            }),
            ("tokio 4751", |lines| {
                lines.has(&["Pending", "new_waker notified Pending", "notify_one("])
            }),
        ],
    );
    in_races(
        &model,
        &[("tokio 3660", |lines| {
            lines.races(&["notify_waiters("], &["notify_one("])
        })],
    );
}

#[test]
fn oneshot() {
    let bug: Bug = ("tokio 4226", |lines| {
        lines.has(&["close("]) && lines.races(&["send("], &["try_recv("])
    });
    in_races(&stock("oneshot", &[]), &[bug]);
}

#[test]
fn mpmc() {
    let bug: Bug = ("async-channel 60", |lines| {
        let is_last = lines.count("let tx") + lines.count("Upgraded") == lines.count("drop tx");
        is_last
            && lines.races(&["upgrade("], &["upgrade("])
            && lines.races(&["drop tx"], &["upgrade("])
    });
    in_races(&stock("mpmc", &[1]), &[bug]);
}
