//! Embeds the source of the harness, which `cargo syncpetri test` builds with the user's toolchain.
//!
//! An installed command cannot count on its checkout, or on cargo's copy of a package, to stay.

use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs, io};

/// The harness, and those of our packages that it depends on.
const PACKAGES: [&str; 9] = [
    "syncpetri-driver",
    "syncpetri-harness",
    "syncpetri-instances",
    "syncpetri-instrument",
    "syncpetri-json",
    "syncpetri-machine",
    "syncpetri-protocol",
    "syncpetri-sys",
    "syncpetri-worker",
];

fn main() -> io::Result<()> {
    let variable = |name| PathBuf::from(env::var_os(name).expect("cargo sets it"));
    let harness = variable("DEP_SYNCPETRI_HARNESS_FOLDER");
    let mut list = String::new();
    for package in PACKAGES {
        // They come from one source, so they lie side by side: in a checkout, or as a registry's packages.
        let names = [
            format!("{package}-{}", env!("CARGO_PKG_VERSION")),
            package.to_owned(),
        ];
        let mut folders = names.iter().map(|name| harness.with_file_name(name));
        let folder = folders.find(|folder| folder.is_dir()).ok_or_else(|| {
            io::Error::other(format!(
                "the source of {package} is not beside {}",
                harness.display()
            ))
        })?;
        for part in ["Cargo.toml", "build.rs", "shim", "src"] {
            let path = folder.join(part);
            if path.exists() {
                println!("cargo::rerun-if-changed={}", path.display());
                embed(&mut list, &path, &format!("{package}/{part}"))?;
            }
        }
    }
    // In a checkout, the packages inherit from it.
    if fs::read_to_string(harness.join("Cargo.toml"))?.contains("version.workspace") {
        embed(
            &mut list,
            &harness.with_file_name("Cargo.toml"),
            "Cargo.toml",
        )?;
    }
    fs::write(variable("OUT_DIR").join("harness.rs"), format!("&[{list}]"))
}

/// Lists the file at `path`, or each file below it, under `name`.
fn embed(list: &mut String, path: &Path, name: &str) -> io::Result<()> {
    if path.is_file() {
        return writeln!(list, "({name:?}, include_str!({path:?})),").map_err(io::Error::other);
    }
    let files = fs::read_dir(path)?.map(|file| Ok(file?.file_name()));
    let mut files = files.collect::<io::Result<Vec<_>>>()?;
    files.sort();
    for file in files {
        let inner = path.join(&file);
        // An editor may have left other files.
        if inner.is_dir()
            || inner.is_file() && inner.extension().is_some_and(|extension| extension == "rs")
        {
            embed(list, &inner, &format!("{name}/{}", file.display()))?;
        }
    }
    Ok(())
}
