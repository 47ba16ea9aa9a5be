//! The names of the program's functions, from its own file.

use std::ffi::CStr;
use std::ops::Range;
use std::{fs, io, ptr};

use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};

use super::program;

const SYMBOL_TABLE: u32 = 2;

/// The addresses of each function that has `part` in its name.
pub fn functions_named(part: &str) -> io::Result<Vec<Range<usize>>> {
    let file = fs::read("/proc/self/exe")?;
    let found = find(&file, part.as_bytes());
    found.ok_or_else(|| io::Error::other("the program has no table of symbols"))
}

fn find(file: &[u8], part: &[u8]) -> Option<Vec<Range<usize>>> {
    let header: Elf64_Ehdr = record(file, 0)?;
    let sections = file.get(header.e_shoff as usize..)?;
    let mut all = (0..header.e_shnum.into()).map_while(|at| record::<Elf64_Shdr>(sections, at));
    let table = all.find(|section| section.sh_type == SYMBOL_TABLE)?;
    let contents = |section: Elf64_Shdr| {
        file.get(section.sh_offset as usize..)?
            .get(..section.sh_size as usize)
    };
    let names = contents(record(sections, table.sh_link as usize)?)?;
    let symbols = contents(table)?;
    let bias = program::load_bias();
    let addresses = |symbol: Elf64_Sym| {
        let name = CStr::from_bytes_until_nul(names.get(symbol.st_name as usize..)?).ok()?;
        let start = bias + symbol.st_value as usize;
        let is_named = name
            .to_bytes()
            .windows(part.len())
            .any(|window| window == part);
        is_named.then(|| start..start + symbol.st_size as usize)
    };
    Some(
        (0..)
            .map_while(|at| record(symbols, at))
            .filter_map(addresses)
            .collect(),
    )
}

/// One of ELF's records, for which any bytes are valid, from an array of them.
fn record<T>(array: &[u8], position: usize) -> Option<T> {
    let bytes = array
        .get(position * size_of::<T>()..)?
        .get(..size_of::<T>())?;
    // SAFETY: these are as many bytes as it has.
    Some(unsafe { ptr::read_unaligned(bytes.as_ptr().cast()) })
}
