//! Catches and classifies the panics of code under test.

use std::any::Any;
use std::cell::RefCell;
use std::collections::VecDeque;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::OnceLock;

use super::log::Crash;
use super::trace::{self, Traced};

/// A library may catch its own panics, so only the latest few are kept.
const REMEMBERED: usize = 16;
const NO_MESSAGE: &str = "a panic without a message";
const NEEDS_TOKIO: &str = "the library needs tokio's runtime; add `runtime = tokio` to \
                           `#[scenarios]`, and the feature `tokio` to syncpetri";

static ON_FATAL: OnceLock<fn(Crash) -> !> = OnceLock::new();

thread_local! {
    /// The panics that have not been caught yet, oldest first.
    static UNWINDING: RefCell<VecDeque<Panic>> = const { RefCell::new(VecDeque::new()) };
}

struct Panic {
    message: String,
    file: String,
    line: u32,
}

/// Silences and remembers this process's panics from now on. `on_fatal` serves [`abandon`].
pub(crate) fn watch(on_fatal: fn(Crash) -> !) {
    ON_FATAL.get_or_init(|| on_fatal);
    panic::set_hook(Box::new(remember));
}

/// Runs `code`, and says how it failed.
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Crash> {
    panic::catch_unwind(AssertUnwindSafe(code)).map_err(describe)
}

/// Unwinds because the runtime cannot go on. It is not taken for a panic of the library.
pub(crate) fn refuse(why: impl Into<String>) -> ! {
    panic::resume_unwind(Box::new(Crash::Refused(why.into())))
}

/// Reports `crash` and ends the worker, where to unwind would abort it.
pub(crate) fn abandon(crash: Crash) -> ! {
    match ON_FATAL.get() {
        Some(on_fatal) => on_fatal(crash),
        None => panic!("{crash:?}"),
    }
}

pub(crate) fn describe(payload: Box<dyn Any + Send>) -> Crash {
    if let Some(crash) = payload.downcast_ref::<Crash>() {
        return crash.clone();
    }
    let Some(message) = text(&*payload) else {
        // Its destructor may panic too.
        std::mem::forget(payload);
        return Crash::Panic(NO_MESSAGE.to_owned());
    };
    let remembered = UNWINDING.with_borrow_mut(|unwinding| {
        let position = unwinding.iter().rposition(|it| it.message == message)?;
        unwinding.remove(position)
    });
    remembered.map_or_else(
        || Crash::Panic(message.to_owned()),
        |panic| panic.classify(),
    )
}

fn text(payload: &(dyn Any + Send)) -> Option<&str> {
    let owned = || payload.downcast_ref::<String>().map(String::as_str);
    payload.downcast_ref::<&str>().copied().or_else(owned)
}

fn remember(info: &PanicHookInfo<'_>) {
    let _unhooked = syncpetri_hooks::Unhooked::begin();
    let Some(place) = info.location() else {
        return;
    };
    let message = text(info.payload());
    let panic = Panic {
        message: message.unwrap_or(NO_MESSAGE).to_owned(),
        file: place.file().to_owned(),
        line: place.line(),
    };
    // Each of loom's threads ends with a panic that has no text.
    if message.is_none() && panic.is_from("generator") {
        return;
    }
    trace::send(|| Traced::Panic(panic.with_place()));
    let _ = UNWINDING.try_with(|unwinding| {
        let mut unwinding = unwinding.borrow_mut();
        unwinding.push_back(panic);
        if unwinding.len() > REMEMBERED {
            unwinding.pop_front();
        }
    });
}

impl Panic {
    fn is_from(&self, package: &str) -> bool {
        let mut folders = self.file.split(['/', '\\']);
        folders.any(|folder| folder.split('-').next() == Some(package))
    }

    fn with_place(&self) -> String {
        format!("{} (at {}:{})", self.message, self.file, self.line)
    }

    fn classify(&self) -> Crash {
        let message = &self.message;
        let from_loom = self.is_from("loom");
        let headline = || {
            message
                .lines()
                .find(|line| !line.trim().is_empty())
                .unwrap_or_default()
                .to_owned()
        };
        let says = |words: &str| from_loom && message.contains(words);
        if says("Causality violation")
            || says("currently writing to cell")
            || says("currently reading from cell")
        {
            Crash::DataRace(headline())
        } else if says("deadlock; threads") {
            Crash::Deadlock
        } else if says("maximum number of branches") {
            Crash::Spin
        } else if says(" leaked") {
            Crash::Leak(headline())
        } else if says("outside a Loom model") {
            Crash::OutsideLoom
        } else if says("fully deterministic") || says("self.threads.len() <") {
            Crash::Engine(headline())
        } else if message.contains("must be called from the context of a Tokio 1.x runtime") {
            Crash::Engine(NEEDS_TOKIO.to_owned())
        } else if message.contains("A Tokio 1.x context was found, but IO is disabled") {
            Crash::Engine("the library needs tokio's I/O, which has no model".to_owned())
        } else {
            Crash::Panic(self.with_place())
        }
    }
}
