//! The exported functions, with the names, types and constants of AMD's headers.
//!
//! These functions share no declaration with the HIP backend, so each side checks the other. Their
//! callers must meet the requirements that AMD's headers state. Features that the backend does not
//! use, such as the null stream, are rejected.

/// Exports C functions. Each body returns a `Result`, which is converted to a status code.
macro_rules! export {
    ($(fn $name:ident($($argument:ident: $type:ty),* $(,)?) $body:block)*) => {$(
        #[unsafe(no_mangle)]
        unsafe extern "C" fn $name($($argument: $type),*) -> $crate::platform::Code {
            $crate::abi::status(|| $body)
        }
    )*};
}

mod compiler;
mod devices;
mod graphs;
mod handles;
mod memory;
mod modules;
mod streams;

/// An output parameter, through which a C function returns a value.
type Out<'a, T> = &'a mut std::mem::MaybeUninit<T>;

fn status(body: impl FnOnce() -> crate::platform::Result) -> crate::platform::Code {
    body().err().unwrap_or(0)
}
