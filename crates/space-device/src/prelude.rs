//! The part of a prelude that is the same in CUDA and HIP.

use std::sync::OnceLock;

/// A [prelude](crate::Dialect::prelude) for a language with CUDA's keywords and built-in names. It
/// consists of a common part and the vendor's own part.
///
/// The common part defines the function qualifiers, the thread and group indices, `GRANUM_LOCAL`,
/// `GRANUM_CONSTANT`, the barrier, the fences, `granum_fetch_add` and `granum_compare_exchange`.
/// Under NVRTC it also [limits registers](crate::Dialect::bounds_registers), and provides
/// `GRANUM_RSQRT` and `GRANUM_EXACT_PRODUCT`. The compiler must have the math functions built in.
///
/// ```
/// use space_device::CudaStylePrelude;
///
/// static PRELUDE: CudaStylePrelude = CudaStylePrelude::new(
///     "template <class T> GRANUM_FUNCTION T granum_load_constant(const T* p) { return __ldg(p); }
///      template <class T> GRANUM_FUNCTION T granum_load_relaxed(const T* p) { return *(const volatile T*)p; }
///      template <class T> GRANUM_FUNCTION void granum_store_relaxed(T* p, T v) { *(volatile T*)p = v; }",
/// );
/// assert!(PRELUDE.text().contains("__syncthreads"));
/// ```
#[derive(Debug)]
pub struct CudaStylePrelude {
    own: &'static str,
    text: OnceLock<String>,
}

impl CudaStylePrelude {
    /// Creates a prelude whose vendor's part is `own`. That part must define
    /// `granum_load_constant`, `granum_load_relaxed` and `granum_store_relaxed`. It also defines
    /// the names for lanes, and any other optional names, that the device supports.
    pub const fn new(own: &'static str) -> Self {
        Self { own, text: OnceLock::new() }
    }

    /// Returns the whole prelude: the common part, followed by the vendor's part.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| [include_str!("prelude.hpp"), self.own].concat())
    }
}
