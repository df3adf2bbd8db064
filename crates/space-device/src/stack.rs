//! The stack size for the threads and processes that build kernels.

/// The size in bytes of the stack on which a kernel is built. The optimiser's passes and the device's
/// compiler recurse into nested blocks, and in NVRTC a few hundred levels overflow an ordinary thread's
/// stack. Only the pages that are touched take up memory.
pub(crate) const BUILD_STACK: usize = 256 << 20;
