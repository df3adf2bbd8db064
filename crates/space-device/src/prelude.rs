//! The part of a prelude that CUDA and HIP spell alike.

use std::sync::OnceLock;

/// The [prelude](crate::Dialect::prelude) of a language with CUDA's keywords and built-in names.
///
/// The common part defines the qualifiers, the numbers of threads and groups, `GRANUM_LOCAL`,
/// `GRANUM_CONSTANT`, the barrier, the fences, `granum_fetch_add` and `granum_compare_exchange`. Under
/// NVRTC it also [bounds registers](crate::Dialect::bounds_registers), and provides `GRANUM_RSQRT` and
/// `GRANUM_EXACT_PRODUCT`. The math functions are the compiler's own.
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
    /// `own` is the vendor's part. It defines `granum_load_constant`, `granum_load_relaxed` and
    /// `granum_store_relaxed`, and what the device has of lanes and of the other optional names.
    pub const fn new(own: &'static str) -> Self {
        Self { own, text: OnceLock::new() }
    }

    /// The common part, then the vendor's.
    pub fn text(&self) -> &str {
        self.text.get_or_init(|| [include_str!("prelude.hpp"), self.own].concat())
    }
}
