//! rustc expands macros in the order of the source, so two marks time all that lies between them.

use std::sync::LazyLock;
use std::time::Instant;

use proc_macro::TokenStream;

/// Prints its label and the milliseconds since the first mark, and expands to nothing.
#[proc_macro]
pub fn mark(label: TokenStream) -> TokenStream {
    static FIRST: LazyLock<Instant> = LazyLock::new(Instant::now);
    println!("mark: {label} {}", FIRST.elapsed().as_secs_f64() * 1e3);
    TokenStream::new()
}
