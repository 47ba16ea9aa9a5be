//! The time to each race of the seeded channel, on `preempt`, plain loom and shuttle.

use std::path::{Path, PathBuf};
use std::process::Command;

use anyhow::{Context, Result, ensure};
use syncpetri_suite::{EngineName, TestResult, env};

use super::usage::Usage;
use super::{Figures, ROUNDS};
use crate::cargo::{self, Attempt};
use crate::spread::{Spread, mean};
use crate::{files, workspace};

const SEND_AND_RECEIVE: &str = "par { { try_send(tx, m1); } { try_recv(rx); } } try_recv(rx);";

/// The tests of benches/seeded_races.rs: each fault, with its capacity and its events.
const RACES: [(&str, usize, &str); 11] = [
    ("RelaxedPublish", 1, SEND_AND_RECEIVE),
    ("RelaxedReceive", 1, SEND_AND_RECEIVE),
    ("PublishesEarly", 1, SEND_AND_RECEIVE),
    (
        "CheckThenTake",
        1,
        "let tx2 = clone_sender(tx); par { { try_send(tx, m1); } { try_send(tx2, m2); } }",
    ),
    (
        "TornFreeCount",
        2,
        "try_send(tx, m1); par { { try_send(tx, m2); } { try_recv(rx); } } capacity(tx);",
    ),
    (
        "CheckOpenThenTake",
        1,
        "par { { try_send(tx, m1); } { close(rx); try_recv(rx); } }",
    ),
    (
        "NoSecondLook",
        1,
        "par { { try_send(tx, m1); drop tx; } { try_recv(rx); } }",
    ),
    (
        "PermitEndsEarly",
        1,
        "let Reserved(p) = try_reserve(tx); close(rx); par { { commit(p, m1); } { try_recv(rx); } }",
    ),
    (
        "TornSenderCount",
        1,
        "let tx2 = clone_sender(tx); par { { drop tx; } { drop tx2; } } try_recv(rx);",
    ),
    (
        "RegistersLate",
        1,
        "let f = recv(rx); par { { poll f; } { try_send(tx, m1); } }",
    ),
    (
        "SenderRegistersLate",
        1,
        "try_send(tx, m1); let f = reserve(tx); par { { let Reserved(p) = poll f; } { try_recv(rx); } }",
    ),
];

/// Each time is from a new process. A race that a rival cannot see has no time, and is left out of both means.
pub fn measure() -> Result<Figures> {
    let scenario = |(fault, capacity, events): (&str, _, _)| {
        format!(
            " scenario {} for bounded<{capacity}> {{ {events} }}",
            fault.to_lowercase()
        )
    };
    let replay = format!("channel:{}", RACES.map(scenario).concat());
    let ours = build("seeded_suite", "", &replay)?;
    let rivals = ["loom", "shuttle"].map(|it| (it, build("seeded_races", &format!("on-{it}"), "")));
    let mut figures = Figures::new();
    for (fault, ..) in RACES {
        let time = median(|| on_preempt(&ours, fault).map(Some))?;
        figures.insert(format!("race_{fault}_preempt_us"), time);
    }
    for (rival, binary) in rivals {
        let binary = binary?;
        let mut ratios = Vec::new();
        for (fault, ..) in RACES {
            let alarm = plain(Command::new(&binary).env("CORRECT", "1"), fault)?;
            ensure!(alarm.is_none(), "{rival} fails {fault} without the fault");
            let time = median(|| plain(&mut Command::new(&binary), fault))?;
            figures.insert(format!("race_{fault}_{rival}_us"), time);
            let ratio = time / figures[&format!("race_{fault}_preempt_us")];
            ratios.extend(Some(ratio.ln()).filter(|it| it.is_finite()));
        }
        figures.insert(format!("races_found_by_{rival}"), ratios.len() as f64);
        let speedup = mean(ratios.into_iter()).exp();
        figures.insert(format!("race_speedup_over_{rival}"), speedup);
    }
    Ok(figures)
}

fn build(bench: &str, feature: &str, replay: &str) -> Result<PathBuf> {
    let target = ["--package=bench", "--release", "--bench", bench];
    let mut cargo = cargo::build_test(workspace::root(), &target);
    cargo.args(["--features", feature]).env(env::REPLAY, replay);
    Attempt::of(&mut cargo)?.into_binary()
}

/// In microseconds.
fn median(seconds: impl Fn() -> Result<Option<f64>>) -> Result<f64> {
    let times = (0..ROUNDS).map(|_| Ok(seconds()?.map_or(f64::NAN, |it| it * 1e6)));
    Ok(Spread::of(times.collect::<Result<Vec<_>>>()?).median)
}

fn on_preempt(binary: &Path, fault: &str) -> Result<f64> {
    let results = tempfile::tempdir()?;
    let output = Command::new(binary)
        .arg("--exact")
        .arg(format!("tests::channel::replay_{}", fault.to_lowercase()))
        .env("SEEDED_FAULT", fault)
        .env(env::ENGINE, EngineName::Preempt.as_str())
        .env(env::RESULTS, results.path())
        .output()?;
    let missed = || {
        format!(
            "{fault} is not found:\n{}",
            String::from_utf8_lossy(&output.stdout)
        )
    };
    let json = files::read_tree(results.path())?.into_values().next();
    let result: TestResult = serde_json::from_slice(&json.with_context(missed)?)?;
    let finding = result.findings.first().with_context(missed)?;
    Ok(finding.found_in.as_secs_f64())
}

fn plain(tests: &mut Command, fault: &str) -> Result<Option<f64>> {
    let usage = Usage::of(tests.args(["--exact", fault, "--nocapture"]))?;
    let mut lines = usage.output.lines();
    let time = lines.find_map(|line| line.strip_prefix("found in: "));
    Ok(time.map(str::parse).transpose()?)
}
