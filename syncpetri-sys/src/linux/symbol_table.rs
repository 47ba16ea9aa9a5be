//! The names of the program's functions, from its own file.

use std::ffi::CStr;
use std::fs::File;
use std::ops::Range;
use std::os::fd::AsRawFd;
use std::{io, ptr, slice};

use libc::{Elf64_Ehdr, Elf64_Shdr, Elf64_Sym};

use super::program;

const SYMBOL_TABLE: u32 = 2;
/// The type of a symbol, in the low half of its `st_info`.
const FUNCTION: u8 = 2;

/// The symbols of the running program.
pub struct SymbolTable {
    symbols: &'static [u8],
    names: &'static [u8],
    bias: usize,
}

impl SymbolTable {
    /// Maps the program's file, for good.
    pub fn open() -> io::Result<Self> {
        let file = File::open("/proc/self/exe")?;
        let length = file.metadata()?.len() as usize;
        let (access, flags) = (libc::PROT_READ, libc::MAP_PRIVATE);
        // SAFETY: a new mapping disturbs nothing. It is never unmapped, and Linux lets nobody write
        // to the file of a program that runs.
        let bytes = unsafe {
            let start = libc::mmap(ptr::null_mut(), length, access, flags, file.as_raw_fd(), 0);
            if start == libc::MAP_FAILED {
                return Err(io::Error::last_os_error());
            }
            slice::from_raw_parts(start.cast(), length)
        };
        Self::within(bytes).ok_or_else(|| io::Error::other("the program has no table of symbols"))
    }

    fn within(file: &'static [u8]) -> Option<Self> {
        let header: Elf64_Ehdr = record(file, 0)?;
        let sections = file.get(header.e_shoff as usize..)?;
        let mut all = (0..header.e_shnum.into()).map_while(|at| record::<Elf64_Shdr>(sections, at));
        let table = all.find(|section| section.sh_type == SYMBOL_TABLE)?;
        let contents = |section: Elf64_Shdr| {
            file.get(section.sh_offset as usize..)?
                .get(..section.sh_size as usize)
        };
        Some(Self {
            symbols: contents(table)?,
            names: contents(record(sections, table.sh_link as usize)?)?,
            bias: program::load_bias(),
        })
    }

    /// The mangled name of the function that this address is in. It reads the whole table.
    pub fn name_at(&self, address: usize) -> Option<&'static str> {
        let mut symbols = self.symbols();
        self.name(symbols.find(|symbol| self.code(symbol).contains(&address))?)
    }

    /// The code and the mangled name of each function.
    pub fn functions(&self) -> impl Iterator<Item = (Range<usize>, &'static str)> {
        let functions = self
            .symbols()
            .filter(|symbol| symbol.st_info & 0xf == FUNCTION);
        functions.filter_map(|symbol| Some((self.code(&symbol), self.name(symbol)?)))
    }

    fn symbols(&self) -> impl Iterator<Item = Elf64_Sym> {
        (0..).map_while(|at| record(self.symbols, at))
    }

    fn code(&self, symbol: &Elf64_Sym) -> Range<usize> {
        let start = self.bias.wrapping_add(symbol.st_value as usize);
        start..start.wrapping_add(symbol.st_size as usize)
    }

    fn name(&self, symbol: Elf64_Sym) -> Option<&'static str> {
        let name = CStr::from_bytes_until_nul(self.names.get(symbol.st_name as usize..)?);
        name.ok()?.to_str().ok()
    }
}

/// One of ELF's records, for which any bytes are valid, from an array of them.
fn record<T>(array: &[u8], position: usize) -> Option<T> {
    let bytes = array
        .get(position * size_of::<T>()..)?
        .get(..size_of::<T>())?;
    // SAFETY: these are as many bytes as it has.
    Some(unsafe { ptr::read_unaligned(bytes.as_ptr().cast()) })
}
