//! Reads a program's line tables.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use gimli::{Dwarf, EndianSlice, LittleEndian, SectionId};
use object::{Object, ObjectSection};

/// The source file and line of each instruction that starts a line, by its address.
pub(super) fn lines(
    program: &[u8],
    is_wanted: impl Fn(&Path) -> bool,
) -> Result<BTreeMap<u32, (PathBuf, usize)>> {
    let object = object::File::parse(program)?;
    let text = object.section_by_name(".text").context("it has no code")?;
    // When the linker drops a function, its rows stay in the line table, with addresses that start
    // at 0. So a sequence of rows counts only if it starts inside `.text`.
    let code = text.address()..text.address() + text.size();
    let dwarf = Dwarf::load(|id: SectionId| {
        let bytes = object
            .section_by_name(id.name())
            .map(|section| section.data());
        let bytes = bytes.transpose()?.unwrap_or_default();
        anyhow::Ok(EndianSlice::new(bytes, LittleEndian))
    })?;
    let mut lines = BTreeMap::new();
    let mut headers = dwarf.units();
    while let Some(header) = headers.next()? {
        let unit = dwarf.unit(header)?;
        let Some(table) = unit.line_program.clone() else {
            continue;
        };
        let mut files = BTreeMap::new();
        let mut sequence_is_in_code = None;
        let mut rows = table.rows();
        while let Some((header, row)) = rows.next_row()? {
            let is_in_code = *sequence_is_in_code.get_or_insert(code.contains(&row.address()));
            sequence_is_in_code.take_if(|_| row.end_sequence());
            let (Some(line), Some(file)) = (row.line(), row.file(header)) else {
                continue;
            };
            if !is_in_code || row.end_sequence() {
                continue;
            }
            let wanted = files.entry(row.file_index()).or_insert_with(|| {
                let parts = file.directory(header).into_iter().chain([file.path_name()]);
                let parts = parts.filter_map(|part| dwarf.attr_string(&unit, part).ok());
                let parts = unit.comp_dir.into_iter().chain(parts);
                let path: PathBuf = parts
                    .map(|part| part.to_string_lossy().into_owned())
                    .collect();
                is_wanted(&path).then_some(path)
            });
            if let Some(path) = wanted {
                lines.insert(
                    row.address().try_into()?,
                    (path.clone(), line.get() as usize),
                );
            }
        }
    }
    Ok(lines)
}
