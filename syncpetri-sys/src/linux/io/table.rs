//! What the machine knows of the descriptors that the running execution has opened.

use std::ffi::CString;
use std::sync::{Mutex, MutexGuard, PoisonError};

use libc::{c_int, c_long};

use super::sockets::Socket;
use super::timers::Timer;
use crate::backend::IoChannel;

persistent! {
    static TABLE: Mutex<Table> = Mutex::new(Table::EMPTY);
}

pub(super) struct Table {
    /// By descriptor.
    files: Vec<Option<File>>,
    channels: u32,
    pub(super) sockets: Vec<Socket>,
    pub(super) timers: Vec<Timer>,
    /// For each epoll, by its channel: the data of each of its interests, with the channel of that.
    pub(super) interests: Vec<(IoChannel, u64, IoChannel)>,
    /// The names to which Unix sockets have been bound.
    pub(super) unix_names: Vec<Vec<u8>>,
}

#[derive(Clone, Copy)]
pub(super) struct File {
    pub(super) descriptor: c_int,
    pub(super) channel: IoChannel,
    pub(super) kind: Kind,
}

#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    /// A pipe or an eventfd.
    Plain,
    Epoll,
    /// By its position among the timers.
    Timer(usize),
    Unix,
    /// TCP or UDP, by its position among the sockets.
    Internet(usize),
}

/// The guard must not be held while the machine may switch threads.
pub(super) fn table() -> MutexGuard<'static, Table> {
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

/// Its descriptors have been closed. The files of its Unix sockets go too, so that the next can bind them.
pub(in crate::linux) fn forget_execution() {
    let ended = std::mem::replace(&mut *table(), Table::EMPTY);
    for path in ended
        .unix_names
        .into_iter()
        .filter_map(|name| CString::new(name).ok())
    {
        // SAFETY: it is a string.
        unsafe { libc::unlink(path.as_ptr()) };
    }
}

impl Table {
    const EMPTY: Self = Self {
        files: Vec::new(),
        channels: 0,
        sockets: Vec::new(),
        timers: Vec::new(),
        interests: Vec::new(),
        unix_names: Vec::new(),
    };

    pub(super) fn file(&self, descriptor: c_int) -> Option<File> {
        *self.files.get(usize::try_from(descriptor).ok()?)?
    }

    /// Any descriptor that is open for this timer or socket.
    pub(super) fn find(&self, kind: Kind) -> Option<File> {
        self.files
            .iter()
            .flatten()
            .find(|file| file.kind == kind)
            .copied()
    }

    /// Notes the descriptor that a call has given, unless it has failed, and gives its result.
    pub(super) fn open(&mut self, result: c_long, kind: Kind) -> c_long {
        self.channels += 1;
        self.open_on(result, kind, IoChannel(self.channels))
    }

    pub(super) fn open_on(&mut self, result: c_long, kind: Kind, channel: IoChannel) -> c_long {
        if let Ok(position) = usize::try_from(result) {
            self.files.resize(self.files.len().max(position + 1), None);
            let descriptor = result as c_int;
            self.files[position] = Some(File {
                descriptor,
                channel,
                kind,
            });
        }
        result
    }

    pub(super) fn duplicate(&mut self, original: c_int, result: c_long) -> c_long {
        match self.file(original) {
            Some(file) => _ = self.open_on(result, file.kind, file.channel),
            None => self.close(result as c_int),
        }
        result
    }

    pub(super) fn close(&mut self, descriptor: c_int) {
        if self.file(descriptor).is_some() {
            self.files[descriptor as usize] = None;
        }
    }
}
