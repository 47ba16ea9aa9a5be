//! The programs, and how they are drawn.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Relaxed, Release, SeqCst};

use fastrand::Rng;

/// The most threads of a program.
pub const THREADS: usize = 3;
/// How many atomics it has. They start at 0, and serve as futexes too.
pub const LOCATIONS: usize = 2;
/// The machine keeps four stores to an atomic, with its first value.
pub(crate) const MAX_WRITES: usize = 3;
/// What a receive logs if every sender has hung up.
pub const DISCONNECTED: u8 = 99;
/// No two sums of these are equal, and only some fit in the time for which a thread may be held up.
const MILLISECONDS: [u8; 5] = [7, 11, 19, 100, 113];

/// What a thread does in one step. All that it reads goes into its log.
#[derive(Clone, Copy, Debug, PartialEq)]
#[expect(missing_docs, reason = "the fields are those of std's methods")]
pub enum Instruction {
    Load {
        at: usize,
        order: Ordering,
    },
    Store {
        at: usize,
        value: u8,
        order: Ordering,
    },
    /// Adds 16, which gives a value that no other write does.
    Add {
        at: usize,
        order: Ordering,
    },
    Exchange {
        at: usize,
        expected: u8,
        value: u8,
        success: Ordering,
        failure: Ordering,
        is_weak: bool,
    },
    Fence(Ordering),
    /// Logs 0 for a wake-up, 1 if the value is another, and 2 for a timeout.
    FutexWait {
        at: usize,
        expected: u8,
        milliseconds: Option<u8>,
    },
    /// Wakes one thread, and logs how many it has woken.
    FutexWake {
        at: usize,
    },
    Sleep {
        milliseconds: u8,
    },
    Yield,
    /// Sets a flag, with `SeqCst`.
    Raise,
    /// Spins until the flag is set, with a yield in each round or without.
    Spin {
        yields: bool,
    },
    /// Takes the mutex, and logs how often it has been taken before.
    Lock,
    Unlock,
    /// Waits once on the condition variable, with the mutex, and logs as `Lock` does.
    Wait,
    NotifyOne,
    NotifyAll,
    /// Takes the read-write lock, and logs how often it has been written.
    Read,
    Write,
    Leave,
    /// Drops the thread's share of an `Arc`, and logs whether it was the last.
    DropShare,
    /// Sends this on the channel, which the first thread receives from and the others send on, and logs whether it could.
    Send(u8),
    /// Logs the message that it waits for, or [`DISCONNECTED`].
    Receive,
    /// The same, but logs 0 in place of waiting.
    TryReceive,
    /// Fails in place of waiting for room.
    TrySend(u8),
    /// Drops the thread's end of the channel, which it otherwise keeps for good.
    HangUp,
}

/// Threads that start together. The main thread only joins them.
#[derive(Clone, Debug)]
pub struct Program {
    /// The code of each.
    pub threads: Vec<Vec<Instruction>>,
    /// Whether its channel holds only one message.
    pub is_bounded: bool,
}

/// How an execution has ended.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Outcome {
    /// For each thread, a byte for each value that it has logged, which is one more than the value.
    pub logs: [u64; THREADS],
    /// The last values of the atomics, unless it is a deadlock.
    pub values: Option<[u8; LOCATIONS]>,
}

/// What a program is mostly about. Each of these needs several instructions to meet.
#[derive(Clone, Copy, PartialEq)]
enum Theme {
    Memory,
    Futexes,
    Locks,
    Spins,
    Timers,
    Channels,
}

struct Generator {
    dice: Rng,
    theme: Theme,
    is_bounded: bool,
    last_message: u8,
    writes: [usize; LOCATIONS],
    last_value: u8,
    times: Vec<u8>,
}

impl Program {
    /// The one for this seed.
    pub fn draw(seed: u64) -> Self {
        use Theme::{Channels, Futexes, Locks, Memory, Spins, Timers};
        let mut dice = Rng::with_seed(seed);
        let mut times = MILLISECONDS.to_vec();
        dice.shuffle(&mut times);
        let threads = dice.usize(2..=THREADS);
        let theme = [Memory, Memory, Futexes, Locks, Spins, Timers][dice.usize(..6)];
        let is_bounded = seed % 32 == 1;
        let mut generator = Generator {
            dice,
            theme: if seed % 16 == 1 { Channels } else { theme },
            is_bounded,
            writes: [0; LOCATIONS],
            last_value: 0,
            last_message: 0,
            times,
        };
        let mut thread = |thread| {
            let length = generator
                .dice
                .usize(1..=5 - threads)
                .max(generator.dice.usize(1..=5 - threads));
            let mut code: Vec<Instruction> = (0..length)
                .flat_map(|_| generator.statement(thread))
                .collect();
            if generator.theme == Channels && generator.dice.u8(..3) > 0 {
                code.push(Instruction::HangUp);
                code.extend(generator.dice.bool().then(|| generator.access()));
            }
            code
        };
        let mut program = Self {
            threads: (0..threads).map(&mut thread).collect(),
            is_bounded,
        };
        program.make_well_formed();
        program
    }

