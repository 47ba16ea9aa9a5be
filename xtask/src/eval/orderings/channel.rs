//! The seeded channel: on std's primitives for `preempt`, and on loom's for a plain loom test.

use std::path::Path;

use anyhow::{Result, ensure};

use super::switch::{Site, make_switchable};
use super::{describe, ensure_clean, first_finding};
use crate::eval::seeded;
use crate::files;
use crate::hunt::Built;

/// Two senders and the receiver, with three messages through two slots. The receiver has the last
/// thread, since loom catches nothing if it runs first.
const PLAIN_LOOM: &str = r#"
#[test]
fn plain_loom() {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(|| {
        let (tx, mut rx) = crate::channel(2, crate::Faults::default());
        let tx2 = tx.clone();
        loom::thread::spawn(move || (0..2).for_each(|message| _ = tx.try_send(message)));
        loom::thread::spawn(move || _ = tx2.try_send(2));
        loom::thread::spawn(move || (0..2).for_each(|_| _ = rx.try_recv()));
    });
}
"#;

pub fn study() -> Result<()> {
    let by_loom = caught_by_plain_loom()?;
    let (built, sites) = build(seeded::put_on_std)?;
    ensure_clean(&built)?;
    println!(
        "| ordering of the seeded channel | plain loom | exploration, unported |\n|---|---|---|"
    );
    let mut caught = 0;
    let mut missed = 0;
    for (site, by_loom) in sites.iter().zip(&by_loom) {
        let ours = first_finding(&[&built], Some(site))?;
        let theirs = if *by_loom { "caught" } else { "not caught" };
        println!("| {} | {theirs} | {} |", site.label, describe(&ours));
        caught += usize::from(ours.0.is_some());
        missed += usize::from(ours.0.is_none() && *by_loom);
    }
    println!("\ncaught {caught} of {}\n", sites.len());
    ensure!(
        missed == 0,
        "plain loom catches {missed} that exploration misses"
    );
    Ok(())
}

fn caught_by_plain_loom() -> Result<Vec<bool>> {
    let (built, sites) = build(|folder| {
        let file = folder.join("src/lib.rs");
        files::write(&file, files::read(&file)? + PLAIN_LOOM)
    })?;
    let fails = |site: Option<&Site>| -> Result<bool> {
        let mut command = built.command();
        command.args(["--exact", "plain_loom"]);
        Ok(!command
            .envs(site.map(Site::switch))
            .output()?
            .status
            .success())
    };
    ensure!(!fails(None)?, "plain loom fails with nothing weakened");
    sites.iter().map(|site| fails(Some(site))).collect()
}

fn build(edit: impl FnOnce(&Path) -> Result<()>) -> Result<(Built, Vec<Site>)> {
    let mut sites = Vec::new();
    let built = Built::of_library(seeded::CRATE, |folder| {
        sites = make_switchable(folder, "")?;
        edit(folder)
    })?;
    Ok((built, sites))
}
