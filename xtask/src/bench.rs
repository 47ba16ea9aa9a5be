//! Times the engines against plain loom and a bare executor, with the crate in xtask/bench.

use std::collections::BTreeMap;

use anyhow::{Context, Result};

use crate::hunt::Built;

/// The calls of the crate's `tasks`.
const SCENARIO: &str = "suite: scenario seven for mpsc<2> {
    let tx2 = clone(tx);
    par {
        { try_send(tx, m1); try_send(tx, m2); }
        { try_send(tx2, m3); drop tx2; }
        { try_recv(rx); close(rx); try_recv(rx); }
    }
}";

/// The name of each contender, its test and its engine.
const CONTENDERS: [(&str, &str, &str); 4] = [
    ("bare", "bare", ""),
    ("steps", "ours", "steps"),
    ("plain_loom", "plain_loom", ""),
    ("loom", "ours", "loom"),
];

const ROUNDS: usize = 5;

#[derive(clap::Args)]
pub struct Options {
    /// Print one JSON object.
    #[arg(long)]
    json: bool,
}

pub fn main(options: &Options) -> Result<()> {
    let built = Built::of_library("xtask/bench", SCENARIO, |_| Ok(()))?;
    let mut figures = BTreeMap::new();
    let mut times: BTreeMap<_, Vec<f64>> = BTreeMap::new();
    for (name, test, engine) in CONTENDERS.repeat(ROUNDS) {
        let (executions, seconds) = measure(&built, test, engine)?;
        figures.insert(format!("{name}_executions"), executions);
        times.entry(name).or_default().push(seconds * 1e3);
    }
    times
        .values_mut()
        .for_each(|times| times.sort_by(f64::total_cmp));
    let median = |name: &str| times[name][ROUNDS / 2];
    figures.extend(
        times
            .keys()
            .map(|name| (format!("{name}_ms"), median(name))),
    );
    for (key, over, under) in [
        ("steps_speedup_over_loom", "plain_loom", "steps"),
        ("steps_cost_over_bare", "steps", "bare"),
        ("loom_cost_over_plain", "loom", "plain_loom"),
    ] {
        figures.insert(key.to_owned(), median(over) / median(under));
    }
    if options.json {
        println!("{}", serde_json::to_string_pretty(&figures)?);
    } else {
        figures
            .iter()
            .for_each(|(key, figure)| println!("{key:28}{figure:10.2}"));
    }
    Ok(())
}

/// The executions and the seconds of CPU time that it takes to cover the scenario once.
fn measure(built: &Built, test: &str, engine: &str) -> Result<(f64, f64)> {
    let mut command = built.command(false);
    command
        .args(["--exact", test, "--nocapture"])
        .env("SYNCPETRI_ENGINE", engine);
    let output = command.output()?;
    let text = String::from_utf8_lossy(&[output.stdout, output.stderr].concat()).into_owned();
    let line = text
        .lines()
        .find_map(|line| line.strip_prefix("measured: ")?.split_once(' '));
    let (executions, seconds) = line.with_context(|| format!("`{test}` failed\n{text}"))?;
    Ok((executions.parse()?, seconds.parse()?))
}
