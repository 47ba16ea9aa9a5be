//! Searches that call the machine directly: to the first failure, and with each way of drawing random schedules.

#[path = "../../../reference/tests/reference/twin.rs"]
pub mod twin;

use syncpetri_machine::Machine;
use syncpetri_machine::search::{Closure, Explorer, Sampler};

const SEEDS: u64 = 9;
const LIMIT: usize = 3_000;

/// What a search with the default settings finds first, if anything. `SYNCPETRI_SEED` is its seed.
pub fn first_failure(machine: &mut Machine, program: fn()) -> Vec<String> {
    let mut explorer = Explorer::default();
    let seed = std::env::var(syncpetri_protocol::env::SEED);
    explorer.sampling.seed = seed.map_or(0, |seed| seed.parse().unwrap());
    let failing = explorer.explore(machine, &mut Closure(program)).err();
    failing.map(|failing| failing.failure).into_iter().collect()
}

/// Prints the median of the seeds. A miss counts as the limit.
#[test]
fn executions() {
    let lines = twin::on_machine("samplers::executions", |machine| {
        let mut lines = Vec::new();
        for (name, program) in crate::TUNED_ON.iter().chain(crate::HELD_BACK) {
            for samplers in [&[Sampler::Pos], &[Sampler::Pct], &[Sampler::Surw]] {
                let mut explorer = Explorer {
                    limit: 1,
                    ..Explorer::default()
                };
                explorer.sampling.samplers = samplers;
                explorer.sampling.minimum = LIMIT;
                let mut count = |seed| {
                    explorer.sampling.seed = seed;
                    let failing = explorer
                        .explore(machine, &mut Closure(|| program(true)))
                        .err();
                    failing.map_or(LIMIT, |failing| failing.progress.executions)
                };
                let mut counts: Vec<usize> = (0..SEEDS).map(&mut count).collect();
                counts.sort_unstable();
                lines.push(format!(
                    "sampled: {name} {:?} {}",
                    samplers[0],
                    counts[counts.len() / 2]
                ));
            }
        }
        lines
    });
    println!("\n{}", lines.join("\n"));
}
