//! The code by which a run finds out whether the user's crate is instrumented.

use proc_macro2::TokenStream;
use quote::quote;

/// A closure with a plain access, an atomic one, and last a load of std's count of panics.
pub fn closure() -> TokenStream {
    quote!(|| {
        let flag = ::core::sync::atomic::AtomicBool::new(false);
        ::core::hint::black_box(&flag).store(true, ::core::sync::atomic::Ordering::SeqCst);
        ::core::hint::black_box(::std::thread::panicking());
    })
}
