//! Reads backtraces, and tells the user's frames from those of dependencies, of std and of the machine.

use std::backtrace::Backtrace;
use std::path::{Component, Path, PathBuf};

/// One of these is in the path of each of std's files, and of each of ours.
const STD: [&str; 2] = ["/rustc/", "/rustlib/src/"];
const OURS: [&str; 6] = [
    "syncpetri-sys",
    "syncpetri-machine",
    "syncpetri-worker",
    "syncpetri-harness",
    "syncpetri-runtime",
    "corosensei",
];
/// The folders of cargo's in which downloaded crates lie, each with the levels between it and a crate.
const DOWNLOADS: [([&str; 2], usize); 2] = [(["registry", "src"], 1), (["git", "checkouts"], 0)];

#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) enum Owner {
    User,
    Dependency,
    Std,
    Machine,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Frame {
    function: String,
    /// A file, line and column. That of a downloaded crate starts at its name and version.
    pub(crate) place: PathBuf,
    pub(crate) owner: Owner,
}

/// Those that are in Rust, innermost first.
pub(crate) fn frames(backtrace: &Backtrace) -> Vec<Frame> {
    // std has no other way to read a backtrace.
    parse(&backtrace.to_string())
}

fn parse(text: &str) -> Vec<Frame> {
    let lines: Vec<&str> = text.lines().map(str::trim).collect();
    let frame = |pair: &[&str]| {
        let place = pair[1]
            .strip_prefix("at ")
            .filter(|place| place.contains(".rs:"))?;
        let function = pair[0]
            .split_once(": ")
            .map_or(pair[0], |(_, function)| function);
        let downloaded = within_download(Path::new(place));
        let is_in = |parts: &[&str]| parts.iter().any(|part| place.contains(part));
        let owner = match downloaded {
            _ if is_in(&OURS) => Owner::Machine,
            _ if is_in(&STD) => Owner::Std,
            Some(_) => Owner::Dependency,
            None => Owner::User,
        };
        Some(Frame {
            function: function.to_owned(),
            place: downloaded.unwrap_or_else(|| place.into()),
            owner,
        })
    };
    lines.windows(2).filter_map(frame).collect()
}

fn within_download(path: &Path) -> Option<PathBuf> {
    let parts: Vec<Component<'_>> = path.components().collect();
    DOWNLOADS.into_iter().find_map(|(folders, levels)| {
        let is_there =
            |pair: &[Component<'_>]| pair.iter().map(|part| part.as_os_str()).eq(folders);
        let position = parts.windows(2).position(is_there)?;
        Some(parts.iter().skip(position + 2 + levels).collect())
    })
}

impl Frame {
    /// Whether it is of the code under test.
    pub(crate) fn is_tested(&self) -> bool {
        matches!(self.owner, Owner::User | Owner::Dependency)
    }

    pub(crate) fn is_atomic_operation(&self) -> bool {
        self.owner == Owner::Std && self.place.to_string_lossy().contains("/sync/atomic.rs")
    }

    /// The name of its function, after that of its type if it has one.
    pub(crate) fn short_name(&self) -> String {
        // A method may be written `<Type as Trait>::method` or `<Type>::method`.
        let qualified = self.function.strip_prefix('<').and_then(|rest| {
            let (owner, method) = rest.split_at(closing_bracket(rest)?);
            Some(format!(
                "{}{}",
                without_generics(owner).split(" as ").next()?,
                &method[1..]
            ))
        });
        let path = without_generics(qualified.as_deref().unwrap_or(&self.function));
        let mut parts = path
            .rsplit("::")
            .filter(|part| !part.is_empty() && !part.starts_with('{'));
        let name = parts.next().unwrap_or("a closure");
        let owner = parts
            .next()
            .filter(|part| part.starts_with(char::is_uppercase));
        owner.map_or_else(|| name.to_owned(), |owner| format!("{owner}::{name}"))
    }
}

/// The depth in angle brackets after each character.
fn depths(text: &str) -> impl Iterator<Item = (usize, char, i32)> {
    text.char_indices().scan(0, |depth, (position, character)| {
        let closes = character == '>' && !text[..position].ends_with('-');
        *depth += i32::from(character == '<') - i32::from(closes);
        Some((position, character, *depth))
    })
}

fn closing_bracket(text: &str) -> Option<usize> {
    depths(text).find_map(|(position, _, depth)| (depth < 0).then_some(position))
}

fn without_generics(text: &str) -> String {
    let outside = depths(text).filter(|(_, character, depth)| *depth == 0 && *character != '>');
    outside.map(|(_, character, _)| character).collect()
}

/// Where the user's code, or else a dependency, has made the call. It is to follow a sentence.
pub(crate) fn own_place(backtrace: &Backtrace) -> String {
    let frames = frames(backtrace);
    let own = frames.iter().find(|frame| frame.owner == Owner::User);
    let frame = own.or(frames.iter().find(|frame| frame.is_tested()));
    frame.map_or_else(String::new, |frame| {
        format!(" (at {})", frame.place.display())
    })
}

/// Whether the hook that is running was called from a function of std's with this name, even an inlined one.
pub(crate) fn is_called_from(function: &str) -> bool {
    let is_it = |frame: &Frame| frame.owner == Owner::Std && frame.function.contains(function);
    frames(&Backtrace::force_capture()).iter().any(is_it)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_frame_has_its_owner_and_a_short_name() {
        let backtrace = "
   0: syncpetri_sys::atomics::bits64::load
             at /home/a/.cargo/registry/src/index/syncpetri-sys-0.1.0/src/atomics.rs:5:1
   1: <core::sync::atomic::Atomic<usize>>::load
             at /rustc/1234/library/core/src/sync/atomic.rs:7:2
   2: <queue::Pop<fn() -> T> as core::future::Future>::poll::{{closure}}
             at /home/a/.cargo/registry/src/index/queue-1.0.0/src/lib.rs:12:9
   3: <unknown>
   4: suite::drain::<u8>::{closure#0}
             at ./tests/suite.rs:3:4
   5: start_thread
             at ./nptl/pthread_create.c:442:8";
        let frames = parse(backtrace);
        let described: Vec<_> = frames
            .iter()
            .map(|frame| (frame.owner, frame.short_name()))
            .collect();
        let expected = [
            (Owner::Machine, "load"),
            (Owner::Std, "Atomic::load"),
            (Owner::Dependency, "Pop::poll"),
            (Owner::User, "drain"),
        ];
        assert_eq!(
            described,
            expected.map(|(owner, name)| (owner, name.to_owned()))
        );
        assert_eq!(frames[2].place, Path::new("queue-1.0.0/src/lib.rs:12:9"));
    }
}
