//! What an execution does for each use of a pipe, a socket or the like.
//!
//! Through epoll, any of them can affect any thread. So to the search all are one word.

use syncpetri_sys::backend::Io;

use super::Execution;
use crate::choice::SwitchPoint;
use crate::memory::Channel;
use crate::scheduler::Change;
use crate::step::{Footprint, Role};

impl Execution {
    /// Gives the point at which the thread may have lost its turn, if there is one.
    pub(crate) fn io(&mut self, io: Io) -> Option<SwitchPoint> {
        // The kernel's state is no part of what the checks for spins and livelocks compare.
        self.note_input();
        match io {
            Io::Begin => {
                self.end_dead_frames();
                self.counts.system_calls += 1;
                return Some(self.reach(Footprint::IO, SwitchPoint::Io));
            }
            Io::Looked => {
                self.scheduler.touch(Footprint::READINESS, Role::Access);
                self.scheduler.count_operation(Change::NONE);
                return None;
            }
            Io::Sent(channel) if self.tracks() => {
                self.memory.release(self.active, Channel::File(channel))
            }
            Io::Received(channel) if self.tracks() => {
                self.memory.acquire(self.active, Channel::File(channel))
            }
            _ => {}
        }
        self.evidence.note_operation(None);
        self.scheduler.touch(Footprint::IO, Role::Access);
        self.scheduler.count_operation(Change::new(0, 0, 1));
        self.scheduler.check_files(io == Io::Rearmed);
        None
    }

    pub(crate) fn note_refusal(&mut self, address: String) {
        self.evidence.note_refusal(address);
    }
}
