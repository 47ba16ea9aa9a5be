use syncpetri_sys::Access;
use syncpetri_sys::Order::{Acquire, Relaxed, Release, SeqCst};

use super::*;

const DATA: Range<usize> = 64..72;
const X: usize = 128;
const Y: usize = 136;

/// Three threads, and real memory for the atomics.
struct World(Memory, FxHashMap<usize, u128>);

fn event(thread: u16, action: Action) -> Event {
    let actor = Actor {
        thread,
        ..Actor::default()
    };
    Event { actor, action }
}

impl World {
    fn new() -> Self {
        let mut memory = Memory::default();
        memory.reset(3);
        Self(memory, FxHashMap::default())
    }

    fn plain(&mut self, thread: u16, access: Access, range: Range<usize>) -> Result<(), Box<Race>> {
        self.0
            .access(range, event(thread, Action::Plain(access, 0)))
    }

    fn atomic(&mut self, thread: u16, address: usize, operation: Operation, order: Order) {
        let event = event(thread, Action::Atomic(operation, order));
        let value = self.1.entry(address).or_default();
        let atomic = self.0.locate(address, *value);
        let atomic = atomic.unwrap_or_else(|| self.0.add_history(address, *value));
        if operation != Operation::Store {
            self.0.read(atomic, 0, event, order);
        }
        self.0.access(address..address + 8, event).unwrap();
        if operation != Operation::Load {
            *value += 1;
            self.0
                .write(atomic, (*value, 8), event, order, Duration::ZERO);
        }
    }

    fn stale(&mut self, thread: usize, address: usize, order: Order) -> Vec<u128> {
        let atomic = self.0.locate(address, self.1[&address]).unwrap();
        let oldest = self
            .0
            .oldest_visible(atomic, ThreadId(thread), order, Duration::ZERO);
        let values = self.0.stale_values(atomic, oldest);
        values.iter().map(|stale| stale.value).collect()
    }
}

#[test]
fn only_a_release_and_an_acquire_pass_data_on() {
    for (store, load) in [(Release, Acquire), (Relaxed, Acquire), (Release, Relaxed)] {
        let mut world = World::new();
        world.plain(0, Access::Write, DATA).unwrap();
        world.atomic(0, X, Operation::Store, store);
        world.atomic(1, X, Operation::Load, load);
        let link = world.plain(1, Access::Read, DATA).map_err(|race| {
            let (store, load) = race.weak_link.unwrap();
            (store.action, load.action)
        });
        let weak = (
            Action::Atomic(Operation::Store, store),
            Action::Atomic(Operation::Load, load),
        );
        let is_strong = (store, load) == (Release, Acquire);
        assert_eq!(link, if is_strong { Ok(()) } else { Err(weak) });
    }
}

#[test]
fn an_update_continues_a_release_sequence_and_a_store_ends_it() {
    for (operation, races) in [(Operation::Update, false), (Operation::Store, true)] {
        let mut world = World::new();
        world.plain(0, Access::Write, DATA).unwrap();
        world.atomic(0, X, Operation::Store, Release);
        world.atomic(1, X, operation, Relaxed);
        world.atomic(2, X, Operation::Load, Acquire);
        assert_eq!(world.plain(2, Access::Read, DATA).is_err(), races);
    }
}

#[test]
fn accesses_race_by_the_byte() {
    let mut world = World::new();
    world.plain(0, Access::Write, 60..67).unwrap();
    world.plain(1, Access::Write, 67..90).unwrap();
    world.plain(1, Access::Read, 59..60).unwrap();
    assert!(world.plain(2, Access::Read, 66..67).is_err());
}

#[test]
fn a_free_races_with_every_reader_that_it_does_not_know() {
    let mut world = World::new();
    world.plain(0, Access::Read, DATA).unwrap();
    world.plain(1, Access::Read, DATA).unwrap();
    world.0.order(ThreadId(1), ThreadId(2));
    let race = world.0.free(0..1 << 30, event(2, Action::Free(8)));
    assert_eq!(race.unwrap_err().earlier.thread(), ThreadId(0));
    world.plain(1, Access::Write, DATA).unwrap();
}

#[test]
fn a_load_goes_back_no_further_than_what_its_thread_knows() {
    let mut world = World::new();
    world.atomic(0, X, Operation::Store, Relaxed);
    world.atomic(0, Y, Operation::Store, Release);
    world.atomic(0, X, Operation::Store, Relaxed);
    assert_eq!(world.stale(1, X, Relaxed), [1, 0]);
    world.atomic(1, Y, Operation::Load, Acquire);
    assert_eq!(world.stale(1, X, Relaxed), [1]);
    world.atomic(1, X, Operation::Load, Relaxed);
    assert_eq!(world.stale(1, X, Relaxed), []);
}

#[test]
fn a_sequentially_consistent_store_is_seen_by_such_a_load_or_after_such_a_fence() {
    let mut world = World::new();
    world.atomic(0, X, Operation::Store, SeqCst);
    assert_eq!(world.stale(1, X, SeqCst), []);
    assert_eq!(world.stale(1, X, Acquire), [0]);
    world.0.fence(ThreadId(1), SeqCst);
    assert_eq!(world.stale(1, X, Relaxed), []);
}
