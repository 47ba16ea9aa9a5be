//! Weak memory by views, as in the promising semantics without promises (Kang and others, POPL 2017).
//!
//! Each atomic has a list of messages. A *view* has a position in each list, and a thread can neither
//! read nor write before the position that its view has. The machine uses vector clocks instead.

use std::sync::atomic::Ordering::{self, AcqRel, Acquire, Release, SeqCst};

use crate::program::{LOCATIONS, MAX_WRITES, THREADS};

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct View([u8; LOCATIONS]);

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Message {
    value: u8,
    /// An update must stay right after the message that it has read.
    is_update: bool,
    view: View,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
struct Views {
    current: View,
    /// As of the last release fence, and for the next acquire fence.
    released: View,
    acquired: View,
    /// That of the `SeqCst` fences at its last `SeqCst` update, which it passes on to nobody.
    borrowed: View,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct Memory {
    messages: [[Message; MAX_WRITES + 1]; LOCATIONS],
    last: [u8; LOCATIONS],
    threads: [Views; THREADS],
    /// What `SeqCst` fences have known, and the latest messages that `SeqCst` operations have touched.
    fenced: View,
    ordered: View,
    /// What has been released through the mutex.
    mutex: View,
}

fn acquires(order: Ordering) -> bool {
    matches!(order, Acquire | AcqRel | SeqCst)
}

fn releases(order: Ordering) -> bool {
    matches!(order, Release | AcqRel | SeqCst)
}

impl View {
    fn join(&mut self, other: Self) {
        for (ours, theirs) in self.0.iter_mut().zip(other.0) {
            *ours = theirs.max(*ours);
        }
    }
}

impl Memory {
    pub(crate) fn last(&self, at: usize) -> u8 {
        self.last[at]
    }

    pub(crate) fn value(&self, at: usize, position: u8) -> u8 {
        self.messages[at][usize::from(position)].value
    }

    /// The positions that the thread may read, or write right after.
    pub(crate) fn visible(
        &self,
        thread: usize,
        at: usize,
        order: Ordering,
    ) -> impl Iterator<Item = u8> + use<> {
        let mut view = self.threads[thread].current;
        view.join(self.threads[thread].borrowed);
        if order == SeqCst {
            view.join(self.fenced);
            view.join(self.ordered);
        }
        view.0[at]..=self.last[at]
    }

    pub(crate) fn is_gap_after(&self, at: usize, position: u8) -> bool {
        position == self.last[at] || !self.messages[at][usize::from(position) + 1].is_update
    }

    pub(crate) fn read(&mut self, thread: usize, at: usize, position: u8, order: Ordering) -> u8 {
        let message = self.messages[at][usize::from(position)];
        self.touch(thread, at, position, order);
        let views = &mut self.threads[thread];
        views.acquired.join(message.view);
        if acquires(order) {
            views.current.join(message.view);
        }
        message.value
    }

    /// Puts a message right after the one at `after`.
    pub(crate) fn write(
        &mut self,
        thread: usize,
        (at, after): (usize, u8),
        value: u8,
        order: Ordering,
        is_update: bool,
    ) {
        self.each_view(|view| view.0[at] += u8::from(view.0[at] > after));
        self.last[at] += 1;
        self.touch(thread, at, after + 1, order);
        let views = &mut self.threads[thread];
        let mut view = if releases(order) {
            views.current
        } else {
            views.released
        };
        let position = usize::from(after) + 1;
        if is_update {
            view.join(self.messages[at][position - 1].view);
            if order == SeqCst && cfg!(target_arch = "x86_64") {
                views.borrowed.join(self.fenced);
            }
        }
        self.messages[at][position..].rotate_right(1);
        self.messages[at][position] = Message {
            value,
            is_update,
            view,
        };
    }

    pub(crate) fn fence(&mut self, thread: usize, order: Ordering) {
        let views = &mut self.threads[thread];
        if acquires(order) {
            views.current.join(views.acquired);
        }
        if order == SeqCst {
            self.fenced.join(views.current);
            self.fenced.join(self.ordered);
            views.current = self.fenced;
        }
        if releases(order) {
            views.released = views.current;
        }
    }

    pub(crate) fn wake(&mut self, thread: usize, woken: usize) {
        let view = self.threads[thread].current;
        self.threads[woken].current.join(view);
    }

    pub(crate) fn lock(&mut self, thread: usize) {
        self.threads[thread].current.join(self.mutex);
    }

    pub(crate) fn unlock(&mut self, thread: usize) {
        self.mutex = self.threads[thread].current;
    }

    fn touch(&mut self, thread: usize, at: usize, position: u8, order: Ordering) {
        self.threads[thread].current.0[at] = position;
        if order == SeqCst {
            self.ordered.0[at] = position;
        }
    }

    fn each_view(&mut self, change: impl Fn(&mut View)) {
        let of_messages = self
            .messages
            .iter_mut()
            .flatten()
            .map(|message| &mut message.view);
        let of_threads = self.threads.iter_mut().flat_map(|views| {
            [
                &mut views.current,
                &mut views.released,
                &mut views.acquired,
                &mut views.borrowed,
            ]
        });
        let others = [&mut self.fenced, &mut self.ordered, &mut self.mutex];
        of_messages.chain(of_threads).chain(others).for_each(change);
    }
}
