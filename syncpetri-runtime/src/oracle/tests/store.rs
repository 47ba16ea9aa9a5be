//! One store, written twice: as a net with each construct that the channel lacks, and as plain Rust.

use std::collections::{BTreeMap, BTreeSet};

pub(super) const NET: &str = "
net store {
    color Msg: fresh;
    handle Store as s = 1;
    place Entries: map<u32, Msg>;
    place Seen: set<u32>;

    callback offer / refuse (&Store) -> Msg { into Offers else Refusals; }
    op insert(&Store, k: 0..=1, m: Msg) -> Seen { put Entries((k, m)); put Seen(k); }
    op get(&Store, k: 0..=1) {
        Got(Entries[k]) { when Entries.has(k); }
        Absent { otherwise; }
        contended Busy {}
    }
    op drain(&Store) {
        step { goto Sweeping([]); }
        state Sweeping(got: list<Msg>) {
            each e in Entries { if Entries.has(e.0) { take Entries((e.0, m)); got.push(m); } }
            Drained(got) {}
        }
    }
    op newest(&Store) { Got(m) { take last Offers(m); } Absent { otherwise; } }
    blocking op make(&Store, ms: 0..=20) {
        Failed { take Refusals; }
        Got(m) { otherwise; take Offers(m); }
        after ms Timeout { otherwise; }
    }
}";

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Act {
    Offer(u32),
    Refuse,
    Insert(u32, u32),
    Get(u32),
    Drain,
    Newest,
    Make,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Answer {
    Done,
    Count(usize),
    Got(u32),
    Absent,
    Busy,
    Drained(Vec<u32>),
    Failed,
    Timeout,
}

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Stage {
    Starting,
    Sweeping { left: Vec<u32>, got: Vec<u32> },
    Over(Answer),
}

#[derive(Clone, Default)]
pub(super) struct Store {
    entries: BTreeMap<u32, u32>,
    seen: BTreeSet<u32>,
    offers: Vec<u32>,
    refusals: usize,
}

impl Store {
    /// Each atomic step that a call can take, if it is overlapped and has waited long enough.
    pub(super) fn steps(&self, act: Act, stage: &Stage) -> Vec<(Self, Stage)> {
        let mut next = self.clone();
        let answer = match (stage, act) {
            (Stage::Over(_), _) => return Vec::new(),
            (Stage::Sweeping { left, got }, _) if left.is_empty() => Answer::Drained(got.clone()),
            (Stage::Sweeping { left, got }, _) => {
                return left.iter().map(|key| self.round(*key, left, got)).collect();
            }
            (_, Act::Drain) => {
                let left = self.entries.keys().copied().collect();
                return vec![(
                    next,
                    Stage::Sweeping {
                        left,
                        got: Vec::new(),
                    },
                )];
            }
            (_, Act::Get(key)) => {
                let found = self.entries.get(&key).copied();
                let answers = [found.map_or(Answer::Absent, Answer::Got), Answer::Busy];
                return answers
                    .map(|answer| (self.clone(), Stage::Over(answer)))
                    .into();
            }
            (_, Act::Offer(message)) => {
                next.offers.push(message);
                Answer::Done
            }
            (_, Act::Refuse) => {
                next.refusals += 1;
                Answer::Done
            }
            (_, Act::Insert(key, message)) => {
                next.entries.insert(key, message);
                next.seen.insert(key);
                Answer::Count(self.seen.len())
            }
            (_, Act::Newest) => next.offers.pop().map_or(Answer::Absent, Answer::Got),
            (_, Act::Make) if self.refusals > 0 => {
                next.refusals -= 1;
                Answer::Failed
            }
            (_, Act::Make) if self.offers.is_empty() => Answer::Timeout,
            (_, Act::Make) => Answer::Got(next.offers.remove(0)),
        };
        vec![(next, Stage::Over(answer))]
    }

    fn round(&self, key: u32, left: &[u32], got: &[u32]) -> (Self, Stage) {
        let mut next = self.clone();
        let left = left.iter().copied().filter(|other| *other != key).collect();
        let got = got
            .iter()
            .copied()
            .chain(next.entries.remove(&key))
            .collect();
        (next, Stage::Sweeping { left, got })
    }
}
