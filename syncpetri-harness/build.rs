//! Tells the command's build script where this package is, so that it can embed the source.

fn main() {
    let folder = std::env::var("CARGO_MANIFEST_DIR").expect("cargo sets it");
    println!("cargo::rerun-if-changed=build.rs");
    println!("cargo::metadata=folder={folder}");
}
