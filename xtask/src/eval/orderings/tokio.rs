//! A sample of the orderings in `tokio::sync`, each judged by the suites that run its file.

use std::collections::BTreeSet;

use anyhow::Result;
use syncpetri_suite::EngineName;

use super::switch::make_switchable;
use super::{Options, describe, ensure_clean, first_finding};
use crate::eval::mutants::suites_of;
use crate::hunt::{Library, Method, Suite};
use crate::{files, workspace};

pub fn study(options: &Options) -> Result<()> {
    // The edits are made aside, so that a second run changes no file that cargo watches.
    let draft = tempfile::tempdir()?;
    files::mirror(&workspace::tokio_source()?, draft.path())?;
    let mut sites = make_switchable(draft.path(), "sync")?;
    let folder = workspace::scratch().join("orderings/tokio");
    files::mirror(draft.path(), &folder)?;
    let tokio = Library::tokio_in(folder);
    let suites = Suite::build_all(&tokio, Some(EngineName::Preempt), Method::Whole)?;

    let all = sites.len();
    fastrand::Rng::with_seed(options.seed).shuffle(&mut sites);
    let sample = Vec::from_iter(sites.iter().skip(options.skip).take(options.sample));
    println!("| ordering of tokio | exploration on `preempt` |\n|---|---|");
    let mut known_clean = BTreeSet::new();
    let mut caught = 0;
    for site in &sample {
        let names = suites_of(&site.file);
        let own = Vec::from_iter(names.iter().map(|name| &suites[*name]));
        let result = first_finding(&own, Some(site))?;
        if result.0.is_some() {
            for name in names.iter().filter(|name| known_clean.insert(**name)) {
                ensure_clean(&suites[*name])?;
            }
            caught += 1;
        }
        println!("| {} | {} |", site.label, describe(&result));
    }
    println!("\ncaught {caught} of {}, drawn from {all}", sample.len());
    Ok(())
}
