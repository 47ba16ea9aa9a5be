//! All of the engine that is tied to x86-64 Linux with glibc, and all of it that is `unsafe`.

#![allow(unsafe_code)]

mod breakpoints;
mod fiber;
mod hooks;
mod host;
mod inspect;
mod process;

pub(crate) use self::breakpoints::mark_reached_in;
pub(crate) use self::hooks::OnMachine;
pub(super) use self::inspect::{context_digest, has_hidden_fences, read_word, start_of_program};
pub(super) use self::process::{abandoned_fibers, execute};
