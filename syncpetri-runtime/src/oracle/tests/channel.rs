//! One channel, written twice: as a net, and as plain Rust that shares no code with the firing rule.

use std::collections::BTreeSet;

/// A send takes its slot in one step and fills it in another, and so does a receive in reverse.
pub(super) const NET: &str = "
net channel<const CAP: u32> {
    color Msg: fresh;
    handle Chan as c = 1;
    place Open = 1;
    place Cap = CAP;
    place Buf: fifo<Msg>;

    op try_send(&Chan, m: Msg) {
        state Filling { Sent { put Buf(m); } }
        step { when Open > 0; take Cap; goto Filling; }
        Closed { when Open == 0; }
        Full { otherwise; }
    }
    op try_recv(&Chan) {
        state Freeing(held: Msg) { Got(held) { put Cap; } }
        step { take Buf(m); goto Freeing(m); }
        Empty { otherwise; }
    }
    async op recv(&Chan) { Got(m) { take Buf(m); put Cap; } }
    op close(&Chan) { Open = 0; }
    probe len(&Chan) = Buf in 0..=CAP;
}";

/// One stay in the library. A future is named by the number of the event that creates it.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Act {
    TrySend(u32),
    TryRecv,
    Close,
    Len,
    Create(usize),
    Poll(usize),
    Cancel(usize),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Answer {
    Sent,
    Closed,
    Full,
    Got(u32),
    Empty,
    Len(usize),
    Pending,
    Done,
}

/// How far a call has got.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Stage {
    Starting,
    Filling(u32),
    Freeing(u32),
    Over(Answer),
}

#[derive(Clone, Debug, Default)]
pub(super) struct Channel {
    pub(super) closed: bool,
    pub(super) free: usize,
    pub(super) buffer: Vec<u32>,
    /// The futures that have been left pending.
    pub(super) waiting: BTreeSet<usize>,
}

impl Channel {
    pub(super) fn new(free: usize) -> Self {
        Self {
            free,
            ..Self::default()
        }
    }

    /// Takes one atomic step of a call.
    pub(super) fn step(&mut self, act: Act, stage: Stage) -> Stage {
        Stage::Over(match (stage, act) {
            (Stage::Over(answer), _) => answer,
            (Stage::Filling(message), _) => {
                self.buffer.push(message);
                Answer::Sent
            }
            (Stage::Freeing(message), _) => {
                self.free += 1;
                Answer::Got(message)
            }
            (_, Act::TrySend(_)) if self.closed => Answer::Closed,
            (_, Act::TrySend(_)) if self.free == 0 => Answer::Full,
            (_, Act::TrySend(message)) => {
                self.free -= 1;
                return Stage::Filling(message);
            }
            (_, Act::TryRecv) if self.buffer.is_empty() => Answer::Empty,
            (_, Act::TryRecv) => return Stage::Freeing(self.buffer.remove(0)),
            (_, Act::Poll(future)) if self.buffer.is_empty() => {
                self.waiting.insert(future);
                Answer::Pending
            }
            (_, Act::Poll(future)) => {
                self.waiting.remove(&future);
                self.free += 1;
                Answer::Got(self.buffer.remove(0))
            }
            (_, Act::Cancel(future)) => {
                self.waiting.remove(&future);
                Answer::Done
            }
            (_, Act::Close) => {
                self.closed = true;
                Answer::Done
            }
            (_, Act::Len) => Answer::Len(self.buffer.len()),
            (_, Act::Create(_)) => Answer::Done,
        })
    }
}
