//! Asks for tests from an API's signatures and docs alone.

use std::path::{Path, PathBuf};

use anyhow::Result;

use super::outline::outline;
use crate::eval::seeded;
use crate::{files, workspace};

/// Each of tokio's primitives, and its files under `src/sync`.
const PRIMITIVES: [(&str, &[&str]); 6] = [
    ("broadcast", &["broadcast.rs"]),
    (
        "mpsc",
        &[
            "mpsc/mod.rs",
            "mpsc/error.rs",
            "mpsc/bounded.rs",
            "mpsc/unbounded.rs",
        ],
    ),
    ("notify", &["notify.rs"]),
    ("oneshot", &["oneshot.rs"]),
    ("semaphore", &["batch_semaphore.rs", "semaphore.rs"]),
    ("watch", &["watch.rs"]),
];

const TASK: &str = "Write a thorough Rust test file for the concurrent API below. Its purpose is to find bugs in \
the implementation, which you cannot see: wrong results, broken preconditions, drifting state, leaks, races, \
lost wake-ups and deadlocks. Each test must pass on a correct implementation, and end within a few seconds. \
Reply with the file alone, without a code fence.";

const ON_LOOM: &str = "The crate is `seeded_channel`, and all its types are at its root. It is built on loom 0.7, \
so each test must run inside `loom::model`; `loom::future::block_on` is available. The edition is 2024. \
`use super::channel;` gives `fn channel<T>(capacity: usize) -> (Sender<T>, Receiver<T>)`, which makes a bounded \
channel with permits, many senders and one receiver. It panics if `capacity` is 0.";

const ON_TOKIO: &str = "The API is part of `tokio::sync`. You can use tokio with the features `full` and `test-util`, \
tokio-test 0.4, futures 0.3 and real threads. The edition is 2021.";

#[derive(clap::Args)]
pub struct Options {
    /// Where to write them.
    folder: PathBuf,
}

pub fn main(options: &Options) -> Result<()> {
    let write = |name: &str, setting: &str, folder: &Path, sources: &[&str]| {
        let sources = sources.iter().map(|file| files::read(&folder.join(file)));
        let api = outline(&sources.collect::<Result<Vec<_>>>()?)?;
        let prompt = format!("{TASK}\n\n{setting}\n\n~~~rust\n{api}~~~\n");
        files::write(&options.folder.join(format!("{name}.md")), prompt)
    };
    let channel = workspace::root().join(seeded::CRATE).join("src");
    write("channel", ON_LOOM, &channel, &["sender.rs", "receiver.rs"])?;
    let sync = workspace::tokio_source()?.join("src/sync");
    PRIMITIVES.iter().try_for_each(|(name, sources)| {
        let setting = format!("{ON_TOKIO} The primitive is {name}.");
        write(name, &setting, &sync, sources)
    })
}
