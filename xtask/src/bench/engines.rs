//! One scenario on each engine and on its rivals, with the release builds of xtask/bench.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result};
use syncpetri_suite::EngineName::{self, Loom, Preempt, Steps};
use syncpetri_suite::env;

use super::usage::Usage;
use super::{Figures, ROUNDS};
use crate::cargo::{self, Attempt};
use crate::spread::Spread;
use crate::workspace;

/// The calls of `bench::tasks!`.
const SEVEN: &str = "scenario seven for mpsc<2> {
    let tx2 = clone(tx);
    par {
        { try_send(tx, m1); try_send(tx, m2); }
        { try_send(tx2, m3); drop tx2; }
        { try_recv(rx); close(rx); try_recv(rx); }
    }
}";

/// The events of the shorter trace without a race.
const TRACE: usize = 100;

struct Contender {
    name: &'static str,
    command: Command,
    executions: f64,
    milliseconds: Vec<f64>,
    megabytes: f64,
}

pub fn measure() -> Result<Figures> {
    let orders = build(cargo::build_test(workspace::root(), &target("orders")))?;
    let inside = target("inside_calls");
    let preempted = build(cargo::build_test(workspace::root(), &inside))?;
    let on_loom = [&inside[..], &["--features=on-loom"]].concat();
    let on_loom = build(cargo::build_test(workspace::root(), &on_loom))?;
    let mut contenders = [
        Contender::plain("bare", &orders, "bare"),
        Contender::plain("plain_loom", &orders, "plain_loom"),
        Contender::plain("shuttle", &orders, "plain_shuttle"),
        Contender::ours("steps", &orders, Steps, "seven"),
        Contender::ours("loom", &orders, Loom, "seven"),
        Contender::plain("seeded_plain_loom", &on_loom, "plain_loom"),
        Contender::ours("seeded_preempt", &preempted, Preempt, "seven"),
        Contender::ours("trace_1x", &orders, Steps, "short"),
        Contender::ours("trace_10x", &orders, Steps, "long"),
    ];
    // The first runs build the twins.
    for contender in &mut contenders {
        Usage::of(&mut contender.command)?;
    }
    // They take turns, so that a slow moment of the machine hits all alike.
    for _ in 0..ROUNDS {
        contenders.iter_mut().try_for_each(Contender::run)?;
    }
    let mut figures = Figures::from_iter(contenders.iter().flat_map(Contender::figures));
    let ms = |name: &str| figures[&format!("{name}_ms")];
    let rate = |name: &str| figures[&format!("{name}_executions")] / ms(name);
    let ratios = [
        ("steps_speedup_over_loom", ms("plain_loom") / ms("steps")),
        ("steps_cost_over_bare", ms("steps") / ms("bare")),
        ("loom_cost_over_plain", ms("loom") / ms("plain_loom")),
        (
            "preempt_rate_over_loom",
            rate("seeded_preempt") / rate("seeded_plain_loom"),
        ),
    ];
    figures.extend(ratios.map(|(key, ratio)| (key.to_owned(), ratio)));
    Ok(figures)
}

fn target(bench: &str) -> [&str; 4] {
    ["--package=bench", "--release", "--bench", bench]
}

fn build(mut cargo: Command) -> Result<PathBuf> {
    let short = trace("short", TRACE);
    let long = trace("long", 10 * TRACE);
    cargo.env(env::REPLAY, format!("suite: {SEVEN} {short} {long}"));
    Attempt::of(&mut cargo)?.into_binary()
}

fn trace(name: &str, events: usize) -> String {
    let rounds = (1..=events / 2).map(|round| format!("try_send(tx, m{round}); try_recv(rx);"));
    format!(
        "scenario {name} for mpsc<2> {{ {} }}",
        String::from_iter(rounds)
    )
}

impl Contender {
    fn plain(name: &'static str, binary: &Path, test: &str) -> Self {
        let mut command = Command::new(binary);
        command.args(["--exact", test, "--nocapture"]);
        Self {
            name,
            command,
            executions: 0.0,
            milliseconds: Vec::new(),
            megabytes: 0.0,
        }
    }

    fn ours(name: &'static str, binary: &Path, engine: EngineName, scenario: &str) -> Self {
        let mut contender = Self::plain(name, binary, "ours");
        (contender.command)
            .env(env::ENGINE, engine.as_str())
            .env("BENCH_SCENARIO", format!("replay_{scenario}"));
        contender
    }

    fn run(&mut self) -> Result<()> {
        let usage = Usage::of(&mut self.command)?;
        let mut lines = usage.output.lines();
        let line = lines.find_map(|line| line.strip_prefix("measured: ")?.split_once(' '));
        let (executions, seconds) = line.with_context(|| usage.output.clone())?;
        self.executions = executions.parse()?;
        self.milliseconds.push(seconds.parse::<f64>()? * 1e3);
        self.megabytes = self.megabytes.max(usage.megabytes);
        Ok(())
    }

    fn figures(&self) -> [(String, f64); 3] {
        let median = Spread::of(self.milliseconds.iter().copied()).median;
        let figures = [
            ("executions", self.executions),
            ("ms", median),
            ("mb", self.megabytes),
        ];
        figures.map(|(unit, figure)| (format!("{}_{unit}", self.name), figure))
    }
}
