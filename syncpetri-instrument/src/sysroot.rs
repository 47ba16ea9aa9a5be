//! A sysroot whose core, alloc and std call the hooks.
//!
//! Parts of those are compiled already. Left so, every contended lock would look like a data race,
//! and `format!` could read a freed string. But their objects hold their own bitcode, for LTO. The
//! toolchain's `rust-lld` compiles that again with the `tsan` pass, and the rest is links.

use std::ops::Range;
use std::path::Path;
use std::process::Command;
use std::{fs, io};

use crate::Target;
use crate::cache::Sharing;
use crate::passes::string_function_renames;

/// The libraries that are compiled again. An unoptimised test takes instances of std's generics, such
/// as the comparison of two strings, from any that has them: the test harness, and those for backtraces.
const INSTRUMENTED: [&str; 9] = [
    "libcore-",
    "liballoc-",
    "libstd-",
    "libtest-",
    "libaddr2line-",
    "libgimli-",
    "libminiz_oxide-",
    "libobject-",
    "librustc_demangle-",
];
const LINKER_FLAGS: [&str; 7] = [
    "-flavor",
    "gnu",
    "-r",
    "--lto-newpm-passes=forceattrs,function(tsan),rewrite-symbols",
    "--mllvm=-force-attribute=sanitize_thread",
    "--mllvm=-tsan-instrument-func-entry-exit=0",
    // The bitcode is optimised already. Better machine code would take three times as long.
    "--lto-CGO0",
];

const ARCHIVE_MAGIC: &[u8] = b"!<arch>\n";
const MEMBER_HEADER: usize = 60;
/// Where a member's header has its size, in decimal.
const MEMBER_SIZE: Range<usize> = 48..58;

/// Makes a sysroot in `folder` from the target's real `libraries`, with the `programs` that the toolchain has for the host.
///
/// With a toolchain that does not allow this, its std is the real one. The engine then finds that
/// out, and says what it cannot check. The cause may pass, so other projects do not get such a sysroot.
pub(crate) fn build(
    target: Target,
    libraries: &Path,
    programs: &Path,
    folder: &Path,
) -> io::Result<Sharing> {
    let own = folder.join("lib/rustlib").join(target.triple());
    fs::create_dir_all(own.join("lib"))?;
    link(programs, &own.join("bin"))?;
    let mut sharing = Sharing::Shared;
    for file in fs::read_dir(libraries)? {
        let name = file?.file_name();
        let from = libraries.join(&name);
        let to = own.join("lib").join(&name);
        let name = name.to_string_lossy();
        let is_std = INSTRUMENTED.iter().any(|prefix| name.starts_with(prefix));
        if !is_std || !name.ends_with(".rlib") {
            link(&from, &to)?;
        } else if let Some(archive) = instrument(&from, &programs.join("rust-lld"), folder) {
            fs::write(to, archive)?;
        } else {
            link(&from, &to)?;
            sharing = Sharing::Private;
        }
    }
    Ok(sharing)
}

pub(crate) fn link(from: &Path, to: &Path) -> io::Result<()> {
    #[cfg(unix)]
    return std::os::unix::fs::symlink(from, to);
    #[cfg(not(unix))]
    return fs::hard_link(from, to);
}

/// The archive, with each object that has bitcode compiled again.
fn instrument(archive: &Path, linker: &Path, scratch: &Path) -> Option<Vec<u8>> {
    let archive = fs::read(archive).ok()?;
    let mut rest = archive.strip_prefix(ARCHIVE_MAGIC)?;
    let mut result = ARCHIVE_MAGIC.to_vec();
    let mut index = None;
    let mut moves = Vec::new();
    while let Some((header, after)) = rest.split_at_checked(MEMBER_HEADER) {
        let size: usize = str::from_utf8(&header[MEMBER_SIZE])
            .ok()?
            .trim()
            .parse()
            .ok()?;
        let member = after.get(..size)?;
        let compiled = match section(member, ".llvmbc") {
            Some(bitcode) => Some(compile(bitcode, linker, scratch)?),
            None => None,
        };
        let member = compiled.as_deref().unwrap_or(member);
        moves.push([archive.len() - rest.len(), result.len()].map(|at| (at as u32).to_be_bytes()));
        result.extend(&header[..MEMBER_SIZE.start]);
        result.extend(format!("{:<10}`\n", member.len()).bytes());
        if header.starts_with(b"/ ") {
            index = Some(result.len());
        }
        result.extend(member);
        result.resize(result.len().next_multiple_of(2), b'\n');
        rest = after.get(size.next_multiple_of(2)..).unwrap_or_default();
    }
    // The index starts with a count, and for each symbol the offset of its member.
    let (count, offsets) = result.get_mut(index?..)?.split_first_chunk_mut()?;
    let offsets = offsets.chunks_exact_mut(4);
    for offset in offsets.take(u32::from_be_bytes(*count) as usize) {
        let [_, new] = moves.iter().find(|[old, _]| old == offset)?;
        offset.copy_from_slice(new);
    }
    Some(result)
}

/// The contents of a section of a 64-bit, little-endian ELF object.
fn section<'a>(object: &'a [u8], name: &str) -> Option<&'a [u8]> {
    object.strip_prefix(b"\x7fELF\x02\x01")?;
    let number = |at: usize, bytes: usize| {
        let bytes = object.get(at..at + bytes)?.iter().rev();
        Some(bytes.fold(0, |number, byte| number << 8 | usize::from(*byte)))
    };
    let table = number(0x28, 8)?;
    let entry = number(0x3a, 2)?;
    let contents = |position: usize| {
        let header = table + position * entry;
        (object.get(number(header + 0x18, 8)?..)?).get(..number(header + 0x20, 8)?)
    };
    let names = contents(number(0x3e, 2)?)?;
    let is_named = |position: &usize| {
        let start = number(table + position * entry, 4);
        let own = start.and_then(|start| names.get(start..)?.split(|byte| *byte == 0).next());
        own == Some(name.as_bytes())
    };
    contents((0..number(0x3c, 2)?).find(is_named)?)
}

fn compile(bitcode: &[u8], linker: &Path, scratch: &Path) -> Option<Vec<u8>> {
    let files = ["std.bc", "renames.yaml", "std.o"].map(|name| scratch.join(name));
    let [input, renames, output] = &files;
    fs::write(input, bitcode).ok()?;
    fs::write(renames, string_function_renames()).ok()?;
    let mut lld = Command::new(linker);
    lld.args(LINKER_FLAGS)
        .arg("--mllvm=-rewrite-map-file=renames.yaml")
        .args([input, Path::new("-o"), output])
        .current_dir(scratch);
    let has_worked = lld.output().is_ok_and(|result| result.status.success());
    let object = fs::read(output).ok().filter(|_| has_worked);
    let _ = files.map(fs::remove_file);
    object
}
