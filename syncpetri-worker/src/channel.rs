//! A worker's two pipes to its driver.

use std::fs::File;
use std::io::{self, Write};
use std::sync::mpsc::{self, Receiver};
use std::sync::{Mutex, PoisonError};
use std::{process, thread};

use syncpetri_protocol::frame::{self, Entry, GREETING, Kind};
use syncpetri_protocol::{Message, Wire};
use syncpetri_sys::Unhooked;

use crate::platform;

syncpetri_sys::persistent! {
    static TO_DRIVER: Mutex<Option<File>> = Mutex::new(None);
}

/// The pipe from the driver.
pub(crate) struct Connection(File);

/// The driver's messages after the job.
pub struct Inbox(Receiver<()>);

pub(crate) fn connect() -> io::Result<Connection> {
    let (from_driver, mut to_driver) = platform::take_pipes()?;
    to_driver.write_all(GREETING)?;
    *TO_DRIVER.lock().unwrap_or_else(PoisonError::into_inner) = Some(to_driver);
    Ok(Connection(from_driver))
}

impl Connection {
    /// From now on the process ends when the pipe does, so it cannot outlive its driver.
    pub(crate) fn listen(mut self) -> io::Result<Inbox> {
        let (sender, receiver) = mpsc::channel();
        thread::Builder::new().spawn::<_, ()>(move || {
            loop {
                self.receive::<()>();
                let _ = sender.send(());
            }
        })?;
        Ok(Inbox(receiver))
    }

    pub(crate) fn receive<T: Wire>(&mut self) -> T {
        match frame::read(&mut self.0) {
            Ok((_, body)) => body.decode(),
            Err(_) => platform::exit_now(),
        }
    }
}

impl Inbox {
    /// Waits until the driver lets the worker go on.
    pub fn await_resume(&self) {
        let _ = self.0.recv();
    }
}

fn send(kind: Kind, value: &impl Wire) {
    let _unhooked = Unhooked::begin();
    write(&frame::encode(kind, value));
}

fn write(frame: &[u8]) {
    let mut pipe = TO_DRIVER.lock().unwrap_or_else(PoisonError::into_inner);
    let pipe = pipe.as_mut().expect("the worker is connected");
    if pipe.write_all(frame).is_err() {
        platform::exit_now();
    }
}

/// Sends a reply of the workload's.
pub fn reply(reply: &impl Wire) {
    send(Kind::Reply, reply);
}

/// Makes this the only entry of its journal.
pub fn replace<E: Entry>(entry: &E) {
    send(Kind::Replace(E::JOURNAL), entry);
}

/// Adds an entry to its journal.
pub fn append<E: Entry>(entry: &E) {
    send(Kind::Append(E::JOURNAL), entry);
}

/// Has the driver say that less is checked than usual.
pub fn note(text: String) {
    send(Kind::Message, &Message::Note(text));
}

/// Sends the last reply, and ends the process.
pub fn finish(last: &impl Wire) -> ! {
    reply(last);
    end()
}

/// Fails the driver's test, since the job cannot be done.
pub fn fail(why: String) -> ! {
    send(Kind::Message, &Message::Error(why));
    end()
}

pub(crate) fn end() -> ! {
    send(Kind::Message, &Message::End);
    // Not `exit_now`: a tool that measures coverage writes its data on the way out.
    process::exit(0)
}
