//! Mutants of six crates, judged by the net that an LLM drafted for each and by the stock net.

use anyhow::{Result, ensure};
use syncpetri_suite::{EXPLORATION_PARTS, env};

use super::mutants::{Mutant, Sources, switch};
use crate::hunt::{Library, Source, Suite, Unchanged};
use crate::parallel;

/// A crate, and its suites in `xtask/field/tests`.
struct Subject {
    name: &'static str,
    /// The files under `src` that implement the drafted type.
    files: &'static [&'static str],
    /// The file and the module of the suite on the stock net.
    stock: (&'static str, &'static str),
    /// The file of the drafted suite, and its module too.
    drafted: &'static str,
}

const SUBJECTS: [Subject; 6] = [
    Subject {
        name: "async-lock",
        files: &["mutex.rs"],
        stock: ("async_lock", "async_lock_mutex"),
        drafted: "drafted_mutex",
    },
    Subject {
        name: "crossbeam-deque",
        files: &["deque.rs"],
        stock: ("crossbeam_deque_nets", "crossbeam_worker"),
        drafted: "drafted_deque",
    },
    Subject {
        name: "crossbeam-queue",
        files: &["array_queue.rs"],
        stock: ("crossbeam_queue", "array_queue"),
        drafted: "drafted_queue",
    },
    Subject {
        name: "dashmap",
        files: &["lib.rs"],
        stock: ("dashmap_nets", "dashmap_map"),
        drafted: "drafted_map",
    },
    Subject {
        name: "once_cell",
        files: &["imp_std.rs"],
        stock: ("once_cell", "once_cell_once"),
        drafted: "drafted_cell",
    },
    Subject {
        name: "tokio-util",
        files: &[
            "sync/cancellation_token.rs",
            "sync/cancellation_token/guard.rs",
            "sync/cancellation_token/tree_node.rs",
        ],
        stock: ("tokio_util", "tokio_util_token"),
        drafted: "drafted_token",
    },
];

#[derive(clap::Args)]
pub struct Options {
    /// Only these crates.
    #[arg(value_parser = SUBJECTS.map(|it| it.name))]
    crates: Vec<String>,
    /// How many mutants to draw of each.
    #[arg(long, value_name = "N", default_value_t = 20)]
    sample: usize,
}

pub fn main(options: &Options) -> Result<()> {
    let is_chosen = |it: &&Subject| {
        options.crates.is_empty() || options.crates.iter().any(|name| name == it.name)
    };
    SUBJECTS
        .iter()
        .filter(is_chosen)
        .try_for_each(|it| it.compare(options.sample))
}

fn suite(file: &str) -> Result<Suite> {
    Suite::new(&format!("xtask/field/tests/{file}"), None)
}

impl Subject {
    fn compare(&self, sample: usize) -> Result<()> {
        let stock = suite(self.stock.0)?;
        let sources = Sources {
            original: &stock.source_of(self.name)?,
            under: "src",
            files: self.files.to_vec(),
        };
        let library = Library {
            name: self.name.to_owned(),
            source: Source::Folder(switch::folder_for(sources.original)?),
        };
        let mut mutants = switch::make(&sources, || stock.attempt(&library))?;
        let all = mutants.len();
        fastrand::Rng::with_seed(0).shuffle(&mut mutants);
        mutants.truncate(sample);

        let by_stock = kills(&library, self.stock, &mutants)?;
        let by_draft = kills(&library, (self.drafted, self.drafted), &mutants)?;
        let count = |kills: &[bool]| kills.iter().filter(|it| **it).count();
        println!(
            "{}: of {} mutants out of {all}, the drafted net kills {} and the stock net {}",
            self.name,
            mutants.len(),
            count(&by_draft),
            count(&by_stock)
        );
        for ((mutant, stock), draft) in mutants.iter().zip(by_stock).zip(by_draft) {
            if stock != draft {
                let net = if stock { "stock" } else { "drafted" };
                println!("  only the {net} net: {}", mutant.label);
            }
        }
        Ok(())
    }
}

fn kills(library: &Library, (file, module): (&str, &str), mutants: &[Mutant]) -> Result<Vec<bool>> {
    let built = suite(file)?.build_unchanged(Some(library))?;
    let failure = first_failure(&built, module, 0)?;
    ensure!(
        failure.is_none(),
        "`{module}` fails with no mutant:\n{}",
        failure.unwrap_or_default()
    );
    parallel::map(mutants, |it| {
        Ok(first_failure(&built, module, it.number)?.is_some())
    })
}

/// Runs the exploration tests in turn, and gives what the first to fail has printed.
fn first_failure(built: &Unchanged, module: &str, mutant: usize) -> Result<Option<String>> {
    for part in 1..=EXPLORATION_PARTS {
        let mut test = built.command();
        test.arg("--exact").arg(format!("{module}::explore_{part}"));
        let output = (test
            .env(switch::CHOSEN, mutant.to_string())
            .env(env::FAIL_FAST, "1"))
        .output()?;
        let printed = String::from_utf8_lossy(&output.stdout);
        if !output.status.success() {
            return Ok(Some(printed.into_owned()));
        }
        ensure!(
            printed.contains(" 1 passed"),
            "there is no suite `{module}`"
        );
    }
    Ok(None)
}
