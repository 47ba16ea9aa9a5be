//! The file to which a worker's standard output and error go. It is emptied before each execution.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};

use crate::inert;

/// A report shows so much of what an execution has printed. The end is what matters.
pub const SHOWN_BYTES: u64 = 8 << 10;

/// A note with the end of what the file holds, unless that is nothing.
pub fn note(file: &File) -> Option<String> {
    let (omitted, bytes) = tail(file).ok()?;
    let text = String::from_utf8_lossy(&bytes);
    let text = Some(text.trim()).filter(|text| !text.is_empty())?;
    Some(inert(&match omitted {
        0 => format!("the process printed:\n{text}"),
        _ => format!("the process printed {omitted} bytes, and then:\n{text}"),
    }))
}

fn tail(mut file: &File) -> io::Result<(u64, Vec<u8>)> {
    let omitted = file.metadata()?.len().saturating_sub(SHOWN_BYTES);
    let mut bytes = Vec::new();
    file.seek(SeekFrom::Start(omitted))?;
    file.take(SHOWN_BYTES).read_to_end(&mut bytes)?;
    Ok((omitted, bytes))
}
