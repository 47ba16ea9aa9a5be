//! How the build and the tests of a crate grow with its net.

use std::path::PathBuf;
use std::process::Command;

use anyhow::{Context, Result};
use syncpetri_suite::env;
use tempfile::TempDir;

use super::usage::Usage;
use super::{Figures, ROUNDS};
use crate::cargo::{self, Attempt};
use crate::spread::Spread;
use crate::{files, workspace};

/// The counters in the smaller of the made-up nets. Each has a place, an invariant and three operations.
const COUNTERS: usize = 5;

/// A new crate, with a target folder of its own.
struct UserCrate(TempDir);

pub fn measure() -> Result<Figures> {
    let user = UserCrate::new()?;
    let mut figures = Figures::new();
    figures.insert("build_cost_with_stock_nets".to_owned(), user.stock_nets()?);

    let mut largest: f64 = 0.0;
    let nets = workspace::root().join("syncpetri/src/nets");
    for file in files::read_tree(&nets)?.keys() {
        let path = nets.join(file);
        let Some(net) = first_net(&files::read(&path)?) else {
            continue;
        };
        let source = format!("use syncpetri::{{nets::*, petri_net}}; #[path = {path:?}] mod net;");
        largest = largest.max(user.expansion(&source, &format!("net::{net}"))?.0);
    }
    figures.insert("expand_ms_largest_net".to_owned(), largest);

    for factor in [1, 10] {
        let (milliseconds, check) = user.expansion(&counters(factor * COUNTERS), "counters")?;
        figures.insert(format!("net_{factor}x_expand_ms"), milliseconds);
        figures.extend(check.figures(&format!("net_{factor}x_check")));
        let mut test = Command::new(user.test_binary()?);
        test.arg("explore_1").env(env::ENGINE, "steps");
        // The first run builds the twin.
        Usage::of(test.env(env::BUDGET, "400"))?;
        test.env(env::BUDGET, "1x");
        figures.extend(Usage::of(&mut test)?.figures(&format!("net_{factor}x_test")));
    }
    Ok(figures)
}

/// The name of the first public net that a file defines.
fn first_net(source: &str) -> Option<String> {
    let mut lines = source.lines();
    let rest = lines.find_map(|line| line.trim_start().strip_prefix("pub net "))?;
    rest.split([' ', '<']).next().map(str::to_owned)
}

/// A net of independent counters, with a suite that holds its own library.
fn counters(count: usize) -> String {
    let each =
        |text: &str| String::from_iter((0..count).map(|n| text.replace('#', &n.to_string())));
    let members = each(
        "place Held#; invariant bounded#: Held# <= 2; probe held#(&Bank) = Held#;
         op raise#(&Bank) { Raised { when Held# < 2; put Held#; } Full { otherwise; } }
         op lower#(&Bank) { Lowered { take Held#; } Empty { otherwise; } }",
    );
    let steps = each(
        "fn held#(bank: &Bank) -> usize { bank[#].load(SeqCst) }
         fn raise#(bank: &Bank) -> Raise# { let old = bank[#].fetch_update(SeqCst, SeqCst, |n| (n < 2).then_some(n + 1));
             if old.is_ok() { Raise#::Raised } else { Raise#::Full } }
         fn lower#(bank: &Bank) -> Lower# { let old = bank[#].fetch_update(SeqCst, SeqCst, |n| n.checked_sub(1));
             if old.is_ok() { Lower#::Lowered } else { Lower#::Empty } }",
    );
    format!(
        "syncpetri::petri_net! {{ net counters {{ handle Bank = 1; {members} }} }}
         #[syncpetri::scenarios(model = counters)]
         mod suite {{
             use std::sync::atomic::{{AtomicUsize, Ordering::SeqCst}};
             type Bank = [AtomicUsize; {count}];
             fn new() -> Bank {{ std::array::from_fn(|_| AtomicUsize::new(0)) }}
             {steps}
         }}"
    )
}

impl UserCrate {
    fn new() -> Result<Self> {
        let user = Self(TempDir::new()?);
        let path = |name: &str| workspace::root().join(name).display().to_string();
        let syncpetri = path("syncpetri");
        let clock = path("xtask/clock");
        let manifest = toml::toml! {
            [workspace]
            [package]
            name = "user"
            edition = "2024"
            [dependencies]
            clock = { path = clock }
            syncpetri = { path = syncpetri }
        };
        files::write(&user.0.path().join("Cargo.toml"), manifest.to_string())?;
        let pins = files::read(&workspace::root().join("Cargo.lock"))?;
        files::write(&user.0.path().join("Cargo.lock"), pins)?;
        Ok(user)
    }

    fn write(&self, source: &str) -> Result<()> {
        let file = self.0.path().join("src/lib.rs");
        // cargo must see a change even if the text is the same.
        files::remove(&file)?;
        files::write(&file, source)
    }

    fn cargo(&self, arguments: &[&str]) -> Command {
        let mut cargo = cargo::command();
        cargo.current_dir(&self.0).args(arguments);
        cargo.env_remove("CARGO_TARGET_DIR");
        cargo
    }

    /// A cold build, over one without the crate `syncpetri`, which is little but the stock nets.
    fn stock_nets(&self) -> Result<f64> {
        self.write("")?;
        let cold = Usage::of(&mut self.cargo(&["build"]))?.cpu_seconds;
        Usage::of(&mut self.cargo(&["clean", "--package=syncpetri"]))?;
        let nets = Usage::of(&mut self.cargo(&["build"]))?.cpu_seconds;
        Ok(cold / (cold - nets))
    }

    fn test_binary(&self) -> Result<PathBuf> {
        let mut cargo = self.cargo(&["test", "--no-run", "--message-format=json"]);
        Attempt::of(&mut cargo)?.into_binary()
    }

    /// The milliseconds that rustc takes to expand `source` up to its `net`, and what the last `cargo check` of it cost.
    fn expansion(&self, source: &str, net: &str) -> Result<(f64, Usage)> {
        // rustc puts off a net that extends another, so the last mark goes through that net's own macro.
        let end = "macro_rules! end { ($source:literal) => { clock::mark!(end); }; }";
        let timed = format!(
            "mod first {{ clock::mark!(start); }} {source}
             mod last {{ {end} crate::{net}::__net! {{ [end] }} }}"
        );
        let check = || -> Result<(f64, Usage)> {
            self.write(&timed)?;
            let usage = Usage::of(self.cargo(&["check"]).env("CARGO_INCREMENTAL", "0"))?;
            let mut lines = usage.output.lines();
            let end = lines.find_map(|line| line.strip_prefix("mark: end "));
            Ok((end.with_context(|| usage.output.clone())?.parse()?, usage))
        };
        let mut checks = (0..ROUNDS).map(|_| check()).collect::<Result<Vec<_>>>()?;
        let median = Spread::of(checks.iter().map(|(milliseconds, _)| *milliseconds)).median;
        Ok((median, checks.swap_remove(ROUNDS - 1).1))
    }
}
