//! The lengths of x86-64 instructions, which is all that it takes to find where each starts.

/// Whether an instruction starts at `offset`, in code that starts with one.
pub(super) fn starts_at(code: &[u8], offset: usize) -> bool {
    let mut position = 0;
    while position < offset {
        match code.get(position..).and_then(length) {
            Some(length) => position += length,
            None => return false,
        }
    }
    position == offset
}

/// The length of the first instruction. None if the code ends before that can be told.
pub(super) fn length(code: &[u8]) -> Option<usize> {
    let is_prefix = |byte: &u8| matches!(byte, 0x26 | 0x2e | 0x36 | 0x3e | 0x40..=0x4f | 0x64..=0x67 | 0xf0 | 0xf2 | 0xf3);
    let (prefixes, rest) = code.split_at(code.iter().position(|byte| !is_prefix(byte))?);
    // The number of the opcode's table, and how many bytes name that table.
    let (table, escape) = match *rest {
        [0x0f, 0x38, ..] => (2, 2),
        [0x0f, 0x3a, ..] => (3, 2),
        [0x0f, ..] => (1, 1),
        [0xc5, ..] => (1, 2),
        [0xc4, vex, ..] => (vex & 0x1f, 3),
        [0x62, evex, ..] => (evex & 7, 4),
        _ => (0, 0),
    };
    let (&opcode, operands) = rest.get(escape..)?.split_first()?;
    let (has_operand, immediate) = match table {
        0 => (
            has_operand(opcode),
            immediate(opcode, prefixes, operands.first()),
        ),
        1 => (
            !matches!(opcode, 0x05..=0x0b | 0x0e | 0x30..=0x37 | 0x77 | 0x80..=0x8f | 0xa0..=0xa2 | 0xa8..=0xaa | 0xc8..=0xcf),
            match opcode {
                0x80..=0x8f => 4,
                0x70..=0x73 | 0xa4 | 0xac | 0xba | 0xc2 | 0xc4..=0xc6 => 1,
                _ => 0,
            },
        ),
        _ => (true, usize::from(table == 3)),
    };
    let operand = if has_operand {
        operand_length(operands)?
    } else {
        0
    };
    Some(prefixes.len() + escape + 1 + operand + immediate)
}

/// Whether a ModRM byte follows this opcode of the first table.
fn has_operand(opcode: u8) -> bool {
    match opcode {
        0x00..=0x3f => opcode & 7 < 4,
        _ => {
            matches!(opcode, 0x63 | 0x69 | 0x6b | 0x80..=0x8f | 0xc0 | 0xc1 | 0xc6 | 0xc7 | 0xd0..=0xd3 | 0xd8..=0xdf | 0xf6 | 0xf7 | 0xfe | 0xff)
        }
    }
}

/// The bytes of the constant that ends an instruction of the first table.
fn immediate(opcode: u8, prefixes: &[u8], modrm: Option<&u8>) -> usize {
    let is_wide = matches!(prefixes.last(), Some(0x48..=0x4f));
    let word = if prefixes.contains(&0x66) && !is_wide {
        2
    } else {
        4
    };
    let is_test = modrm.is_some_and(|modrm| modrm >> 3 & 7 < 2);
    match opcode {
        0x00..=0x3f if opcode & 7 == 4 => 1,
        0x00..=0x3f if opcode & 7 == 5 => word,
        0x6a
        | 0x6b
        | 0x70..=0x80
        | 0x83
        | 0xa8
        | 0xb0..=0xb7
        | 0xc0
        | 0xc1
        | 0xc6
        | 0xcd
        | 0xe0..=0xe7
        | 0xeb => 1,
        0xf6 if is_test => 1,
        0xf7 if is_test => word,
        0xb8..=0xbf if is_wide => 8,
        0x68 | 0x69 | 0x81 | 0xa9 | 0xb8..=0xbf | 0xc7 => word,
        0xa0..=0xa3 if !prefixes.contains(&0x67) => 8,
        0xa0..=0xa3 | 0xe8 | 0xe9 => 4,
        0xc2 | 0xca => 2,
        0xc8 => 3,
        _ => 0,
    }
}

/// The bytes of a ModRM byte, with the SIB byte and the displacement that it calls for.
fn operand_length(operand: &[u8]) -> Option<usize> {
    let (mode, register) = (operand.first()? >> 6, operand.first()? & 7);
    let has_sib = mode != 3 && register == 4;
    let base = if has_sib {
        operand.get(1)? & 7
    } else {
        register
    };
    let displacement = match mode {
        0 if base == 5 => 4,
        1 => 1,
        2 => 4,
        _ => 0,
    };
    Some(1 + usize::from(has_sib) + displacement)
}

#[cfg(test)]
mod tests {
    use std::process::Command;

    use super::*;

    /// The C library has every sort of instruction, up to AVX-512.
    #[test]
    fn lengths_are_those_that_objdump_finds() {
        let maps = std::fs::read_to_string("/proc/self/maps").unwrap();
        let library = maps
            .split_whitespace()
            .find(|word| word.contains("/libc.so"))
            .unwrap();
        let listing = Command::new("objdump")
            .args(["-d", "-j", ".text", "--insn-width=15", library])
            .output()
            .unwrap();
        let mut count = 0;
        for line in String::from_utf8_lossy(&listing.stdout).lines() {
            let [_, bytes, _] = line.split('\t').collect::<Vec<_>>()[..] else {
                continue;
            };
            let code: Vec<u8> = bytes
                .split_whitespace()
                .map(|hex| u8::from_str_radix(hex, 16).unwrap())
                .collect();
            // objdump joins a wait for the x87 unit to the instruction after it.
            if code[0] != 0x9b {
                assert_eq!(length(&code), Some(code.len()), "{line}");
                count += 1;
            }
        }
        assert!(count > 100_000);
    }
}
