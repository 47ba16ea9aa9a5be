//! The macros of [SyncPetri](https://docs.rs/syncpetri). Use them through that crate.

mod net;

use proc_macro::TokenStream;

/// Describes an API as a colored Petri net.
///
/// Each `net` becomes a module with a type for each color and an outcome enum for each operation.
/// A mistake in a net, or in one of its scenarios, is a compile error. The manual's page on the net
/// language has the whole grammar.
#[proc_macro]
pub fn petri_net(input: TokenStream) -> TokenStream {
    net::expand(input.into()).into()
}
