//! One worker process, as the driver sees it.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::io::{self, BufReader, Write};
use std::marker::PhantomData;
use std::path::Path;
use std::process::{self, Child, ChildStderr, ExitStatus, Stdio};
use std::sync::Once;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::{Duration, SystemTime};
use std::{env, thread};

use syncpetri_protocol::frame::{self, Body, Entry, Journal, Kind};
use syncpetri_protocol::{Limits, Message, WORKER_ARGUMENT, Wire, emulator, output};

use crate::{fail, settings, terminal};

/// Journal entries gather for this long, since to wake the driver for each would slow the worker.
const BATCH: Duration = Duration::from_millis(2);
const TUNABLES: &str = "GLIBC_TUNABLES";

/// A worker whose workload has this type of reply. It is killed when this is dropped.
pub struct Process<Reply> {
    child: Child,
    pipe: BufReader<ChildStderr>,
    output: File,
    journals: BTreeMap<Journal, Vec<Body>>,
    has_ended: bool,
    /// Whether the last frame was an entry of a journal.
    is_journaling: bool,
    replies: PhantomData<fn() -> Reply>,
}

/// What has come from a worker.
pub enum Received<Reply> {
    /// A reply.
    Reply(Reply),
    /// An entry, which is now in its journal.
    Entry,
}

impl<Reply: Wire> Process<Reply> {
    /// Starts the test with this name as a worker. It fails the driver's test if that does not work.
    pub fn start(program: &Path, test: &str, job: &impl Wire, limits: Limits) -> Self {
        let mut process = Self::spawn(program, test)
            .unwrap_or_else(|error| fail(format!("cannot start {}: {error}", program.display())));
        if let Err(printed) = frame::await_greeting(&mut process.pipe) {
            let status = process.wait();
            let output = process.printed().unwrap_or_default();
            fail(format!(
                "a worker did not start ({status}):\n{printed}{output}"
            ));
        }
        process.send(&limits);
        process.send(job);
        process
    }

    fn spawn(program: &Path, test: &str) -> io::Result<Self> {
        let output = unnamed_file()?;
        // glibc keeps only seven free blocks of a size at hand, and the oracle frees many more.
        let tunables = env::var_os(TUNABLES).unwrap_or("glibc.malloc.tcache_count=256".into());
        let mut child = emulator::command(program)
            .args([test, WORKER_ARGUMENT, "--exact"])
            .args(["--nocapture", "--include-ignored", "--test-threads=1"])
            .env("RUST_BACKTRACE", "0")
            .env(TUNABLES, tunables)
            .stdin(Stdio::piped())
            .stdout(output.try_clone()?)
            .stderr(Stdio::piped())
            .spawn()?;
        let pipe = child.stderr.take().expect("it is a pipe");
        Ok(Self {
            child,
            pipe: BufReader::with_capacity(1 << 16, pipe),
            output,
            journals: BTreeMap::new(),
            has_ended: false,
            is_journaling: false,
            replies: PhantomData,
        })
    }

    /// Lets a worker that waits for the driver go on.
    pub fn resume(&mut self) {
        self.send(&());
    }

    /// If the worker has died, the next frame that is read says so.
    fn send(&mut self, message: &impl Wire) {
        if let Some(input) = &mut self.child.stdin {
            let _ = input.write_all(&frame::encode(Kind::Message, message));
        }
    }

    /// None when the worker has ended or died. It fails the test if the worker cannot do its job.
    pub fn receive(&mut self) -> Option<Received<Reply>> {
        static SAY: Once = Once::new();
        while !self.has_ended {
            if std::mem::take(&mut self.is_journaling) && self.pipe.buffer().is_empty() {
                thread::sleep(BATCH);
            }
            let (kind, body) = frame::read(&mut self.pipe).ok()?;
            if let Kind::Replace(journal) | Kind::Append(journal) = kind {
                let entries = self.journals.entry(journal).or_default();
                if kind == Kind::Replace(journal) {
                    entries.clear();
                }
                entries.push(body);
                self.is_journaling = true;
                return Some(Received::Entry);
            }
            if kind == Kind::Reply {
                return Some(Received::Reply(body.decode()));
            }
            match body.decode() {
                Message::Note(note) => {
                    settings::refuse_unchecked(&note).unwrap_or_else(|text| fail(text));
                    SAY.call_once(|| terminal::note(&note));
                }
                Message::Error(why) => fail(why),
                Message::End => self.has_ended = true,
            }
        }
        None
    }

    /// As [`receive`](Self::receive), but it passes over the entries of journals.
    pub fn next_reply(&mut self) -> Option<Reply> {
        loop {
            if let Received::Reply(reply) = self.receive()? {
                return Some(reply);
            }
        }
    }

    /// The entries that the journal of this type has now.
    pub fn journal<E: Entry>(&self) -> impl Iterator<Item = E> {
        let entries = self.journals.get(&E::JOURNAL).into_iter().flatten();
        entries.map(Body::decode)
    }

    /// After the last frame: how the process ended, if that was not by its own will.
    pub fn death(&mut self) -> Option<String> {
        (!self.has_ended).then(|| self.wait().to_string())
    }

    fn wait(&mut self) -> ExitStatus {
        // `wait` would close its input first, and so end it for another reason.
        let _input = self.child.stdin.take();
        let status = self.child.wait();
        status.unwrap_or_else(|error| fail(format!("a worker is lost: {error}")))
    }

    /// Once the worker has died: a note with what its last execution printed, if anything.
    pub fn printed(&self) -> Option<String> {
        output::note(&self.output)
    }
}

impl<Reply> Drop for Process<Reply> {
    fn drop(&mut self) {
        // One that has said that it ends may still be writing the data of a coverage tool.
        if !self.has_ended {
            let _ = self.child.kill();
        }
        let _input = self.child.stdin.take();
        let _ = self.child.wait();
    }
}

/// A temporary file that is gone once it is closed.
fn unnamed_file() -> io::Result<File> {
    static FILES: AtomicU64 = AtomicU64::new(0);
    let number = FILES.fetch_add(1, Ordering::Relaxed);
    let time = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
    let name = format!("syncpetri-{}-{number}-{}", process::id(), time.as_nanos());
    let path = env::temp_dir().join(name);
    let file = File::create_new(&path)
        .map_err(|error| io::Error::other(format!("cannot write {}: {error}", path.display())))?;
    fs::remove_file(path)?;
    Ok(file)
}
