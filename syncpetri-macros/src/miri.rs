//! Each test starts worker processes, which Miri cannot.

use proc_macro2::TokenStream;
use quote::quote;

/// The attribute that leaves a test out under Miri. It may stand beside an `#[ignore]` of the user's.
pub fn ignore() -> TokenStream {
    quote!(#[cfg_attr(miri, allow(unused_attributes), ignore = "SyncPetri runs its tests in processes of their own")])
}
