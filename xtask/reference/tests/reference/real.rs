//! Runs a program as real Rust, on the machine.

#![allow(unsafe_code)]

use std::collections::BTreeSet;
use std::iter::repeat_n;
use std::mem::ManuallyDrop;
use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU32, fence};
use std::sync::mpsc::{self, Receiver, Sender, SyncSender, TryRecvError};
use std::sync::{Arc, Condvar, Mutex, MutexGuard, RwLock, RwLockWriteGuard};
use std::time::Duration;
use std::{io, ptr, thread};

use reference::{DISCONNECTED, Instruction, LOCATIONS, Outcome, Program};
use syncpetri_machine::search::{self, Bound, Coverage, Explorer};
use syncpetri_machine::{Chooser, Config, Ending, Machine, RareSet};

#[derive(Default)]
struct Shared {
    atomics: [AtomicU32; LOCATIONS],
    flag: AtomicBool,
    mutex: Mutex<u32>,
    condition: Condvar,
    lock: RwLock<u32>,
}

/// A thread's end of the channel.
enum End {
    Receiver(Receiver<u8>),
    Sender(Sender<u8>),
    SyncSender(SyncSender<u8>),
}

struct Runner<'a> {
    program: &'a Program,
    latest: Outcome,
    outcomes: BTreeSet<Outcome>,
}

/// The outcomes of the systematic schedules within the bound.
pub fn outcomes(
    machine: &mut Machine,
    program: &Program,
    preemptions: usize,
    omitted: RareSet,
) -> BTreeSet<Outcome> {
    let usual = Explorer::default();
    let mut explorer = Explorer {
        bound: Bound::preemptions(preemptions),
        goes_deeper: false,
        limit: 2_000_000,
        sampling: usual.sampling.clone().none(),
        checks_determinism: false,
        ..usual
    };
    explorer.config.omitted = omitted;
    let mut runner = Runner {
        program,
        latest: Outcome::default(),
        outcomes: BTreeSet::new(),
    };
    match explorer.explore(machine, &mut runner) {
        Ok(Coverage::All | Coverage::Bounded { .. }) => runner.outcomes,
        other => panic!("{other:?} for {program:?}"),
    }
}

impl search::Program for Runner<'_> {
    type Failure = String;

    fn run(
        &mut self,
        machine: &mut Machine,
        chooser: Option<Box<dyn Chooser>>,
        config: &Config,
    ) -> syncpetri_machine::Outcome {
        self.latest = Outcome::default();
        machine.run(|| main(self.program, &mut self.latest), chooser, config)
    }

    fn judge(&mut self, outcome: &syncpetri_machine::Outcome) -> Option<String> {
        self.outcomes.insert(self.latest);
        let is_usual = matches!(outcome.ending, Ending::Finished | Ending::Deadlock(_));
        (!is_usual).then(|| outcome.ending.to_string())
    }
}

fn main(program: &Program, outcome: &mut Outcome) {
    let shared = &*Box::<Shared>::default();
    let mut shares: Vec<_> = repeat_n(Arc::new(()), program.shares()).collect();
    let mut ends = ends(program).into_iter();
    thread::scope(|scope| {
        for (code, log) in program.threads.iter().zip(&mut outcome.logs) {
            let share = code
                .contains(&Instruction::DropShare)
                .then(|| shares.pop())
                .flatten();
            let end = ends.next();
            let builder = thread::Builder::new().stack_size(64 << 10);
            builder
                .spawn_scoped(scope, move || run(code, shared, share, end, log))
                .unwrap();
        }
    });
    outcome.values = Some(
        shared
            .atomics
            .each_ref()
            .map(|atomic| atomic.load(Relaxed) as u8),
    );
}

/// One for each thread.
fn ends(program: &Program) -> Vec<End> {
    let senders = program.threads.len() - 1;
    let (receiver, senders): (_, Vec<End>) = if program.is_bounded {
        let (sender, receiver) = mpsc::sync_channel(1);
        (
            receiver,
            repeat_n(sender, senders).map(End::SyncSender).collect(),
        )
    } else {
        let (sender, receiver) = mpsc::channel();
        (
            receiver,
            repeat_n(sender, senders).map(End::Sender).collect(),
        )
    };
    [End::Receiver(receiver)]
        .into_iter()
        .chain(senders)
        .collect()
}

