//! The channel with switchable faults.

use std::path::Path;

use anyhow::{Result, bail, ensure};

use super::target::Target;
use crate::hunt::Built;
use crate::{files, workspace};

pub const CRATE: &str = "examples/seeded-channel";

/// The variable that names the fault to switch on.
pub const FAULT: &str = "SEEDED_FAULT";

/// How each condition starts under which the channel is built on loom.
const ON_LOOM: &str = "any(test, ";

/// Makes the copy in `folder` use std's primitives in its tests too.
pub fn put_on_std(folder: &Path) -> Result<()> {
    let file = folder.join("src/sync.rs");
    let source = files::read(&file)?;
    ensure!(source.contains(ON_LOOM), "the channel has no `{ON_LOOM}`");
    files::write(&file, source.replace(ON_LOOM, "any("))
}

pub fn target<'a>(built: &'a Built, fault: &str) -> Target<'a> {
    let switch = (FAULT, fault.to_owned());
    Target { built, switch }
}

/// The faults with these names, or all if there are none.
pub fn chosen_faults(names: &[String]) -> Result<Vec<String>> {
    let mut faults = faults()?;
    if let Some(unknown) = names.iter().find(|name| !faults.contains(name)) {
        let known = faults.join(", ");
        bail!("there is no fault `{unknown}`; they are {known}");
    }
    faults.retain(|fault| names.is_empty() || names.contains(fault));
    Ok(faults)
}

pub fn faults() -> Result<Vec<String>> {
    let file = workspace::root().join(CRATE).join("src/fault.rs");
    for item in syn::parse_file(&files::read(&file)?)?.items {
        if let syn::Item::Enum(faults) = item {
            return Ok(faults
                .variants
                .iter()
                .map(|fault| fault.ident.to_string())
                .collect());
        }
    }
    bail!("{} lists no faults", file.display())
}
