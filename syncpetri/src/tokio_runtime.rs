//! tokio's runtime, for `runtime = tokio`. It is here since the twin instruments this crate.

#[cfg(feature = "tokio")]
struct Tokio(tokio::runtime::Runtime);

#[cfg(feature = "tokio")]
impl syncpetri_runtime::private::AsyncRuntime for Tokio {
    fn enter(&self, body: &mut dyn FnMut()) {
        let _context = self.0.enter();
        body();
    }
}

/// Two workers let the library's own tasks race with each other. It has I/O if any crate has turned on tokio's `net`.
#[cfg(feature = "tokio")]
pub fn start() -> Box<dyn syncpetri_runtime::private::AsyncRuntime> {
    let mut builder = tokio::runtime::Builder::new_multi_thread();
    let runtime = builder.worker_threads(2).enable_all().build();
    Box::new(Tokio(runtime.expect("tokio's runtime starts")))
}

#[cfg(feature = "tokio")]
#[doc(hidden)]
#[macro_export]
macro_rules! __tokio_runtime {
    () => {
        ::core::option::Option::Some($crate::__private::start_tokio)
    };
}

#[cfg(not(feature = "tokio"))]
#[doc(hidden)]
#[macro_export]
macro_rules! __tokio_runtime {
    () => {
        ::core::compile_error!(
            "this needs a feature: run `cargo add --dev syncpetri --features tokio`"
        )
    };
}
