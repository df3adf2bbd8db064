//! Loads the embedded shim from memory, so that it needs no file and no writable folder.

use std::error::Error;
use std::fs::File;
use std::io::{self, Write};
use std::os::fd::IntoRawFd;

use rustix::fs::{MemfdFlags, memfd_create};

use crate::Shim;

const IMAGE: &[u8] = include_bytes!(concat!(env!("OUT_DIR"), "/shim.so"));

impl Shim {
    /// Loads the shim for the rest of the program. Each call loads another copy.
    ///
    /// # Errors
    ///
    /// Fails if the in-memory file cannot be created or written, or if the dynamic loader cannot
    /// load it. The loader fails if `/proc` is not mounted, if it cannot find
    /// [`LIBRARY`](crate::LIBRARY), or if that library lacks a symbol that the shim uses.
    ///
    /// # Safety
    ///
    /// The shim binds to the library named [`LIBRARY`](crate::LIBRARY) that is already open, or
    /// else to the one that the loader finds. That library must be the SYCL runtime, because its
    /// code is run.
    pub unsafe fn load() -> io::Result<&'static Self> {
        let mut file = File::from(memfd_create("sycl-shim", MemfdFlags::CLOEXEC)?);
        file.write_all(IMAGE)?;
        // The loader identifies a library by its path. The file descriptor is leaked, so that this
        // path never refers to another file.
        let path = format!("/proc/self/fd/{}", file.into_raw_fd());
        // SAFETY: the file is the shim, built from the header that the bindings were generated
        // from, so the signatures match. The caller guarantees that the library which it loads in
        // turn is the SYCL runtime.
        match unsafe { Self::new(path.as_str()) } {
            Ok(shim) => Ok(Box::leak(Box::new(shim))),
            // libloading keeps the loader's own message as the source of its error.
            Err(error) => Err(io::Error::other(error.source().unwrap_or(&error).to_string())),
        }
    }
}
