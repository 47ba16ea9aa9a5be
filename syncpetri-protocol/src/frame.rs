//! How messages are laid out on a pipe.
//!
//! Beside its messages, a worker keeps *journals* in the driver: what the driver would need if the
//! worker died now. Those are written thousands of times a second and seldom read, and the driver is
//! not optimised, so it stores their entries as they come and decodes them only when asked.

use std::io::{self, BufRead, Read};

use crate::Wire;

/// The line after which a worker's standard error has only frames. Before it, the loader and the
/// program's constructors may print there.
pub const GREETING: &[u8] = b"\0a worker of SyncPetri\n";

/// An entry of a journal.
pub trait Entry: Wire {
    /// The journal, which holds entries of this type alone.
    const JOURNAL: Journal;
}

/// Which of a worker's journals.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Journal(pub u8);

/// What a frame holds.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    /// A message.
    Message,
    /// A reply of the workload's.
    Reply,
    /// An entry that replaces all in its journal.
    Replace(Journal),
    /// An entry that follows those in its journal.
    Append(Journal),
}

/// The contents of a frame, not yet decoded.
pub struct Body(Vec<u8>);

/// A frame starts with two bytes for its kind, and four for the length of its body.
const HEADER: usize = 6;

/// The bytes of a frame.
pub fn encode(kind: Kind, value: &impl Wire) -> Vec<u8> {
    let mut frame = Vec::with_capacity(256);
    frame.extend(match kind {
        Kind::Message => [0, 0],
        Kind::Replace(journal) => [1, journal.0],
        Kind::Append(journal) => [2, journal.0],
        Kind::Reply => [3, 0],
    });
    frame.resize(HEADER, 0);
    value.write(&mut frame);
    let length = u32::try_from(frame.len() - HEADER).expect("a message is under 4 GiB");
    frame[2..HEADER].copy_from_slice(&length.to_le_bytes());
    frame
}

/// The next frame. It fails once the other side has gone.
pub fn read(pipe: &mut impl Read) -> io::Result<(Kind, Body)> {
    let mut header = [0; HEADER];
    pipe.read_exact(&mut header)?;
    let [tag, journal, length @ ..] = header;
    let kind = match tag {
        0 => Kind::Message,
        1 => Kind::Replace(Journal(journal)),
        2 => Kind::Append(Journal(journal)),
        3 => Kind::Reply,
        _ => return Err(io::ErrorKind::InvalidData.into()),
    };
    let mut body = vec![0; u32::from_le_bytes(length) as usize];
    pipe.read_exact(&mut body)?;
    Ok((kind, Body(body)))
}

/// Reads up to the [`GREETING`]. If the pipe ends first, this gives all that it had.
pub fn await_greeting(pipe: &mut impl BufRead) -> Result<(), String> {
    let mut printed = Vec::new();
    while pipe
        .read_until(b'\n', &mut printed)
        .is_ok_and(|length| length > 0)
    {
        if printed.ends_with(GREETING) {
            return Ok(());
        }
    }
    Err(String::from_utf8_lossy(&printed).into_owned())
}

impl Body {
    /// # Panics
    /// If it holds another type. Both sides are built from one source, so they agree.
    pub fn decode<T: Wire>(&self) -> T {
        T::read(&mut &self.0[..]).expect("the worker and the driver have the same version")
    }
}
