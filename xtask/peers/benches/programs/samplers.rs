//! How many executions each way of drawing random schedules takes to each bug.

#[path = "../../../reference/tests/reference/twin.rs"]
mod twin;

use syncpetri_machine::search::{Closure, Explorer, Sampler};

const SEEDS: u64 = 9;
const LIMIT: usize = 3_000;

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
