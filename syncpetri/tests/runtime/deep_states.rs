//! What shows only after many messages, in a queue whose blocks are of no round size.

#![cfg(all(target_os = "linux", target_env = "gnu"))]

use std::collections::VecDeque;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::sync::{LazyLock, Mutex};

use crate::child::{self, is_chosen};

const LAPSE: &str = "BLOCKS_LAPSE";
const BLOCK: usize = 45;

#[derive(Debug)]
enum Lapse {
    /// A push lets go of the lock to allocate a block, and another may add one meanwhile.
    GrowsUnlocked,
    KeepsEmptyBlocks,
    /// A push that adds a block counts the messages again, from zero. Only `len` can see that.
    Recounts,
}

struct Blocks<T> {
    live: VecDeque<VecDeque<T>>,
    /// The room in the last block.
    room: usize,
    empty: Vec<VecDeque<T>>,
}

struct Queue<T> {
    blocks: Mutex<Blocks<T>>,
    len: AtomicUsize,
}

impl<T> Queue<T> {
    fn new() -> Self {
        Self {
            blocks: Mutex::new(Blocks {
                live: [VecDeque::with_capacity(BLOCK)].into(),
                room: BLOCK,
                empty: Vec::new(),
            }),
            len: AtomicUsize::new(0),
        }
    }

    fn push(&self, message: T) {
        static UNLOCKS: LazyLock<bool> = LazyLock::new(|| is_chosen(LAPSE, Lapse::GrowsUnlocked));
        static RECOUNTS: LazyLock<bool> = LazyLock::new(|| is_chosen(LAPSE, Lapse::Recounts));
        let mut blocks = self.blocks.lock().unwrap();
        if blocks.room == 0 {
            if *UNLOCKS {
                drop(blocks);
                blocks = self.blocks.lock().unwrap();
                assert_eq!(blocks.room, 0, "it grows twice");
            }
            if *RECOUNTS {
                self.len.store(0, SeqCst);
                self.len
                    .store(blocks.live.iter().map(VecDeque::len).sum(), SeqCst);
            }
            blocks.live.push_back(VecDeque::with_capacity(BLOCK));
            blocks.room = BLOCK;
        }
        blocks.room -= 1;
        blocks.live.back_mut().unwrap().push_back(message);
        self.len.fetch_add(1, SeqCst);
    }

    fn pop(&self) -> Option<T> {
        let mut blocks = self.blocks.lock().unwrap();
        if blocks.live.len() > 1 && blocks.live[0].is_empty() {
            let block = blocks.live.pop_front();
            let kept = block.filter(|_| is_chosen(LAPSE, Lapse::KeepsEmptyBlocks));
            blocks.empty.extend(kept);
        }
        let message = blocks.live[0].pop_front()?;
        self.len.fetch_sub(1, SeqCst);
        Some(message)
    }
}

syncpetri::petri_net! {
    net pipeline {
        color Msg: fresh;
        handle Queue as q = 1;
        place Buf: fifo<Msg>;

        op push(&Queue, m: Msg) { put Buf(m); }
        op pop(&Queue) { Got(m) { take Buf(m); } Empty { otherwise; } }
        probe len(&Queue) = Buf in Buf..=Buf;
    }
}

#[syncpetri::scenarios(model = pipeline, budget = 400, steady_memory = true)]
mod blocks {
    type Queue = super::Queue<Msg>;

    fn new() -> Queue {
        Queue::new()
    }
    fn push(q: &Queue, m: Msg) {
        q.push(m);
    }
    fn pop(q: &Queue) -> Pop {
        q.pop().map_or(Pop::Empty, Pop::Got)
    }
    fn len(q: &Queue) -> usize {
        q.len.load(super::SeqCst)
    }
}

fn explore(lapse: Lapse, engine: &str) -> child::Output {
    child::tests("blocks::explore_1")
        .env(LAPSE, &format!("{lapse:?}"))
        .env("SYNCPETRI_ENGINE", engine)
        .env("SYNCPETRI_BUDGET", "16000")
        .env("SYNCPETRI_FAIL_FAST", "1")
        .fails()
}

#[test]
fn races_start_at_a_boundary_that_only_the_library_shows() {
    explore(Lapse::GrowsUnlocked, "preempt")
        .says("it grows twice")
        .blames_only_the_library();
}

#[test]
fn a_probe_races_with_the_call_that_crosses_a_boundary() {
    explore(Lapse::Recounts, "preempt")
        .says("len(q)` gave")
        .blames_only_the_library();
}

#[test]
fn memory_that_grows_with_each_block_is_a_leak() {
    explore(Lapse::KeepsEmptyBlocks, "steps")
        .says("the library's memory keeps growing, while the marking does not")
        .blames_only_the_library();
}
