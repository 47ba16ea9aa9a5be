//! Catches and classifies the panics of code under test.
//!
//! The panic hook is process-wide, so ours acts only on threads that have asked for it.

use std::any::Any;
use std::cell::RefCell;
use std::panic::{self, AssertUnwindSafe, PanicHookInfo};
use std::sync::Once;

use crate::record::log::Crash;

thread_local! {
    static WATCH: RefCell<Option<Watch>> = const { RefCell::new(None) };
}

struct Watch {
    /// The panics that have not been caught yet, oldest first.
    unwinding: Vec<Panic>,
    /// Reports a crash after which this thread cannot go on.
    on_fatal: Box<dyn FnOnce(Crash)>,
}

struct Panic {
    message: String,
    file: String,
    line: u32,
}

/// Silences and remembers this thread's panics from now on.
pub(crate) fn watch(on_fatal: impl FnOnce(Crash) + 'static) {
    static INSTALL: Once = Once::new();
    INSTALL.call_once(|| {
        // loom's coroutines replace the hook on first use, which must not race with ours.
        loom::model::Builder::new().check(|| {});
        let previous = panic::take_hook();
        panic::set_hook(Box::new(move |info| {
            if !remember(info) {
                previous(info);
            }
        }));
    });
    WATCH.set(Some(Watch {
        unwinding: Vec::new(),
        on_fatal: Box::new(on_fatal),
    }));
}

/// Runs `code`, and says how it failed.
pub(crate) fn catch<T>(code: impl FnOnce() -> T) -> Result<T, Crash> {
    panic::catch_unwind(AssertUnwindSafe(code)).map_err(|payload| describe(&*payload))
}

/// Unwinds because the runtime cannot go on. It is not taken for a panic of the library.
pub(crate) fn refuse(why: impl Into<String>) -> ! {
    panic::resume_unwind(Box::new(Crash::Refused(why.into())))
}

/// Reports `crash` and sleeps for ever. This leaks the thread, where unwinding would abort the process.
pub(crate) fn abandon(crash: Crash) -> ! {
    report_fatal(crash);
    loop {
        std::thread::park();
    }
}

fn report_fatal(crash: Crash) {
    if let Some(watch) = WATCH.take() {
        (watch.on_fatal)(crash);
    }
}

pub(crate) fn describe(payload: &(dyn Any + Send)) -> Crash {
    if let Some(crash) = payload.downcast_ref::<Crash>() {
        return crash.clone();
    }
    let message = text(payload).unwrap_or("a panic without a message");
    let remembered = WATCH.with_borrow_mut(|watch| {
        let unwinding = &mut watch.as_mut()?.unwinding;
        let position = unwinding
            .iter()
            .rposition(|panic| panic.message == message)?;
        Some(unwinding.remove(position))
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

/// Notes a panic, and tells whether this thread is watched.
fn remember(info: &PanicHookInfo<'_>) -> bool {
    let mut fatal = None;
    let watched = WATCH.try_with(|watch| {
        let mut watch = watch.borrow_mut();
        // Each of loom's threads ends with a panic that has no text.
        if let (Some(watch), Some(message), Some(place)) =
            (watch.as_mut(), text(info.payload()), info.location())
        {
            watch.unwinding.push(Panic {
                message: message.to_owned(),
                file: place.file().to_owned(),
                line: place.line(),
            });
            // std raises these just before it aborts.
            if matches!(
                message,
                "panic in a destructor during cleanup" | "panic in a function that cannot unwind"
            ) {
                fatal = Some(watch.unwinding[0].classify());
            }
        }
        watch.is_some()
    });
    let Some(crash) = fatal else {
        return watched.unwrap_or(false);
    };
    eprintln!("the library panicked again while it unwound from: {crash:?}");
    false
}

impl Panic {
    fn classify(&self) -> Crash {
        let Self {
            message,
            file,
            line,
        } = self;
        let from_loom = file
            .split(['/', '\\'])
            .any(|folder| folder == "loom" || folder.starts_with("loom-"));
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
        } else {
            Crash::Panic(format!("{message} (at {file}:{line})"))
        }
    }
}