/// What an instruction on the channel logs.
fn use_channel(instruction: Instruction, end: &End) -> u8 {
    match (instruction, end) {
        (Instruction::Send(message), End::Sender(sender)) => sender.send(message).is_ok().into(),
        (Instruction::Send(message), End::SyncSender(sender)) => {
            sender.send(message).is_ok().into()
        }
        (Instruction::TrySend(message), End::SyncSender(sender)) => {
            sender.try_send(message).is_ok().into()
        }
        (Instruction::Receive, End::Receiver(receiver)) => receiver.recv().unwrap_or(DISCONNECTED),
        (Instruction::TryReceive, End::Receiver(receiver)) => match receiver.try_recv() {
            Ok(message) => message,
            Err(TryRecvError::Empty) => 0,
            Err(TryRecvError::Disconnected) => DISCONNECTED,
        },
        _ => unreachable!("this end cannot {instruction:?}"),
    }
}

fn futex(word: &AtomicU32, command: i32, value: u8, timeout: Option<libc::timespec>) -> i64 {
    let timeout = timeout.as_ref().map_or(ptr::null(), ptr::from_ref);
    // SAFETY: the word is live, and the timeout is null or valid.
    unsafe { libc::syscall(libc::SYS_futex, word, command, usize::from(value), timeout) }
}

fn run(
    code: &[Instruction],
    shared: &Shared,
    mut share: Option<Arc<()>>,
    end: Option<End>,
    log: &mut u64,
) {
    let mut note = |value: u32| *log = *log << 8 | u64::from(value + 1);
    let count = |times: &mut u32| std::mem::replace(times, *times + 1);
    let Shared { atomics, .. } = shared;
    let mut guard: Option<MutexGuard<'_, u32>> = None;
    let mut writer: Option<RwLockWriteGuard<'_, u32>> = None;
    let mut reader = None;
    let mut end = ManuallyDrop::new(end);
    for instruction in code {
        match *instruction {
            Instruction::Load { at, order } => note(atomics[at].load(order)),
            Instruction::Store { at, value, order } => atomics[at].store(value.into(), order),
            Instruction::Add { at, order } => note(atomics[at].fetch_add(16, order)),
            Instruction::Exchange {
                at,
                expected,
                value,
                success,
                failure,
                is_weak,
            } => {
                let exchange = if is_weak {
                    AtomicU32::compare_exchange_weak
                } else {
                    AtomicU32::compare_exchange
                };
                let result = exchange(
                    &atomics[at],
                    expected.into(),
                    value.into(),
                    success,
                    failure,
                );
                note(result.unwrap_or_else(|found| found));
                note(result.is_ok().into());
            }
            Instruction::Fence(order) => fence(order),
            Instruction::FutexWait {
                at,
                expected,
                milliseconds,
            } => {
                let timeout = milliseconds.map(|length| libc::timespec {
                    tv_sec: 0,
                    tv_nsec: i64::from(length) * 1_000_000,
                });
                let result = futex(&atomics[at], libc::FUTEX_WAIT, expected, timeout);
                note(match io::Error::last_os_error().kind() {
                    _ if result == 0 => 0,
                    io::ErrorKind::WouldBlock => 1,
                    _ => 2,
                });
            }
            Instruction::FutexWake { at } => {
                note(futex(&atomics[at], libc::FUTEX_WAKE, 1, None) as u32)
            }
            Instruction::Sleep { milliseconds } => {
                thread::sleep(Duration::from_millis(milliseconds.into()))
            }
            Instruction::Yield => thread::yield_now(),
            Instruction::Raise => shared.flag.store(true, SeqCst),
            Instruction::Spin { yields } => {
                while !shared.flag.load(SeqCst) {
                    if yields {
                        thread::yield_now();
                    }
                }
            }
            Instruction::Lock => note(count(guard.insert(shared.mutex.lock().unwrap()))),
            Instruction::Unlock => guard = None,
            Instruction::Wait => {
                let woken = shared.condition.wait(guard.take().unwrap()).unwrap();
                note(count(guard.insert(woken)));
            }
            Instruction::NotifyOne => shared.condition.notify_one(),
            Instruction::NotifyAll => shared.condition.notify_all(),
            Instruction::Read => note(**reader.insert(shared.lock.read().unwrap())),
            Instruction::Write => note(count(writer.insert(shared.lock.write().unwrap()))),
            Instruction::Leave => (reader, writer) = (None, None),
            Instruction::DropShare => note(Arc::into_inner(share.take().unwrap()).is_some().into()),
            Instruction::Send(_)
            | Instruction::TrySend(_)
            | Instruction::Receive
            | Instruction::TryReceive => {
                note(use_channel(*instruction, end.as_ref().unwrap()).into())
            }
            Instruction::HangUp => *end = None,
        }
    }
}
