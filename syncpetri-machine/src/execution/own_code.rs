//! Finds the place in the user's own code from which a thread has come to an operation.
//!
//! In a test on a large runtime, nearly all operations are the runtime's. The user's bugs lie between
//! the few calls that their own code makes, so a search [stalls threads there](crate::search).

use std::ops::Range;

use syncpetri_sys::symbol_table::SymbolTable;
use syncpetri_sys::{Caller, frames};

use crate::choice::CallSite;

/// The functions of the crates under test, in the order of their addresses.
#[derive(Default)]
pub(super) struct OwnCode(Vec<Range<usize>>);

impl OwnCode {
    pub(super) fn of(symbols: &SymbolTable, crates: &[String]) -> Self {
        let is_own = |symbol| crate_of(symbol).is_some_and(|of| crates.iter().any(|own| own == of));
        let own = symbols.functions().filter(|(_, symbol)| is_own(symbol));
        let mut functions: Vec<Range<usize>> = own.map(|(code, _)| code).collect();
        functions.sort_unstable_by_key(|code| code.start);
        Self(functions)
    }

    /// The innermost of the calls that have led to `call` and that are made by own code.
    pub(super) fn call_site(&self, call: Caller, stack: &Range<usize>) -> Option<CallSite> {
        // Code without frame pointers can leave a chain that leads in a circle.
        let outer = |inner: &Caller| {
            frames::parent(*inner, stack).filter(|outer| outer.frame > inner.frame)
        };
        let mut calls = std::iter::successors(Some(call), outer);
        calls
            .find(|call| self.contains(call.code))
            .map(|call| CallSite(call.code))
    }

    fn contains(&self, address: usize) -> bool {
        let after = self.0.partition_point(|code| code.start <= address);
        after > 0 && address < self.0[after - 1].end
    }
}

/// The crate that defines a function, by its symbol in either of Rust's manglings.
fn crate_of(symbol: &str) -> Option<&str> {
    if let Some(path) = symbol.strip_prefix("_ZN") {
        let first = identifier(path)?;
        // A method of a trait starts with `<a::Type as b::Trait>`, with `..` for `::`.
        let of_type = first.strip_prefix("_$LT$");
        return of_type.map_or(Some(first), |of_type| of_type.split("..").next());
    }
    let (_, root) = symbol.strip_prefix("_R")?.split_once("Cs")?;
    let (_hash, name) = root.split_once('_')?;
    identifier(name)
}

/// The name that `text` starts with, after its length.
fn identifier(text: &str) -> Option<&str> {
    let (length, rest) = text.split_at(text.find(|c: char| !c.is_ascii_digit())?);
    rest.get(..length.parse().ok()?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_function_belongs_to_its_crate_and_not_to_that_of_its_arguments() {
        for (symbol, expected) in [
            ("_ZN4pool5drain17h0123456789abcdefE", Some("pool")),
            (
                "_ZN53_$LT$pool..Lease$u20$as$u20$core..ops..drop..Drop$GT$4drop17h0123456789abcdefE",
                Some("pool"),
            ),
            (
                "_ZN4core3ptr32drop_in_place$LT$pool..Lease$GT$17h0123456789abcdefE",
                Some("core"),
            ),
            ("_RNCNvCs1aB_7my_pool5drain0B3_", Some("my_pool")),
            (
                "_RINvNtCs9z_4core3ptr13drop_in_placeNtCs1aB_4pool5LeaseE",
                Some("core"),
            ),
            ("memcpy", None),
        ] {
            assert_eq!(crate_of(symbol), expected, "{symbol}");
        }
    }
}
