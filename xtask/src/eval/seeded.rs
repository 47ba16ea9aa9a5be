//! The channel with switchable faults.

use anyhow::{Result, bail};

use super::target::Target;
use crate::hunt::Built;
use crate::{files, workspace};

pub const CRATE: &str = "examples/seeded-channel";

/// The variable that names the fault to switch on.
pub const FAULT: &str = "SEEDED_FAULT";

pub fn target<'a>(built: &'a Built, fault: &str) -> Target<'a> {
    let switch = (FAULT, fault.to_owned());
    Target { built, switch }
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