    /// Makes each spin end, and has each thread drop its share at most once.
    fn make_well_formed(&mut self) {
        let is_spin = |instruction: &Instruction| matches!(instruction, Instruction::Spin { .. });
        self.threads[0].retain(|instruction| !is_spin(instruction));
        if self.threads.iter().flatten().any(is_spin) {
            let middle = self.threads[0].len().div_ceil(2);
            self.threads[0].insert(middle, Instruction::Raise);
        }
        for thread in &mut self.threads {
            let mut has_dropped = false;
            thread.retain(|instruction| {
                *instruction != Instruction::DropShare || !std::mem::replace(&mut has_dropped, true)
            });
        }
    }

    /// How many threads have a share of the `Arc`.
    pub fn shares(&self) -> usize {
        self.threads
            .iter()
            .flatten()
            .filter(|instruction| **instruction == Instruction::DropShare)
            .count()
    }
}

impl Generator {
    fn statement(&mut self, thread: usize) -> Vec<Instruction> {
        use Instruction::*;
        let at = self.dice.usize(..LOCATIONS);
        match (self.theme, self.dice.u8(..12)) {
            (Theme::Memory, 0 | 1) => vec![
                Fence(self.pick(&[Acquire, Release, AcqRel, SeqCst, SeqCst])),
                self.access(),
            ],
            (Theme::Futexes, 0..=2) => vec![FutexWait {
                at: 0,
                expected: 0,
                milliseconds: None,
            }],
            (Theme::Futexes, 3..=5) | (Theme::Timers, 0 | 1) => vec![FutexWake { at: 0 }],
            (Theme::Futexes, 6) | (Theme::Locks, 0 | 1) => vec![Lock, self.access(), Unlock],
            (Theme::Locks, 2) => vec![Lock, Unlock],
            (Theme::Locks, 3 | 4) => vec![Lock, Wait, Unlock],
            (Theme::Locks, 5) => vec![self.pick(&[NotifyOne, NotifyAll])],
            (Theme::Locks, 6) => vec![Lock, NotifyOne, Unlock],
            (Theme::Locks, 7 | 8) => vec![self.pick(&[Read, Read, Write]), self.access(), Leave],
            (Theme::Locks, 9) | (Theme::Spins, 0) => vec![DropShare],
            (Theme::Spins, 1..=3) => vec![Yield, self.access()],
            (Theme::Spins, 4 | 5) => vec![
                Spin {
                    yields: self.dice.bool(),
                },
                Load { at, order: SeqCst },
            ],
            (Theme::Timers, 2..=4) if self.times.len() > 2 => {
                let milliseconds = self.times.remove(0);
                vec![Sleep { milliseconds }, self.access()]
            }
            (Theme::Timers, 5..=7) if self.times.len() > 2 => {
                vec![FutexWait {
                    at: 0,
                    expected: 0,
                    milliseconds: self.times.pop(),
                }]
            }
            (Theme::Channels, 0..=4) if thread == 0 => vec![Receive, self.access()],
            (Theme::Channels, 5..=8) if thread == 0 => vec![self.pick(&[Receive, TryReceive])],
            (Theme::Channels, kind @ 0..=9) if thread > 0 => {
                self.last_message += 1;
                let send = if self.is_bounded && self.dice.bool() {
                    TrySend(self.last_message)
                } else {
                    Send(self.last_message)
                };
                match kind % 3 {
                    0 => vec![self.access(), send],
                    1 => vec![send, self.access()],
                    _ => vec![send],
                }
            }
            _ => vec![self.access()],
        }
    }

    fn access(&mut self) -> Instruction {
        let at = self.dice.usize(..LOCATIONS);
        let kind = self.dice.u8(..10);
        if kind < 4 || self.writes[at] == MAX_WRITES {
            return Instruction::Load {
                at,
                order: self.order(&[Relaxed, Acquire, SeqCst]),
            };
        }
        self.writes[at] += 1;
        let expected = self.dice.u8(..=self.last_value);
        self.last_value += 1;
        let value = self.last_value;
        let updating = [Relaxed, Acquire, Release, AcqRel, SeqCst];
        match kind {
            4..=7 => Instruction::Store {
                at,
                value,
                order: self.order(&[Relaxed, Release, SeqCst]),
            },
            8 => Instruction::Add {
                at,
                order: self.order(&updating),
            },
            _ => Instruction::Exchange {
                at,
                expected,
                value,
                success: self.order(&updating),
                failure: self.order(&[Relaxed, Acquire, SeqCst]),
                // Only unoptimised code shows the machine that an exchange is weak.
                is_weak: self.dice.bool() && cfg!(debug_assertions),
            },
        }
    }

    /// std's waits order more than they promise, in ways that the interpreter does not copy.
    fn order(&mut self, orders: &[Ordering]) -> Ordering {
        match self.theme {
            Theme::Memory | Theme::Futexes => self.pick(orders),
            Theme::Locks | Theme::Spins | Theme::Timers | Theme::Channels => SeqCst,
        }
    }

    fn pick<T: Copy>(&mut self, options: &[T]) -> T {
        options[self.dice.usize(..options.len())]
    }
}
